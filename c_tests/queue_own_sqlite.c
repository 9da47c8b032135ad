/* A host with an SQLite of its own: each side must keep to its copy. The argument is the queue's path. */
#include <sqlite3.h>
#include <stdio.h>
#include <timewheel_queue.h>

int main(int argc, char **argv) {
    tw_queue *queue;
    if (argc != 2 || tw_queue_open(argv[1], NULL, &queue) != TW_OK) return 1;
    if (tw_queue_put(queue, "a", 1, NULL, 0, 0, TW_QUEUE_REPLACE) != TW_OK) return 2;
    /* Had the queue used the host's copy, that would hold memory, and be past configuring. */
    if (sqlite3_memory_used() != 0 || sqlite3_config(SQLITE_CONFIG_SERIALIZED) != SQLITE_OK) return 3;
    if (sqlite3_libversion_number() != SQLITE_VERSION_NUMBER) return 4;

    sqlite3 *own;
    if (sqlite3_open(":memory:", &own) || sqlite3_exec(own, "CREATE TABLE t (x)", NULL, NULL, NULL)) return 5;
    if (sqlite3_close(own) || sqlite3_shutdown()) return 6;
    if (tw_queue_cancel(queue, "a", 1) != TW_OK) return 7;
    tw_queue_free(queue);
    puts("apart");
}
