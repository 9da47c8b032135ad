"""A process for the tests to kill or to race. Usage: worker.py ROLE ADDRESS NAME TAG

It writes each step to its standard output before and after, one system call a line.
"""

import itertools
import os
import sys

import libtimewheel as tw


def note(event, ids):
    os.write(1, "".join(f"{event} {id}\n" for id in ids).encode())


def churn(queue, tag):
    for turn in itertools.count():
        ids = [f"{tag}-{turn}-{number}" for number in range(4)]
        queue.put(ids[0], ids[0].encode())
        note("put", ids[:1])
        queue.put_many((id, id.encode(), 0) for id in ids[1:])
        note("put", ids[1:])
        note("removing", ids[-1:])
        queue.cancel(ids[-1])
        note("removed", ids[-1:])
        for message in queue.claim(limit=2, lease=0.05):
            note("delivered", [message.id])
            note("removing", [message.id])
            if queue.ack(message):
                note("removed", [message.id])


def drain(queue, _):
    while (messages := queue.claim(limit=3, wait=0.05, lease=3600)) or len(queue):
        note("delivered", [message.id for message in messages])
        assert queue.ack_many(messages) == len(messages)


role, address, name, tag = sys.argv[1:]
{"churn": churn, "drain": drain}[role](tw.DelayQueue(address, name), tag)
