"""Every store against a dictionary, under seeded random calls."""

import random
from dataclasses import dataclass

import pytest
from queue_support import START, at, counts, everything


@dataclass
class Entry:
    payload: bytes
    due: int
    attempts: int = 0
    lapses: int = None
    claim: object = None
    is_dead: bool = False

    def ready_at(self):
        return self.due if self.lapses is None else self.lapses

    def wait(self, due):
        self.due, self.lapses, self.claim = due, None, None


class Game:
    def __init__(self, queue, clock, seed):
        self.queue, self.clock, self.random = queue, clock, random.Random(seed)
        self.entries, self.claims = {}, []

    @property
    def now(self):
        return self.clock.now - START

    def live(self):
        return {id: entry for id, entry in self.entries.items() if not entry.is_dead}

    def ready(self):
        return {id: it for id, it in self.live().items() if it.ready_at() <= self.now}

    def put(self, id, span):
        payload, replace = self.random.randbytes(3), self.random.random() < 0.3
        is_stored = replace or id not in self.entries
        assert self.queue.put(id, payload, span, replace=replace) == is_stored
        if is_stored:
            self.entries[id] = Entry(payload, self.now + span)

    def cancel(self, id, _):
        assert self.queue.cancel(id) == (self.entries.pop(id, None) is not None)

    def reschedule(self, id, span):
        assert self.queue.reschedule(id, at=at(self.now + span)) == (id in self.live())
        if id in self.live():
            self.entries[id].wait(self.now + span)

    def requeue(self, id, span):
        is_dead = id in self.entries and self.entries[id].is_dead
        assert self.queue.requeue(id, span) == is_dead
        if is_dead:
            self.entries[id] = Entry(self.entries[id].payload, self.now + span)

    def claim(self, _, span):
        limit, ready = self.random.randint(1, 4), self.ready()
        messages = self.queue.claim(limit, lease=span + 1)
        assert len(messages) == min(limit, len(ready))
        for message in messages:
            entry = ready.pop(message.id)
            entry.attempts += 1
            entry.lapses, entry.claim = self.now + span + 1, message
            wanted = entry.payload, at(entry.due), entry.attempts
            assert (message.payload, message.due, message.attempt) == wanted
        self.claims = (self.claims + messages)[-8:]

    def settle(self, _, span):
        if not self.claims:
            return
        message = self.random.choice(self.claims)
        entry = self.entries.get(message.id)
        is_valid = entry is not None and entry.claim is message
        verb = self.random.choice(["ack", "nack", "extend", "dead_letter", "release"])
        arguments = [span + 1] if verb in ("nack", "extend") else []
        assert getattr(self.queue, verb)(message, *arguments) == is_valid
        if is_valid and verb == "ack":
            del self.entries[message.id]
        elif is_valid and verb == "nack":
            entry.wait(self.now + span + 1)
        elif is_valid and verb == "extend":
            entry.lapses = self.now + span + 1
        elif is_valid and verb == "release":
            entry.wait(entry.due)
            entry.attempts -= 1
        elif is_valid:
            entry.is_dead, entry.claim = True, None

    def tick(self, _, span):
        self.clock.now += span

    def compare(self, *_):
        live, ready = self.live(), self.ready()
        held = [id for id in live.keys() - ready.keys() if live[id].lapses is not None]
        dead = self.entries.keys() - live.keys()
        waiting = len(live) - len(ready) - len(held)
        assert counts(self.queue) == (waiting, len(ready), len(held), len(dead))
        assert len(self.queue) == len(live)
        assert {m.id for m in everything(self.queue, "dead", limit=2)} == dead


@pytest.mark.parametrize("seed", range(3))
def test_random_calls(opener, clock, seed):
    game = Game(opener(clock=clock, relaxed_sync=True), clock, seed)
    moves = [game.put, game.claim, game.settle] * 3
    moves += [game.cancel, game.reschedule, game.requeue, game.tick, game.compare]
    for _ in range(1200):
        game.random.choice(moves)(
            f"id{game.random.randrange(12)}", game.random.randrange(6)
        )
    game.compare()


def test_lag_is_the_longest_that_a_message_has_been_ready(queue, clock):
    queue.put_many([("a", b"", 10), ("b", b"", 20)])
    assert queue.stats().lag == 0
    clock.now += 25
    assert queue.stats().lag == 15
    queue.claim(limit=1)
    assert queue.stats().lag == 5
