"""How the native queue's lines reach ``logging``.

The hook is a built-in, so it runs no step at which Ctrl-C could be raised and then swallowed by
ctypes. It only keeps the line, which is logged once the native call has returned.
"""

from __future__ import annotations

import contextlib
import logging
import os
import sys
from ctypes import CFUNCTYPE, c_char_p, c_void_p

from .._base.signals import shielded

log = logging.getLogger("libtimewheel")

lines: list[bytes] = []

LogHook = CFUNCTYPE(None, c_void_p, c_char_p)
# The context is the index to insert at: the end.
HOOK, CONTEXT = LogHook(lines.insert), sys.maxsize

os.register_at_fork(after_in_child=lines.clear)


@shielded
def log_lines() -> None:
    with contextlib.suppress(IndexError):
        while True:
            log.warning("%s", lines.pop(0).decode(errors="replace"))
