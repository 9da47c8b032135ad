/* The queue's C API. The arguments are an address and a name. */
#include <string.h>

#include "queue_check.h"

#define REFUSED(call, cause) (CHECK_EQ(call, TW_ERR_ARGUMENT), CHECK(strstr(tw_queue_last_error(), cause)))

static void bad_input_names_its_cause(tw_queue *queue, const char *address) {
    tw_queue *other = queue;
    tw_queue_batch *batch;
    tw_queue_options options = {.size = sizeof options, .flags = TW_QUEUE_REPLACE};
    REFUSED(tw_queue_open(address, &options, &other), "options->flags");
    CHECK(other == NULL);
    options.size = 0;
    REFUSED(tw_queue_open(address, &options, &other), "options->size");
    REFUSED(tw_queue_open(NULL, NULL, &other), "address is NULL");
    REFUSED(tw_queue_open(address, NULL, NULL), "out is NULL");

    REFUSED(tw_queue_put(NULL, "a", 1, NULL, 0, 0, 0), "queue is NULL");
    REFUSED(tw_queue_put(queue, NULL, 1, NULL, 0, 0, 0), "id is NULL");
    REFUSED(tw_queue_put(queue, "\xff", 1, NULL, 0, 0, 0), "UTF-8");
    REFUSED(tw_queue_put(queue, "a", SIZE_MAX, NULL, 0, 0, 0), "over the limit");
    REFUSED(tw_queue_put(queue, "a", 1, NULL, 1, 0, 0), "payload is NULL");
    REFUSED(tw_queue_put(queue, "a", 1, "", TW_QUEUE_MAX_PAYLOAD + 1, 0, 0), "over the limit");
    REFUSED(tw_queue_put(queue, "a", 1, NULL, 0, 0, TW_MANUAL_CLOCK), "flags");
    REFUSED(tw_queue_reschedule(queue, "a", 1, 0, TW_QUEUE_REPLACE), "flags");
    REFUSED(tw_queue_put_many(queue, NULL, 1, NULL), "item is NULL");
    tw_queue_item items[2] = {{.size = sizeof items[0]}, {.size = 8}};
    REFUSED(tw_queue_put_many(queue, items, 2, NULL), "item 1: size");

    REFUSED(tw_queue_claim(queue, 0, 0, TW_SECOND, &batch), "limit");
    REFUSED(tw_queue_claim(queue, 1, 0, 0, &batch), "lease");
    REFUSED(tw_queue_claim(queue, 1, 0, TW_SECOND, NULL), "out is NULL");
    REFUSED(tw_queue_ack(queue, NULL), "message is NULL");
    REFUSED(tw_queue_ack_many(queue, NULL, 1, NULL), "messages is NULL");
    REFUSED(tw_queue_list(queue, 0, NULL, 1, &batch), "state");
    REFUSED(tw_queue_stats(queue, NULL), "out is NULL");
    REFUSED(tw_queue_consumer_run(NULL, NULL, NULL), "consumer is NULL");
    tw_queue_free(NULL), tw_queue_batch_free(NULL), tw_queue_consumer_free(NULL);

    uint64_t length = 1;
    OK(tw_queue_length(queue, &length));
    CHECK_EQ(length, 0);
}

static void items_of_a_later_version_are_read_at_their_own_stride(tw_queue *queue) {
    struct { tw_queue_item item; uint64_t unknown; } later[2] = {
        {{.size = sizeof later[0], .id = "a", .id_length = 1, .when = TW_SECOND}, 0},
        {{.size = sizeof later[0], .id = "b", .id_length = 1, .payload = "xy", .payload_length = 2,
          .flags = TW_ABSOLUTE, .when = 102 * TW_SECOND}, 0},
    };
    size_t count;
    tw_queue_batch *batch;
    OK(tw_queue_set_time(queue, 100 * TW_SECOND));
    OK(tw_queue_put_many(queue, &later[0].item, 2, &count));
    CHECK_EQ(count, 2);
    CHECK_EQ(tw_queue_put(queue, "a", 1, NULL, 0, 0, 0), TW_QUEUE_EXISTS);
    CHECK_EQ(tw_queue_claim(queue, 9, TW_MILLISECOND, TW_MINUTE, &batch), TW_NOT_FOUND);
    CHECK(batch == NULL && tw_queue_batch_length(batch) == 0);

    OK(tw_queue_set_time(queue, 102 * TW_SECOND));
    OK(tw_queue_wait(queue, TW_NEVER));
    OK(tw_queue_claim(queue, 9, 0, TW_MINUTE, &batch));
    const tw_queue_message *const *messages = tw_queue_batch_messages(batch);
    CHECK(!strcmp(messages[0]->id, "a") && messages[0]->payload && messages[0]->due == 101 * TW_SECOND);
    CHECK(messages[1]->payload_length == 2 && !memcmp(messages[1]->payload, "xy", 2));
    CHECK_EQ(messages[1]->at, 162 * TW_SECOND);
    OK(tw_queue_ack_many(queue, messages, tw_queue_batch_length(batch), &count));
    CHECK_EQ(count, 2);
    tw_queue_batch_free(batch);
}

static int32_t fail_twice(void *consumer, const tw_queue_message *message) {
    if (message->attempt < 3) return message->attempt == 1 ? TW_OUTCOME_AGAIN : 99;
    OK(tw_queue_consumer_stop(consumer));
    OK(tw_queue_consumer_explain(consumer, message, "card revoked"));
    return TW_OUTCOME_GIVE_UP;
}

static void a_consumer_retries_and_outlives_its_queue(tw_queue *queue) {
    const tw_backoff backoff = {.size = sizeof backoff, .retries = 9};
    const tw_queue_consumer_options options = {.size = sizeof options, .backoff = &backoff};
    tw_queue_consumer *consumer, *late;
    tw_queue_batch *batch;
    OK(tw_queue_consumer_new(queue, &options, &consumer));
    OK(tw_queue_put(queue, "a", 1, NULL, 0, 0, 0));
    OK(tw_queue_consumer_run(consumer, fail_twice, consumer));
    CHECK_EQ(tw_queue_consumer_next(consumer, 0, &batch), TW_ERR_STOPPED);
    tw_queue_consumer_free(consumer);

    OK(tw_queue_list(queue, TW_QUEUE_DEAD, NULL, 9, &batch));
    OK(tw_queue_consumer_new(queue, NULL, &late));
    tw_queue_free(queue);
    CHECK_EQ(tw_queue_batch_messages(batch)[0]->attempt, 3);
    CHECK(!strcmp(tw_queue_batch_messages(batch)[0]->error, "card revoked"));
    CHECK_EQ(tw_queue_batch_messages(batch)[0]->failed_at, 102 * TW_SECOND);
    tw_queue_batch_free(batch);
    CHECK_EQ(tw_queue_consumer_next(late, TW_NEVER, &batch), TW_ERR_STOPPED);
    tw_queue_consumer_free(late);
}

static int32_t put_off(void *consumer, const tw_queue_message *message) {
    if (!strcmp(message->id, "busy")) OK(tw_queue_consumer_snooze(consumer, message, TW_MINUTE));
    if (!strcmp(message->id, "late")) OK(tw_queue_consumer_retry_after(consumer, message, TW_HOUR));
    return TW_OUTCOME_AGAIN;
}

static void keep_id(void *kept, const tw_queue_message *message) { snprintf(kept, 200, "%s", message->id); }

static void count_name(void *count, const char *name, size_t length) { *(int *)count += name && length; }

static void ignore_line(void *context, const char *line) { (void)context, (void)line; }

static void check_waits(tw_queue *queue, const char *id, tw_time due, uint64_t attempt) {
    tw_queue_batch *batch;
    OK(tw_queue_get(queue, id, strlen(id), &batch));
    const tw_queue_message *message = tw_queue_batch_messages(batch)[0];
    CHECK(message->state == TW_QUEUE_UNCLAIMED && message->due == due && message->attempt == attempt);
    tw_queue_batch_free(batch);
    OK(tw_queue_cancel(queue, id, strlen(id)));
}

static void several_handlers_take_what_is_due(const char *address, const char *name) {
    char dead[200] = "";
    int names = 0;
    uint64_t count;
    const tw_queue_options opening = {
        .size = sizeof opening, .flags = TW_MANUAL_CLOCK, .name = name, .log = ignore_line};
    const tw_backoff backoff = {.size = sizeof backoff, .retries = 1};
    const tw_queue_consumer_options options = {.size = sizeof options, .flags = TW_QUEUE_UNTIL_IDLE,
                                               .backoff = &backoff, .concurrency = 4, .on_dead = keep_id,
                                               .context = dead};
    tw_queue *queue;
    tw_queue_consumer *consumer;
    OK(tw_queue_open(address, &opening, &queue));
    OK(tw_queue_consumer_new(queue, &options, &consumer));
    for (int i = 0; i < 3; i++) OK(tw_queue_put(queue, (const char *[]){"busy", "late", "lost"}[i], 4, NULL, 0, 0, 0));
    OK(tw_queue_consumer_run(consumer, put_off, consumer));
    CHECK(!strcmp(dead, "lost"));
    check_waits(queue, "busy", TW_MINUTE, 0);
    check_waits(queue, "late", TW_HOUR, 1);
    OK(tw_queue_names(queue, count_name, &names));
    CHECK(names > 0);

    OK(tw_queue_requeue_dead(queue, 0, &count));
    CHECK_EQ(count, 1);
    OK(tw_queue_consumer_run(consumer, put_off, consumer));
    OK(tw_queue_contains(queue, "lost", 4));
    OK(tw_queue_purge_dead(queue, NULL));
    CHECK_EQ(tw_queue_contains(queue, "lost", 4), TW_NOT_FOUND);
    tw_queue_consumer_free(consumer);
    tw_queue_free(queue);
}

static void keep_line(void *kept, const char *line) { snprintf(kept, 200, "%s", line); }

static void a_hook_gets_the_log_and_a_release_uses_no_attempt(const char *address, const char *name) {
    char line[200] = "";
    const tw_queue_options options = {.size = sizeof options, .name = name, .log = keep_line, .context = line};
    tw_queue *queue;
    tw_queue_batch *batch;
    OK(tw_queue_open(address, &options, &queue));
    OK(tw_queue_put(queue, "hooked", 6, NULL, 0, 0, TW_ABSOLUTE));
    for (int is_last = 0; is_last < 2; is_last++) {
        OK(tw_queue_claim(queue, 1, 0, TW_MINUTE, &batch));
        const tw_queue_message *message = tw_queue_batch_messages(batch)[0];
        CHECK(message->attempt == 1 && !*message->error && !message->failed_at);
        OK((is_last ? tw_queue_dead_letter : tw_queue_release)(queue, message));
        tw_queue_batch_free(batch);
    }
    CHECK(strstr(line, "\"hooked\" is a dead letter"));
    tw_queue_free(queue);
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 3);
    CHECK_EQ(tw_queue_version(), TW_VERSION);
    CHECK(!strcmp(tw_queue_status_name(TW_QUEUE_ERR_UNKNOWN_OUTCOME), "TW_QUEUE_ERR_UNKNOWN_OUTCOME"));
    CHECK(!strcmp(tw_queue_status_name(TW_ERR_FULL), "TW_ERR_FULL"));
    tw_queue *queue;
    const tw_queue_options options = {.size = sizeof options, .flags = TW_MANUAL_CLOCK, .name = argv[2]};
    OK(tw_queue_open(argv[1], &options, &queue));
    several_handlers_take_what_is_due(argv[1], argv[2]);
    bad_input_names_its_cause(queue, argv[1]);
    items_of_a_later_version_are_read_at_their_own_stride(queue);
    a_consumer_retries_and_outlives_its_queue(queue);
    a_hook_gets_the_log_and_a_release_uses_no_attempt(argv[1], argv[2]);
    puts("passed");
}
