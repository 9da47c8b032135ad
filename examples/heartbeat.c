/* Send a heartbeat after 60 s of silence, and close the connection when three have been missed.
 *
 * The manual clock makes it instant. Without that flag, the scheduler's thread calls on_idle. */
#include <stdbool.h>
#include <stdio.h>

#include "require_ok.h"

enum { HEARTBEAT_SECONDS = 60, MISSED_LIMIT = 3, PEER_DIES_AT = 150 };

typedef struct {
    tw_idle *idle;
    int second, heartbeats, closed_at;
} connection;

static void send_heartbeat(connection *peer) {
    printf("%3d s: ping\n", peer->second);
    peer->heartbeats++;
    tw_idle_wrote(peer->idle);
    if (peer->second < PEER_DIES_AT) {
        printf("%3d s: pong\n", peer->second);
        tw_idle_read(peer->idle); /* a real server does this for every packet */
    }
}

static void close_connection(connection *peer) {
    printf("%3d s: closed\n", peer->second);
    peer->closed_at = peer->second;
    tw_idle_free(peer->idle); /* safe from its own hook */
    peer->idle = NULL;
}

static void on_idle(void *user_data, void *context, int32_t kind, int32_t first) {
    (void)context, (void)first;
    if (kind == TW_IDLE_READ)
        close_connection(user_data);
    else
        send_heartbeat(user_data);
}

int main(void) {
    tw_scheduler *scheduler;
    tw_scheduler_options options = {.size = sizeof options, .flags = TW_MANUAL_CLOCK};
    require_ok(tw_scheduler_new(&options, &scheduler));

    connection peer = {0};
    tw_idle_options watch = {.size = sizeof watch,
                             .both = HEARTBEAT_SECONDS * TW_SECOND,
                             .read = MISSED_LIMIT * HEARTBEAT_SECONDS * TW_SECOND,
                             .on_idle = on_idle,
                             .user_data = &peer};
    require_ok(tw_idle_new(scheduler, &watch, &peer.idle));

    for (peer.second = 1; peer.second <= 600; peer.second++) {
        require_ok(tw_scheduler_set_time(scheduler, peer.second * TW_SECOND));
        require_ok(tw_scheduler_poll(scheduler, 0, 0, NULL));
    }
    tw_idle_free(peer.idle);
    tw_scheduler_free(scheduler);

    /* The last pong came at 120 s. */
    bool as_expected = peer.closed_at == 300 && peer.heartbeats == 4;
    return as_expected ? EXIT_SUCCESS : EXIT_FAILURE;
}
