/* A plug-in host, which does not link the library, may unload it after free. The argument is its path. */

/* The checks cannot call a library that is not linked. */
#define tw_last_error no_last_error
#include "scheduler_os.h"

#include <dlfcn.h>
#include <sys/wait.h>

#define LOOK_UP(function) ((__typeof__(&function))dlsym(library, #function))

static void *library;
static atomic_bool has_run, is_unloaded;

const char *no_last_error(void) { return ""; }

static void note_run(void *unused, const tw_event *event) {
    (void)unused, (void)event;
    has_run = true;
}

/* Returns into the library only after dlclose: the worst that a host's timing can do. */
static void free_and_outstay(void *unused, const tw_event *event) {
    LOOK_UP(tw_scheduler_free)(event->scheduler);
    note_run(unused, event);
    AWAIT(is_unloaded);
}

static void *load_run_and_unload(const char *path, tw_callback callback) {
    tw_scheduler_options options = {.size = sizeof options, .threads = 2};
    tw_scheduler *scheduler;
    has_run = is_unloaded = false;
    library = dlopen(path, RTLD_NOW);
    CHECK(library);
    OK(LOOK_UP(tw_scheduler_new)(&options, &scheduler));
    CHECK_EQ(LOOK_UP(tw_scheduler_join)(scheduler, -1), TW_ERR_ARGUMENT);
    OK(LOOK_UP(tw_scheduler_schedule)(scheduler, TW_MILLISECOND, callback, NULL, NULL));
    AWAIT(has_run);
    if (callback != free_and_outstay) LOOK_UP(tw_scheduler_free)(scheduler);
    CHECK_EQ(dlclose(library), 0);
    is_unloaded = true;
    return NULL;
}

static void *free_from_outside(void *path) { return load_run_and_unload(path, note_run); }
static void *free_from_a_callback(void *path) { return load_run_and_unload(path, free_and_outstay); }

/* A fork handler left pointing at unloaded code would crash the child. */
static void check_fork_works(void) {
    int status;
    pid_t child = fork();
    if (child == 0) _exit(0);
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv) {
    uint64_t descriptors = open_descriptors();
    CHECK(argc == 2 && !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
    for (int round = 0; round < 6; round++) {
        /* A thread that exits after dlclose would run any thread-local destructor left behind. */
        join_thread(start_thread(round % 2 ? free_from_a_callback : free_from_outside, argv[1]));
        AWAIT(count_threads() == 1 && open_descriptors() == descriptors);
        check_fork_works();
    }
    return 0;
}
