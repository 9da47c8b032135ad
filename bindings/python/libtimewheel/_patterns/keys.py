"""Python keys as the bytes that the patterns compare."""

from __future__ import annotations

from typing import Any

# No UTF-8 starts with this byte. Bytes that do get a second one.
_MARK = b"\xff"


def text_key(key: object) -> bytes:
    if isinstance(key, str):
        return key.encode("utf-8", "surrogatepass")
    if isinstance(key, bytes):
        return _MARK + key if key.startswith(_MARK) else bytes(key)
    raise TypeError(f"a key must be text or bytes, not {type(key).__name__}")


def any_key(key: Any) -> bytes:
    if isinstance(key, int):
        return _MARK + b"%x" % key
    if isinstance(key, tuple):
        return _MARK + b"%r" % [any_key(part) for part in key]
    if isinstance(key, (str, bytes)):
        return text_key(key)
    raise TypeError(
        f"a key must be text, bytes, an integer or a tuple, not {type(key).__name__}"
    )
