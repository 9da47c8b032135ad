/* The header stands alone, can be included twice, and has the documented values. Valid C99 and C++. */
#include "timewheel.h"

#include <string.h>

#include "check.h"

static void time_units_are_64_bits_wide(void) {
    CHECK_EQ(TW_NEVER, INT64_MAX);
    CHECK_EQ(5000000 * TW_MICROSECOND, 5000000000LL);
    CHECK_EQ(5000 * TW_MILLISECOND, 5000000000LL);
    CHECK_EQ(30 * TW_SECOND, 30000000000LL);
    CHECK_EQ(TW_MINUTE, 60 * TW_SECOND);
    CHECK_EQ(TW_HOUR, 60 * TW_MINUTE);
    CHECK(-TW_MICROSECOND < 0);
}

static void statuses_have_fixed_values_and_distinct_names(void) {
    const tw_status rising[] = {TW_ERR_FORMAT,   TW_ERR_INTERNAL, TW_ERR_SYSTEM, TW_ERR_FORKED, TW_ERR_STATE,
                                TW_ERR_STOPPED,  TW_ERR_MEMORY,   TW_ERR_FULL,   TW_ERR_ARGUMENT,
                                TW_OK,           TW_MORE,         TW_NOT_FOUND,  TW_RUNNING,
                                TW_MIXED};
    for (int i = 0; i < 14; i++) {
        CHECK_EQ(rising[i], i - 9);
        for (int j = 0; j < i; j++) CHECK(strcmp(tw_status_name(rising[i]), tw_status_name(rising[j])) != 0);
    }
    CHECK(strlen(tw_status_name(INT32_MIN)) > 0);
    CHECK(strlen(tw_status_name(INT32_MAX)) > 0);
}

int main(void) {
    CHECK_EQ(tw_version(), TW_VERSION);
    CHECK_EQ(TW_CADENCE_SKIP, 0);
    CHECK_EQ(sizeof(tw_event), 5 * sizeof(void *) + 9 * sizeof(uint64_t));
    time_units_are_64_bits_wide();
    statuses_have_fixed_values_and_distinct_names();
    return 0;
}
