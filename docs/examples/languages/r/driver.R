# wickra-backtest as a `cmd:` engine, with jsonlite and ../c-library.
#
#     R CMD SHLIB glue.c -lwickra_backtest
#     pytest --wickra-engine="cmd:Rscript driver.R glue.so"

library(jsonlite)
dyn.load(commandArgs(trailingOnly = TRUE))

verbatim <- function(text) structure(text, class = "json")

to_json <- function(value) toJSON(value, auto_unbox = TRUE, null = "null", json_verbatim = TRUE)

# The fewest digits that give the number back. toJSON would round it to four decimals.
spell_float <- function(number) {
  spellings <- sprintf("%.*g", 15:17, number)
  verbatim(Find(function(text) parse_json(text) == number, spellings))
}

spell_time <- function(time) if (is.character(time)) time else sprintf("%.0f", time)

answer <- function(request) {
  if (!is.null(request$data)) {
    return(list(error = "this driver takes candles only"))
  }
  column <- function(name) as.double(request$candles[[name]])
  spec <- to_json(rapply(request$strategy, spell_float, classes = "numeric", how = "replace"))
  result <- .Call(
    "backtest", column("open"), column("high"), column("low"), column("close"), column("volume"),
    vapply(request$candles$time, spell_time, ""), spec, request$capital
  )
  if (result$status != 0) {
    return(list(error = result$text))
  }
  list(report = verbatim(result$text), version = result$version)
}

requests <- file("stdin", open = "r")
while (length(line <- readLines(requests, n = 1, encoding = "UTF-8")) > 0) {
  # An integer that no double can hold stays text.
  request <- parse_json(line, bigint_as_char = TRUE)
  writeLines(to_json(c(list(id = request$id), answer(request))), useBytes = TRUE)
  flush(stdout())
}
