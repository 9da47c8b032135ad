"""Ping a peer that has sent nothing for 60 s, and close it when two pings go unanswered.

The manual clock makes it instant. Without it, the scheduler's thread calls on_idle.
"""

import libtimewheel as tw

PING_SECONDS = 60
UNANSWERED_LIMIT = 2


class Connection:
    def __init__(self, scheduler: tw.Scheduler) -> None:
        self.peer_is_alive = True
        self.unanswered = 0
        self.log: list[str] = []
        self.idle = scheduler.watch_idle(self.on_idle, read=PING_SECONDS)

    def on_idle(self, kind: tw.Idle, first: bool) -> None:
        if first:
            self.unanswered = 0
        if self.unanswered < UNANSWERED_LIMIT:
            self.ping()
        else:
            self.log.append("closed")
            self.idle.close()

    def ping(self) -> None:
        self.log.append("ping")
        self.unanswered += 1
        if self.peer_is_alive:
            self.log.append("pong")
            self.idle.read()  # a real server does this for every packet


with tw.Scheduler(manual_clock=True) as scheduler:
    connection = Connection(scheduler)
    # The server's own updates prove nothing about the peer, and so put off no ping.
    scheduler.call_every(30, connection.idle.wrote)
    scheduler.advance(200)
    connection.peer_is_alive = False
    scheduler.advance(600)

print(*connection.log)
assert connection.log == ["ping", "pong"] * 3 + ["ping", "ping", "closed"]
