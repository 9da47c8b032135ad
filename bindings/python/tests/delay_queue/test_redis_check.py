"""`timewheel check` on Redis."""

import threading

from command_support import Command
from queue_support import in_thread
from servers import Server
from support import PATIENCE

import libtimewheel as tw

# More than one step checks.
MESSAGES = [(number, b"x", 0) for number in range(1200)]


def test_each_fault_is_found(tmp_path):
    def report():
        printed, notes = Command(server.address).run("check", status=1)
        return printed.decode() + notes

    key = "tw:{{default:0/1}}:{}".format
    with Server(tmp_path) as server, tw.DelayQueue(server.address) as queue:
        queue.put_many(MESSAGES)
        queue.claim(1)
        server("RENAME", key("claimed"), key("dead"))
        server("HDEL", key("records"), 1)
        server("HDEL", key("payloads"), 2)
        found = report()
        for fault in (
            '"0" is claimed, but is missing from that set',
            '"0" is in the dead set, but its record has another state or number',
            '"1" has a payload, but no record',
            '"1" is in the unclaimed set, but has no record',
            '"2" has a record, but no payload',
        ):
            assert fault in found
        server("DEL", key("unclaimed"))
        assert "more faults than these 100" in report()


def test_a_busy_queue_raises_no_false_alarm(address, name, opener):
    def churn():
        while not is_done.is_set():
            acked, buried = queue.claim(2)
            assert queue.ack(acked) and queue.put(acked.id)
            assert queue.dead_letter(buried) and queue.requeue(buried.id)

    queue, is_done = opener(relaxed_sync=True), threading.Event()
    queue.put_many(MESSAGES)
    churning = in_thread(churn)
    try:
        reports = [Command(address, name).json("check") for _ in range(3)]
    finally:
        is_done.set()
    churning.result(PATIENCE)
    assert [report["faults"] for [report] in reports] == [0] * 3
