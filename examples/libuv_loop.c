/* The scheduler inside a libuv loop. One uv_poll_t serves all its timers, and their callbacks run on the
 * loop's thread. Unlike a uv_timer_t, they can be set and cancelled from any thread. */
#include <stdbool.h>

#include <uv.h>

#include "require_ok.h"

enum { TIMERS_PER_TURN = 256, HEARTBEATS = 5 };

typedef struct {
    tw_scheduler *scheduler;
    uv_poll_t timers;
    uv_work_t job;
    uv_thread_t loop_thread;
    tw_id job_timeout;
    int heartbeats, reminders;
    bool job_done, job_timed_out;
} application;

static void require_uv(int result) {
    if (result >= 0) return;
    fprintf(stderr, "libuv: %s\n", uv_strerror(result));
    exit(EXIT_FAILURE);
}

/* An open uv_poll_t keeps the loop alive, whether or not any timer is pending. */
static void close_if_finished(application *app) {
    if (app->job_done && tw_scheduler_pending(app->scheduler) == 0) uv_close((uv_handle_t *)&app->timers, NULL);
}

static void run_due_timers(uv_poll_t *timers, int status, int events) {
    (void)events;
    require_uv(status);
    application *app = timers->data;
    /* If the budget runs out the descriptor stays readable, so other handles get a turn in between. */
    require_ok(tw_scheduler_poll(app->scheduler, 0, TIMERS_PER_TURN, NULL));
    close_if_finished(app);
}

static void on_heartbeat(void *user_data, const tw_event *event) {
    application *app = user_data;
    app->heartbeats++;
    printf("heartbeat %d\n", (int)event->run);
}

static void on_reminder(void *user_data, const tw_event *event) {
    (void)event;
    application *app = user_data;
    uv_thread_t self = uv_thread_self();
    if (uv_thread_equal(&self, &app->loop_thread)) app->reminders++;
    puts("reminder from the worker");
}

static void on_job_timeout(void *user_data, const tw_event *event) {
    (void)event;
    ((application *)user_data)->job_timed_out = true;
}

/* On a thread of libuv's pool. The new timer wakes the loop, with no uv_async_t. */
static void do_job(uv_work_t *job) {
    application *app = job->data;
    require_ok(tw_scheduler_schedule(app->scheduler, 50 * TW_MILLISECOND, on_reminder, app, NULL));
}

static void after_job(uv_work_t *job, int status) {
    require_uv(status);
    application *app = job->data;
    app->job_done = true;
    require_ok(tw_scheduler_cancel(app->scheduler, app->job_timeout));
    close_if_finished(app);
}

int main(void) {
    uv_loop_t *loop = uv_default_loop();
    application app = {.timers.data = &app, .job.data = &app, .loop_thread = uv_thread_self()};

    tw_scheduler_options options = {.size = sizeof options, .flags = TW_HOST_DRIVEN};
    require_ok(tw_scheduler_new(&options, &app.scheduler));
    int descriptor;
    require_ok(tw_scheduler_fd(app.scheduler, &descriptor));
    require_uv(uv_poll_init(loop, &app.timers, descriptor));
    require_uv(uv_poll_start(&app.timers, UV_READABLE, run_due_timers));

    tw_timer_spec heartbeat = {.size = sizeof heartbeat,
                               .first = 20 * TW_MILLISECOND,
                               .period = 20 * TW_MILLISECOND,
                               .max_runs = HEARTBEATS,
                               .callback = on_heartbeat,
                               .user_data = &app};
    require_ok(tw_scheduler_add(app.scheduler, &heartbeat, NULL));
    require_ok(tw_scheduler_schedule(app.scheduler, TW_HOUR, on_job_timeout, &app, &app.job_timeout));
    require_uv(uv_queue_work(loop, &app.job, do_job, after_job));

    uv_run(loop, UV_RUN_DEFAULT);
    require_uv(uv_loop_close(loop));
    tw_scheduler_free(app.scheduler); /* it closes the descriptor, so the uv_poll_t must be closed first */

    bool as_expected = app.heartbeats == HEARTBEATS && app.reminders == 1 && !app.job_timed_out;
    return as_expected ? EXIT_SUCCESS : EXIT_FAILURE;
}
