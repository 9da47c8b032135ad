/* What a scheduler takes from its process: threads, signals and descriptors. */
#include "scheduler_refusals.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

enum { THREADS = 3 };

static const char *wanted_name;

static bool is_blocked(int signal) {
    sigset_t mask;
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, NULL, &mask), 0);
    return sigismember(&mask, signal);
}

static void inspect_thread(void *counts, const tw_event *event) {
    char name[16];
    CHECK_EQ(pthread_getname_np(pthread_self(), name, sizeof name), 0);
    CHECK_EQ(strcmp(name, wanted_name), 0);
    for (int signal = 1; signal <= SIGSYS; signal++) {
        bool is_fault = signal == SIGBUS || signal == SIGFPE || signal == SIGILL || signal == SIGSEGV;
        CHECK_EQ(is_blocked(signal), !is_fault && signal != SIGKILL && signal != SIGSTOP);
    }
    /* Valgrind keeps the last one for itself, and qemu-user the last two. */
    for (int signal = SIGRTMIN; signal < SIGRTMAX - 1; signal++) CHECK(is_blocked(signal));
    hold_run(counts, event);
}

static void threads_are_named_and_block_signals(const char *given, const char *wanted) {
    char *copy = given ? strdup(given) : NULL;
    tw_scheduler_options options = {.size = sizeof options, .threads = THREADS, .thread_name = copy};
    tw_scheduler *scheduler;
    tally counts = {.is_held = true};
    wanted_name = wanted;
    OK(tw_scheduler_new(&options, &scheduler));
    free(copy);
    CHECK(count_threads() == 1 + THREADS && is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));

    /* Each run holds its thread, so every thread gets one. */
    for (int i = 0; i < THREADS; i++) add(scheduler, &counts, (tw_timer_spec){.callback = inspect_thread});
    AWAIT(counts.runs == THREADS);
    counts.is_held = false;
    tw_scheduler_free(scheduler);
    /* A joined thread can stay listed for a moment. */
    AWAIT(count_threads() == 1);
}

static atomic_int interruptions;

static void count_interruption(int signal) { interruptions += signal == SIGUSR2; }

static void *interrupt_then_schedule(void *scheduler) {
    static tally counts;
    for (int sent = 1; sent <= 3; sent++) {
        linger();
        CHECK_EQ(tgkill(getpid(), getpid(), SIGUSR2), 0);
        AWAIT(interruptions == sent);
    }
    after(scheduler, &counts, 0);
    return NULL;
}

static void a_signal_does_not_end_a_poll(void) {
    tw_scheduler *scheduler = new_scheduler(TW_HOST_DRIVEN, 0);
    size_t fired;
    CHECK_EQ(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = count_interruption}, NULL), 0);
    pthread_t interrupter = start_thread(interrupt_then_schedule, scheduler);
    OK(tw_scheduler_poll(scheduler, TW_NEVER, 0, &fired));
    CHECK_EQ(fired, 1);
    join_thread(interrupter);
    tw_scheduler_free(scheduler);
}

static void descriptors_close_on_exec_and_on_free(uint32_t flags) {
    uint64_t before = open_descriptors();
    tw_scheduler *scheduler = new_scheduler(flags, 0);
    CHECK_EQ(count_threads(), flags ? 1 : 2);
    if (flags) {
        int fd, again;
        OK(tw_scheduler_fd(scheduler, &fd));
        OK(tw_scheduler_fd(scheduler, &again));
        CHECK(fd == again && (open_descriptors() & ~before) >> fd & 1);
    }
    CHECK_EQ(descriptors_with(FD_CLOEXEC) & ~before, open_descriptors() & ~before);
    tw_scheduler_free(scheduler);
    CHECK_EQ(open_descriptors(), before);
    AWAIT(count_threads() == 1);
}

/* Gives the previous limit. */
static rlim_t limit_descriptors(rlim_t count) {
    struct rlimit old;
    CHECK_EQ(getrlimit(RLIMIT_NOFILE, &old), 0);
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_cur = count, .rlim_max = old.rlim_max}), 0);
    return old.rlim_cur;
}

/* Allows one more descriptor at a time, so that each of the library's requests is refused once. */
static void running_out_of_descriptors(void) {
    tw_scheduler_options options = {.size = sizeof options, .flags = TW_HOST_DRIVEN, .release = count_end};
    tw_scheduler *scheduler;
    tally counts = {0};
    uint64_t before = open_descriptors();
    rlim_t limit = __builtin_ctzll(~before), original = limit_descriptors(limit);
    GIVES(tw_scheduler_new(NULL, &scheduler), TW_ERR_SYSTEM, strerror(EMFILE));
    for (tw_status status; (status = tw_scheduler_new(&options, &scheduler)) != TW_OK; limit_descriptors(++limit)) {
        CHECK(status == TW_ERR_SYSTEM && last_error_names("tw_scheduler_new", strerror(EMFILE)));
        CHECK(!scheduler && open_descriptors() == before && limit < MAX_DESCRIPTORS);
    }

    GIVES(tw_scheduler_fd(scheduler, NULL), TW_ERR_SYSTEM, strerror(EMFILE));
    after(scheduler, &counts, TW_MILLISECOND);
    OK(tw_scheduler_poll(scheduler, PATIENCE, 0, NULL));
    CHECK_EQ(counts.fired, 1);

    limit_descriptors(original);
    OK(tw_scheduler_fd(scheduler, NULL));
    tw_scheduler_free(scheduler);
    CHECK_EQ(open_descriptors(), before);
}

int main(void) {
    /* A mask that making a scheduler must leave as it is. */
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    CHECK_EQ(pthread_sigmask(SIG_SETMASK, &mask, NULL), 0);

    threads_are_named_and_block_signals(NULL, "timewheel");
    threads_are_named_and_block_signals("a name that is too long", "a name that is ");
    descriptors_close_on_exec_and_on_free(0);
    descriptors_close_on_exec_and_on_free(TW_HOST_DRIVEN);
    descriptors_close_on_exec_and_on_free(TW_MANUAL_CLOCK);
    running_out_of_descriptors();
    a_signal_does_not_end_a_poll();
    return 0;
}
