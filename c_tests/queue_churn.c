/* 1,000,000 put-and-ack cycles beside one distant message. Prints the most that the files ever held. */
#include <sys/stat.h>

#include "queue_check.h"

enum { BATCH = 1000 };

static long long size_of(const char *path, const char *suffix) {
    char name[4096];
    struct stat file;
    snprintf(name, sizeof name, "%s%s", path, suffix);
    CHECK_EQ(stat(name, &file), 0);
    return file.st_size;
}

int main(int argc, char **argv) {
    static char ids[BATCH][16], payload[256];
    static tw_queue_item items[BATCH];
    const tw_queue_options options = {.size = sizeof options, .flags = TW_QUEUE_RELAXED_SYNC};
    tw_queue *queue;
    CHECK_EQ(argc, 2);
    OK(tw_queue_open(argv[1], &options, &queue));
    OK(tw_queue_put(queue, "next year", 9, NULL, 0, 365 * 24 * TW_HOUR, 0));

    long long largest = 0;
    for (int first = 0; first < 1000000; first += BATCH) {
        for (int i = 0; i < BATCH; i++) {
            const size_t length = (size_t)snprintf(ids[i], sizeof ids[i], "%d", first + i);
            items[i] = (tw_queue_item){sizeof items[i], 0, 0, ids[i], length, payload, sizeof payload};
        }
        tw_queue_batch *batch;
        size_t acked;
        OK(tw_queue_put_many(queue, items, BATCH, NULL));
        OK(tw_queue_claim(queue, BATCH, TW_MINUTE, TW_MINUTE, &batch));
        OK(tw_queue_ack_many(queue, tw_queue_batch_messages(batch), tw_queue_batch_length(batch), &acked));
        CHECK_EQ(acked, BATCH);
        tw_queue_batch_free(batch);
        const long long size = size_of(argv[1], "") + size_of(argv[1], "-wal");
        if (size > largest) largest = size;
    }
    OK(tw_queue_cancel(queue, "next year", 9));
    tw_queue_free(queue);
    printf("%lld\n", largest);
}
