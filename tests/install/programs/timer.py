"""Passes a word through a queue and then a timer, which prints it with the package's version."""

import tempfile

import libtimewheel

with tempfile.TemporaryDirectory() as folder:
    with libtimewheel.DelayQueue(f"{folder}/queue.db") as queue:
        queue.put("fired")
        word = queue.claim()[0].id

with libtimewheel.Scheduler() as scheduler:
    scheduler.call_later(0.001, print, word, libtimewheel.__version__)
    scheduler.join()
