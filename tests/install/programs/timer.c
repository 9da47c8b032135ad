// Fires a timer on a scheduler's thread, and prints the library's version.
#include <semaphore.h>
#include <stdio.h>
#include <timewheel.h>

static void post(void *fired, const tw_event *event) {
    (void)event;
    sem_post(fired);
}

int main(void) {
    sem_t fired;
    tw_scheduler *scheduler;
    sem_init(&fired, 0, 0);
    if (tw_scheduler_new(NULL, &scheduler) != TW_OK) return 1;
    if (tw_scheduler_schedule(scheduler, 1000000, post, &fired, NULL) != TW_OK) return 1;
    sem_wait(&fired);
    tw_scheduler_free(scheduler);
    const unsigned version = tw_version();
    printf("fired %u.%u.%u\n", version / 1000000, version / 1000 % 1000, version % 1000);
}
