/* The functions of src/lib.rs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each column has `bars` items. Returns 0 with the report's JSON in `*out`, or else 1 with the
 * reason there. Either text is UTF-8, and is the caller's to free. */
int wickra_backtest_run(const double *open, const double *high, const double *low,
                        const double *close, const double *volume, const int64_t *time,
                        size_t bars, const char *spec, double capital, char **out);

void wickra_backtest_free_string(char *text);

/* Not to be freed. */
const char *wickra_backtest_version(void);

#ifdef __cplusplus
}
#endif
