/* The C examples' error handling: say why, and exit. */
#ifndef REQUIRE_OK_H
#define REQUIRE_OK_H

#include <stdio.h>
#include <stdlib.h>

#include <timewheel.h>

static inline void require_ok(tw_status status) {
    if (status >= 0) return;
    fprintf(stderr, "%s: %s\n", tw_status_name(status), tw_last_error());
    exit(EXIT_FAILURE);
}

#endif
