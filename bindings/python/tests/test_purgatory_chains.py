"""Operations whose `done` ends further ones, in any number."""

import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PATIENCE

import libtimewheel as tw

COUNT = 3000


class Chain:
    """Each method sets up `COUNT` operations that end each other, and ends the first."""

    def __init__(self, scheduler):
        self.purgatory, self.ends, self.asked = tw.Purgatory(scheduler), [], 0
        self.is_open = False

    def watch(self, key, number, then, has_turn=lambda: True):
        def ready():
            self.asked += 1
            return self.is_open and has_turn()

        def done(expired):
            self.ends.append(number)
            if number + 1 < COUNT and not expired:
                then(number + 1)

        return self.purgatory.watch([key], 3600, ready, done)

    def one_key(self):
        for number in range(COUNT):
            self.watch(0, number, lambda _: self.purgatory.check(0))
        self.is_open = True
        self.purgatory.check(0)

    def one_key_in_turn(self):
        for number in range(COUNT):
            self.watch(
                0,
                number,
                lambda _: self.purgatory.check(0),
                lambda number=number: len(self.ends) == number,
            )
        self.is_open = True
        self.purgatory.check(0)

    def many_keys(self):
        for number in range(COUNT):
            self.watch(number, number, self.purgatory.check)
        self.is_open = True
        self.purgatory.check(0)

    def completions(self):
        def complete(number):
            assert operations[number].complete()

        operations = [self.watch(0, number, complete) for number in range(COUNT)]
        complete(0)

    def watches(self, number=0):
        self.is_open = True
        self.watch(0, number, self.watches)

    def assert_all_ended(self):
        assert (self.ends, len(self.purgatory)) == (list(range(COUNT)), 0)
        assert self.asked <= 4 * COUNT


@pytest.fixture(
    params=["one_key", "one_key_in_turn", "many_keys", "completions", "watches"]
)
def start(request):
    return getattr(Chain, request.param)


@pytest.mark.parametrize("on_thread", [False, True])
def test_a_chain_ends_in_order_within_its_first_call(errors, start, on_thread):
    with (
        tw.Scheduler(on_error=errors.append) as scheduler,
        ThreadPoolExecutor(1) as pool,
    ):
        chain = Chain(scheduler)
        if on_thread:
            pool.submit(start, chain).result(PATIENCE)
        else:
            start(chain)
        chain.assert_all_ended()


def test_a_chain_ends_on_a_loop(on_loop, start):
    @on_loop
    async def _(timers):
        chain = Chain(timers)
        start(chain)
        chain.assert_all_ended()


def test_a_chain_of_coroutines_ends(on_loop):
    @on_loop
    async def _(timers):
        purgatory, ends = tw.Purgatory(timers), []

        async def done(expired):
            ends.append(expired)
            purgatory.watch([0], 3600, lambda: len(ends) < COUNT, done)

        purgatory.watch([0], 3600, lambda: True, done)
        while len(ends) < COUNT:
            await asyncio.sleep(0)
        assert (purgatory.cancel_key(0), any(ends)) == (1, False)


def test_done_comes_before_the_next_ready_at_any_depth(manual):
    purgatory, items, taken, depths = tw.Purgatory(manual), [], [], []

    def produce():
        items.append("item")
        for _ in range(2):
            purgatory.watch(["items"], 5, lambda: items, take)

    def take(expired):
        if not expired:
            taken.append(items.pop())
            depths.append(len(inspect.stack(0)) if len(taken) % 100 == 0 else 0)
            if len(taken) < 200:
                produce()

    produce()
    assert (len(taken), items, len(purgatory)) == (200, [], 200)
    assert depths[199] <= depths[99]
