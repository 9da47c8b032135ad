"""Send a heartbeat after 60 s of silence, and close the connection when three have been missed.

The manual clock makes it instant. Without it, the scheduler's thread calls on_idle.
"""

import libtimewheel as tw

HEARTBEAT_SECONDS = 60
MISSED_LIMIT = 3


class Connection:
    def __init__(self, scheduler: tw.Scheduler) -> None:
        self.peer_is_alive = True
        self.log: list[str] = []
        self.idle = scheduler.watch_idle(
            self.on_idle, both=HEARTBEAT_SECONDS, read=MISSED_LIMIT * HEARTBEAT_SECONDS
        )

    def on_idle(self, kind: tw.Idle, first: bool) -> None:
        if kind is tw.Idle.READ:
            self.log.append("closed")
            self.idle.close()
        else:
            self.send_heartbeat()

    def send_heartbeat(self) -> None:
        self.log.append("ping")
        self.idle.wrote()
        if self.peer_is_alive:
            self.log.append("pong")
            self.idle.read()  # a real server does this for every packet


with tw.Scheduler(manual_clock=True) as scheduler:
    connection = Connection(scheduler)
    scheduler.advance(150)
    connection.peer_is_alive = False
    scheduler.advance(600)

print(*connection.log)
assert connection.log == ["ping", "pong", "ping", "pong", "ping", "ping", "closed"]
