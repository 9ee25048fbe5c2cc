/* wickra-backtest as a `cmd:` engine, with json-c and ../c-library.
 *
 *     cc driver.c -o driver -ljson-c -lwickra_backtest
 *     pytest --wickra-engine=cmd:./driver
 *
 * json-c holds integers in 64 bits, and writes a float as it was spelled when it was read. */
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <wickra_backtest.h>

enum { PRICES = 5, MOST_LEVELS = 256 };
static const char *const NAMES[PRICES] = {"open", "high", "low", "close", "volume"};

static const char *id_as_json(json_object *request) {
    return json_object_to_json_string(json_object_object_get(request, "id"));
}

static void print_error(json_object *request, const char *message) {
    json_object *text = json_object_new_string(message);
    printf("{\"id\":%s,\"error\":%s}\n", id_as_json(request), json_object_to_json_string(text));
    json_object_put(text);
}

static void backtest(json_object *request) {
    json_object *candles = json_object_object_get(request, "candles");
    json_object *times = json_object_object_get(candles, "time");
    size_t bars = json_object_array_length(times);
    int64_t *time = calloc(bars, sizeof *time);
    double (*prices)[bars] = calloc(PRICES, sizeof *prices);
    if (!time || !prices) {
        perror("driver");
        exit(EXIT_FAILURE);
    }
    for (size_t bar = 0; bar < bars; bar++)
        time[bar] = json_object_get_int64(json_object_array_get_idx(times, bar));
    for (int price = 0; price < PRICES; price++) {
        json_object *column = json_object_object_get(candles, NAMES[price]);
        for (size_t bar = 0; bar < bars; bar++)
            prices[price][bar] = json_object_get_double(json_object_array_get_idx(column, bar));
    }

    const char *spec = json_object_to_json_string(json_object_object_get(request, "strategy"));
    double capital = json_object_get_double(json_object_object_get(request, "capital"));
    char *out;
    if (wickra_backtest_run(prices[0], prices[1], prices[2], prices[3], prices[4], time, bars,
                            spec, capital, &out) == 0)
        printf("{\"id\":%s,\"report\":%s,\"version\":\"%s\"}\n", id_as_json(request), out,
               wickra_backtest_version());
    else
        print_error(request, out);
    wickra_backtest_free_string(out);
    free(prices);
    free(time);
}

int main(void) {
    /* The default depth of 32 is too little for a strategy with nested rules. */
    json_tokener *parser = json_tokener_new_ex(MOST_LEVELS);
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        json_tokener_reset(parser);
        json_object *request = json_tokener_parse_ex(parser, line, -1);
        if (!request) {
            fprintf(stderr, "%s\n", json_tokener_error_desc(json_tokener_get_error(parser)));
            return EXIT_FAILURE;
        }
        if (json_object_object_get(request, "data"))
            print_error(request, "this driver takes candles only");
        else
            backtest(request);
        fflush(stdout);
        json_object_put(request);
    }
    free(line);
    json_tokener_free(parser);
}
