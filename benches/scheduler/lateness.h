/* The lateness workload, for any way of waiting. Lateness.java is its twin. */
#ifndef BENCH_LATENESS_H
#define BENCH_LATENESS_H

#include <inttypes.h>

#include "../measure.h"
#include "../random.h"

enum {
    /* Lets every timer be scheduled before the first is due. */
    LEAD_NS = 200000000,
    WARM_UP_SPEED = 8,
};

typedef struct {
    int64_t due, fired_at;
} appointment;

/* Returns once it has set every fired_at. The deadlines ascend. */
typedef void appointment_keeper(appointment *appointments, uint32_t count);

/* One deadline at a random point of each gap, so that none keeps step with a tick. */
static uint64_t plan(appointment *appointments, uint32_t count, uint32_t gap_ns) {
    uint64_t stream = 0, checksum = 0;
    int64_t start = real_ns() + LEAD_NS;
    for (uint32_t timer = 0; timer < count; timer++) {
        int64_t offset = (int64_t)timer * gap_ns + random_below(&stream, gap_ns);
        appointments[timer] = (appointment){.due = start + offset};
        checksum += (uint64_t)offset;
    }
    return checksum;
}

static void run_lateness(appointment_keeper *keep, uint32_t count, uint32_t gap_ns) {
    appointment *appointments = allocate_zeroed(count, sizeof *appointments);
    plan(appointments, count, gap_ns / WARM_UP_SPEED);
    keep(appointments, count);
    uint64_t checksum = plan(appointments, count, gap_ns);
    keep(appointments, count);

    int64_t *late_ns = allocate_zeroed(count, sizeof *late_ns);
    uint32_t fired = 0, early = 0;
    for (uint32_t timer = 0; timer < count; timer++) {
        late_ns[timer] = appointments[timer].fired_at - appointments[timer].due;
        fired += appointments[timer].fired_at != 0;
        early += late_ns[timer] < 0;
    }
    qsort(late_ns, count, sizeof *late_ns, ascending);
    printf("{\"p50_ns\": %" PRId64 ", \"p99_ns\": %" PRId64 ", \"early\": %" PRIu32
           ", \"timers\": %" PRIu32 ", \"checksum\": %" PRIu64 "}\n",
           late_ns[count / 2], late_ns[(uint64_t)count * 99 / 100], early, fired, checksum);
    free(late_ns);
    free(appointments);
}

#endif
