/* Ping a peer that has sent nothing for 60 s, and close the connection when two pings go unanswered.
 *
 * The manual clock makes it instant. Without that flag, the scheduler's thread calls on_idle. */
#include <stdbool.h>
#include <stdio.h>

#include "require_ok.h"

enum { PING_SECONDS = 60, UNANSWERED_LIMIT = 2, UPDATE_SECONDS = 30, PEER_DIES_AT = 250 };

typedef struct {
    tw_idle *idle;
    int second, pings, unanswered, closed_at;
} connection;

static void ping(connection *peer) {
    printf("%3d s: ping\n", peer->second);
    peer->pings++;
    peer->unanswered++;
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
    (void)context, (void)kind;
    connection *peer = user_data;
    if (first) peer->unanswered = 0;
    if (peer->unanswered < UNANSWERED_LIMIT)
        ping(peer);
    else
        close_connection(peer);
}

int main(void) {
    tw_scheduler *scheduler;
    tw_scheduler_options options = {.size = sizeof options, .flags = TW_MANUAL_CLOCK};
    require_ok(tw_scheduler_new(&options, &scheduler));

    connection peer = {0};
    tw_idle_options watch = {
        .size = sizeof watch, .read = PING_SECONDS * TW_SECOND, .on_idle = on_idle, .user_data = &peer};
    require_ok(tw_idle_new(scheduler, &watch, &peer.idle));

    for (peer.second = 1; peer.second <= 600; peer.second++) {
        require_ok(tw_scheduler_set_time(scheduler, peer.second * TW_SECOND));
        /* The server's own updates prove nothing about the peer, and so put off no ping. */
        if (peer.idle && peer.second % UPDATE_SECONDS == 0) tw_idle_wrote(peer.idle);
        require_ok(tw_scheduler_poll(scheduler, 0, 0, NULL));
    }
    tw_idle_free(peer.idle);
    tw_scheduler_free(scheduler);

    /* The last pong came at 240 s. */
    bool as_expected = peer.closed_at == 420 && peer.pings == 6;
    return as_expected ? EXIT_SUCCESS : EXIT_FAILURE;
}
