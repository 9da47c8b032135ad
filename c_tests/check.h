/* Checks for the C tests. The first one to fail says where, and ends the program. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include "timewheel.h"

#define CHECK(condition) CHECK_EQ(!!(condition), 1)
#define CHECK_EQ(got, wanted) check_eq((long long)(got), (long long)(wanted), #got, __FILE__, __LINE__)
#define OK(call) CHECK_EQ(call, TW_OK)

static inline void check_eq(long long got, long long wanted, const char *text, const char *file, int line) {
    if (got == wanted) return;
    fprintf(stderr, "%s:%d: %s is %lld, not %lld (last error: \"%s\")\n", file, line, text, got, wanted,
            tw_last_error());
    exit(1);
}

#endif
