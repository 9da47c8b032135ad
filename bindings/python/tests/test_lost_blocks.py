"""A lost lease ends its `holding` block, if that was asked for."""

import asyncio

import pytest
from support import throw

import libtimewheel as tw


def losing(scheduler):
    return tw.LeaseKeeper(scheduler, lambda _: False, ttl=0.03)


def test_a_block_raises_as_it_leaves_with_the_renewals_error(manual):
    keeper, steps = tw.LeaseKeeper(manual, lambda _: throw(OSError())), []
    with pytest.raises(tw.LeaseLostError, match="orders") as raised:
        with keeper.holding("orders", end_if_lost=True):
            manual.advance(30)
            steps.append("went on")
    assert steps == ["went on"] and isinstance(raised.value.__cause__, OSError)


def test_a_block_that_keeps_or_releases_its_lease_leaves_quietly(manual):
    keeper = tw.LeaseKeeper(manual, lambda _: manual.now < 100)
    with keeper.holding("a", end_if_lost=True):
        manual.advance(90)
    with keeper.holding("a", end_if_lost=True) as lease:
        lease.release()
        manual.advance(90)
    assert len(keeper) == 0


def test_the_blocks_own_exception_wins(manual):
    with pytest.raises(KeyError), losing(manual).holding("a", end_if_lost=True):
        manual.advance(1)
        raise KeyError


@pytest.mark.parametrize("on_thread", [False, True])
def test_a_task_is_cancelled_at_its_await(on_loop, scheduler, on_thread):
    @on_loop
    async def _(timers):
        keeper = losing(scheduler if on_thread else timers)
        with pytest.raises(tw.LeaseLostError):
            # Neither block may take the other's cancellation for one from elsewhere.
            with keeper.holding("a", end_if_lost=True):
                with keeper.holding("a", end_if_lost=True):
                    await asyncio.Event().wait()
        with pytest.raises(TimeoutError):
            async with timers.timeout(0):
                await asyncio.Event().wait()


def test_a_task_that_leaves_without_an_await_is_not_cancelled_later(on_loop):
    @on_loop
    async def _(timers):
        with pytest.raises(tw.LeaseLostError):
            with losing(timers).holding("a", end_if_lost=True):
                timers.close()
        await asyncio.sleep(0.002)


def test_a_cancellation_from_elsewhere_stays_one(on_loop):
    @on_loop
    async def _(timers):
        asyncio.get_running_loop().call_soon(asyncio.current_task().cancel)
        keeper = tw.LeaseKeeper(timers, bool)
        with pytest.raises(asyncio.CancelledError):
            with keeper.holding("a", end_if_lost=True):
                await asyncio.Event().wait()


def test_by_default_a_block_goes_on(on_loop):
    @on_loop
    async def _(timers):
        with losing(timers).holding("a") as lease:
            await timers.sleep(0.04)
        assert lease.lost
