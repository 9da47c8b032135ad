"""Fires a timer, and prints the package's version."""

import libtimewheel

with libtimewheel.Scheduler() as scheduler:
    scheduler.call_later(0.001, print, "fired", libtimewheel.__version__)
    scheduler.join()
