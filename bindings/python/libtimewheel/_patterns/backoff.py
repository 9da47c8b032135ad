"""The gaps between attempts."""

from __future__ import annotations

from collections.abc import Iterable
from ctypes import c_int64

from .._native.patterns import tw_backoff
from .._native.timers import TW_OK, check, library
from .._native.values import Seconds, from_nanoseconds, nanoseconds, real, whole

_gap = library.quick("tw_backoff_gap")

_MOST = 2**64 - 1


def _count(value: int, name: str) -> int:
    count = whole(value, name)
    if count < 0:
        raise ValueError(f"{name} is negative")
    return min(count, _MOST)


def _unless_zero(value: float) -> float:
    """To C, 0 means the default. This way C refuses it, with the reason."""
    return value or -1


class Backoff:
    """The gaps between attempts, from ``fixed``, ``exponential`` or ``ladder``.

    n gaps give n + 1 attempts, so ``retries=0`` means one. ``retries=None`` means no limit.
    ``jitter`` takes a random part of each gap off it, up to that fraction. With a ``seed`` it is
    the same on every run of the program, so give each client its own.
    """

    __slots__ = ("_native", "_text")

    _native: tw_backoff
    _text: str

    def __init__(self) -> None:
        raise TypeError("use Backoff.fixed, Backoff.exponential or Backoff.ladder")

    @classmethod
    def fixed(
        cls,
        gap: Seconds,
        retries: int | None = None,
        jitter: float = 0,
        seed: int | None = None,
    ) -> Backoff:
        """The same gap each time."""
        native = tw_backoff(first=nanoseconds(gap, "gap"))
        return cls._make(
            f"fixed({gap!r}, retries={retries}", native, retries, jitter, seed
        )

    @classmethod
    def exponential(
        cls,
        first: Seconds,
        factor: float = 2,
        cap: Seconds | None = None,
        retries: int | None = None,
        jitter: float = 0,
        seed: int | None = None,
    ) -> Backoff:
        """Each gap is ``factor`` times the one before, and never longer than ``cap``."""
        native = tw_backoff(
            first=nanoseconds(first, "first"),
            factor=_unless_zero(real(factor, "factor")),
            cap=0 if cap is None else _unless_zero(nanoseconds(cap, "cap")),
        )
        text = f"exponential({first!r}, factor={factor}, cap={cap!r}, retries={retries}"
        return cls._make(text, native, retries, jitter, seed)

    @classmethod
    def ladder(
        cls, gaps: Iterable[Seconds], jitter: float = 0, seed: int | None = None
    ) -> Backoff:
        """Exactly these gaps."""
        gaps = list(gaps)
        ladder = (c_int64 * len(gaps))(*(nanoseconds(gap, "a gap") for gap in gaps))
        native = tw_backoff(ladder=ladder, ladder_length=len(gaps))
        return cls._make(f"ladder({gaps!r}", native, 0, jitter, seed)

    @classmethod
    def _make(
        cls,
        text: str,
        native: tw_backoff,
        retries: int | None,
        jitter: float,
        seed: int | None,
    ) -> Backoff:
        native.retries = _MOST if retries is None else _count(retries, "retries")
        native.jitter = real(jitter, "jitter")
        if seed is not None:
            # To C a seed of 0 would mean none.
            native.seed = whole(seed, "seed") & _MOST or _MOST
        text += f", jitter={jitter}" if jitter else ""
        self = object.__new__(cls)
        self._native, self._text = (
            native,
            text + (")" if seed is None else f", seed={seed})"),
        )
        self.gap(1)
        return self

    def gap(self, attempt: int) -> float | None:
        """The seconds to wait after that attempt fails, counting from 1. None after the last."""
        gap = c_int64()
        status = check(_gap(self._native, _count(attempt, "attempt"), gap))
        return from_nanoseconds(gap.value) if status == TW_OK else None

    def __repr__(self) -> str:
        return f"Backoff.{self._text}"
