/* What driver.R calls. R has no 64-bit integers, so the times come as text. */
#define R_NO_REMAP
#include <R.h>
#include <Rinternals.h>
#include <stdlib.h>
#include <wickra_backtest.h>

/* A list of the status, the report's JSON or the error, and the version. */
SEXP backtest(SEXP open, SEXP high, SEXP low, SEXP close, SEXP volume, SEXP times, SEXP spec,
              SEXP capital) {
    R_xlen_t bars = XLENGTH(times);
    int64_t *time = (int64_t *)R_alloc(bars, sizeof *time);
    for (R_xlen_t bar = 0; bar < bars; bar++)
        time[bar] = strtoll(CHAR(STRING_ELT(times, bar)), NULL, 10);

    char *out;
    int status =
        wickra_backtest_run(REAL(open), REAL(high), REAL(low), REAL(close), REAL(volume), time,
                            bars, Rf_translateCharUTF8(Rf_asChar(spec)), Rf_asReal(capital), &out);
    const char *names[] = {"status", "text", "version", ""};
    SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
    SET_VECTOR_ELT(result, 0, Rf_ScalarInteger(status));
    SET_VECTOR_ELT(result, 1, Rf_ScalarString(Rf_mkCharCE(out, CE_UTF8)));
    SET_VECTOR_ELT(result, 2, Rf_mkString(wickra_backtest_version()));
    wickra_backtest_free_string(out);
    UNPROTECT(1);
    return result;
}
