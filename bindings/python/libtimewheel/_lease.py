"""Keeping leases alive."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from ctypes import c_uint64
from typing import TYPE_CHECKING, Any

from . import _native_patterns as native
from ._hooks import Gate, Hook, cancel_hook
from ._keys import text_key
from ._native import TW_OK, Handle, library
from ._notices import Listener, deliver, noting
from ._scheduler_core import core_of
from ._values import Seconds, nanoseconds

if TYPE_CHECKING:
    from ._real_time import RealTime

_new = library.quick("tw_lease_keeper_new")
_free = library.blocking("tw_lease_keeper_free")
_hold = library.quick("tw_lease_keeper_hold")
_release = library.quick("tw_lease_keeper_release")
_report = library.quick("tw_lease_keeper_report")
_holds = library.quick("tw_lease_keeper_holds")


class Lease:
    """One tenure of a key, shared by all its holds. A key that is held afresh gets a new one."""

    def __init__(self, keeper: LeaseKeeper, key: str | bytes, lease_id: int) -> None:
        self._keeper, self._key, self._id = keeper, key, lease_id
        self._gate, self._is_released = Gate(), False
        self._task: asyncio.Task[Any] | None = None
        self._error: BaseException | None = None

    @property
    def key(self) -> str | bytes:
        """The key, as it was first held."""
        return self._key

    @property
    def lost(self) -> bool:
        """Whether the lease was lost, even if ``on_lost`` has yet to be called."""
        with self._keeper._core.lock:
            return not self._is_released and not _holds(self._keeper._handle, self._id)

    @property
    def error(self) -> BaseException | None:
        """What the latest renewal raised, if anything."""
        return self._error

    def __repr__(self) -> str:
        state = "released" if self._is_released else "lost" if self.lost else "held"
        return f"<Lease {self._key!r} {state}>"


class LeaseKeeper(Listener):
    """Renews the keys that are held, which are text or bytes, every third of ``ttl``.

    ``renew(key)`` returns True, or False if the lease is no longer ours, or a future of that. If it
    raises, it is tried again in a tenth of ``ttl``, until ``ttl`` has passed since the last good
    renewal began. ``on_lost(key)`` is called once for a lease that is lost, also when the scheduler
    closes. A loss clears all holds of the key.
    """

    def __init__(
        self,
        scheduler: RealTime[Any],
        renew: Callable[[Any], object],
        ttl: Seconds = 30,
        on_lost: Callable[[Any], object] | None = None,
    ) -> None:
        core = core_of(scheduler)
        super().__init__(core)
        self._scheduler, self._handle = scheduler, Handle(_free)
        self._renew = Hook(core, renew, "renew")
        self._on_lost = None if on_lost is None else Hook(core, on_lost, "on_lost")
        self._by_id: dict[int, Lease] = {}
        self._by_key: dict[bytes, Lease] = {}
        options = native.tw_lease_keeper_options(
            ttl=nanoseconds(ttl, "ttl"),
            renew=_RENEW,
            on_lost=_LOST,
            context=self._token,
        )
        with core.lock:
            core.check(_new(core.handle, options, self._handle))

    def hold(self, key: str | bytes) -> Lease:
        """Add a hold of a key that has just been acquired. It counts as a good renewal."""
        data, out = text_key(key), c_uint64()
        with self._core.lock:
            self._core.require_usable()
            self._core.check(_hold(self._handle, data, len(data), out))
            lease = self._by_id.setdefault(out.value, Lease(self, key, out.value))
            self._by_key[data] = lease
            self._core.enlist(lease)
        deliver()
        return lease

    def release(self, key: str | bytes) -> bool:
        """Take away one hold; no renewal begins after the last. False if the key is not held."""
        lease = self._by_key.get(text_key(key))
        return lease is not None and self._release(lease)

    @contextlib.contextmanager
    def holding(self, key: str | bytes) -> Iterator[Lease]:
        """Hold a key during a ``with`` block. If it is lost, leaving spares any later lease of it."""
        lease = self.hold(key)
        try:
            yield lease
        finally:
            self._release(lease)

    def __len__(self) -> int:
        """The number of keys that are held."""
        return len(self._by_key)

    def __repr__(self) -> str:
        return f"<LeaseKeeper held={len(self)}>"

    def _release(self, lease: Lease) -> bool:
        with self._core.lock:
            # Asked once, because the lease can expire between two answers.
            holds = _holds(self._handle, lease._id)
            if not holds and not self._core.is_inherited:
                return False
            is_last = holds == 1
            if self._core.check(_release(self._handle, lease._id)) != TW_OK:
                return False
            lease._is_released = is_last
        if is_last:
            lease._gate.shut()
            self._forget(lease)
            self._core.retire(lease)
        return True

    def _forget(self, lease: Lease) -> None:
        with self._core.lock:
            self._by_id.pop(lease._id, None)
            if self._by_key.get(text_key(lease._key)) is lease:
                del self._by_key[text_key(lease._key)]
        if lease._task is not None:
            self._core.at_home(cancel_hook, lease._task)

    def _begin_renewal(self, lease_id: int, number: int) -> None:
        lease = self._by_id.get(lease_id)
        if lease is None:
            return

        def report(is_ours: object, error: BaseException | None) -> None:
            outcome = native.TW_OUTCOME_GIVE_UP
            try:
                if is_ours:
                    outcome = native.TW_OUTCOME_SUCCESS
            except Exception as no_answer:
                error = no_answer
            outcome = outcome if error is None else native.TW_OUTCOME_AGAIN
            with self._core.lock:
                if _report(self._handle, lease_id, number, outcome) == TW_OK:
                    lease._error = error
            deliver()
            if isinstance(error, (KeyboardInterrupt, SystemExit)):
                self._core.hook_failed(error)

        with lease._gate.lock:
            if lease._gate.is_open and _holds(self._handle, lease_id):
                lease._task = self._renew.call(report, lease._key, gate=lease._gate)

    def _lose(self, lease_id: int, _: int) -> None:
        lease = self._by_id.get(lease_id)
        if lease is not None:
            self._forget(lease)
            if self._on_lost is not None:
                self._on_lost.tell(lease._key)
            self._core.retire(lease)


_RENEW = noting(native.RenewHook, LeaseKeeper._begin_renewal)
_LOST = noting(native.LostHook, LeaseKeeper._lose)
