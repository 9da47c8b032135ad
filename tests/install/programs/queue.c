/* Puts a message into a queue in the current folder, and prints it when it is delivered. */
#include <stdio.h>
#include <timewheel_queue.h>

int main(void) {
    tw_queue *queue;
    tw_queue_batch *batch;
    if (tw_queue_open("queue.db", NULL, &queue) != TW_OK) return 1;
    if (tw_queue_put(queue, "delivered", 9, NULL, 0, TW_MILLISECOND, 0) != TW_OK) return 1;
    if (tw_queue_claim(queue, 1, TW_MINUTE, TW_MINUTE, &batch) != TW_OK) return 1;
    puts(tw_queue_batch_messages(batch)[0]->id);
    if (tw_queue_ack(queue, tw_queue_batch_messages(batch)[0]) != TW_OK) return 1;
    tw_queue_batch_free(batch);
    tw_queue_free(queue);
}
