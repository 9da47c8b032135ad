/* What a small wheel costs: `<executable> <timers>` makes thousands, and prints one line of JSON. */
#include <timewheel.h>
#include <unistd.h>

#include "../measure.h"
#include "../random.h"

enum { WHEELS = 2000, LONGEST_DELAY = 60000 };

static double resident_bytes(void) {
    long pages = 0;
    FILE *statm = fopen("/proc/self/statm", "r");
    require(statm != NULL && fscanf(statm, "%*d %ld", &pages) == 1, "cannot read /proc/self/statm");
    fclose(statm);
    return (double)pages * (double)sysconf(_SC_PAGESIZE);
}

int main(int argc, char **argv) {
    require(argc == 2, "the argument is the number of timers in each wheel");
    uint64_t random = 1;
    double before = resident_bytes();
    for (int made = 0; made < WHEELS; made++) {
        tw_wheel *wheel;
        require(tw_wheel_new(NULL, &wheel) == TW_OK, "no wheel");
        for (int left = atoi(argv[1]); left > 0; left--) {
            tw_time delay = 1 + random_below(&random, LONGEST_DELAY);
            require(tw_wheel_schedule(wheel, delay, NULL, NULL, NULL) == TW_OK, "no timer");
        }
    }
    printf("{\"bytes_per_wheel\": %.0f}\n", (resident_bytes() - before) / WHEELS);
    return 0;
}
