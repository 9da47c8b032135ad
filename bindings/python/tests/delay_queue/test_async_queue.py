"""AsyncDelayQueue."""

import asyncio

import pytest
import uvloop
from queue_support import at, ids
from support import PATIENCE, eventually

import libtimewheel as tw


@pytest.fixture
def on_queue(address, name):
    """A decorator that runs `scenario(queue)` at once."""

    async def main(scenario, options):
        async with tw.AsyncDelayQueue(address, name, **options) as queue:
            await asyncio.wait_for(scenario(queue), PATIENCE)

    return lambda loop=asyncio, **options: lambda it: loop.run(main(it, options))


@pytest.mark.parametrize("loop", [asyncio, uvloop], ids=["asyncio", "uvloop"])
def test_every_method(on_queue, clock, loop):
    @on_queue(loop, clock=clock)
    async def _(queue):
        assert await queue.put("a", b"1", at=at(0))
        assert await queue.put("a", b"2", 0, replace=True)
        assert await queue.put_many((id, b"", n) for n, id in enumerate("bcde", 1)) == 4
        assert await queue.cancel("e") and await queue.reschedule("d", 3)
        clock.now += 3
        assert await queue.release((await queue.claim(1))[0])
        a, b, c, d = await queue.claim()
        assert a.payload == b"2" and await queue.extend(a, 60) and await queue.ack(a)
        assert await queue.nack(b, 5) and await queue.dead_letter(c)
        assert await queue.ack_many([a, d]) == 1
        assert (ids(await queue.list()), ids(await queue.dead_letters())) == (
            ["b"],
            ["c"],
        )
        assert await queue.requeue("c")
        assert (await queue.length(), (await queue.stats()).due) == (2, 1)


def test_many_waiting_claims_leave_room_for_puts(on_queue):
    @on_queue()
    async def _(queue):
        claims = [asyncio.create_task(queue.claim(1, wait=None)) for _ in range(50)]
        await asyncio.sleep(0.1)
        await asyncio.gather(*(queue.put(str(number)) for number in range(50)))
        assert len({message.id for [message] in await asyncio.gather(*claims)}) == 50


def test_a_cancelled_claim_keeps_nothing(on_queue):
    @on_queue()
    async def _(queue):
        for number in range(20):
            await queue.put("a")
            claim = asyncio.create_task(queue.claim(wait=None, lease=3600))
            await asyncio.sleep(number / 20_000)
            claim.cancel()
            [result] = await asyncio.gather(claim, return_exceptions=True)
            got = result if isinstance(result, list) else await queue.claim(wait=None)
            assert got[0].attempt == 1 and await queue.ack_many(got) == 1


@pytest.mark.parametrize("close_first", [True, False])
def test_a_claim_cancelled_around_a_close_uses_no_attempt(
    on_queue, opener, close_first
):
    other = opener()
    other.put("a")

    @on_queue()
    async def _(queue):
        claim = asyncio.create_task(queue.claim(lease=3600))
        await asyncio.sleep(0)
        # The loop is held, so the task cannot receive what its thread has taken.
        assert eventually(lambda: other.stats().claimed)
        if close_first:
            closing = asyncio.create_task(queue.close())
        claim.cancel()
        await (closing if close_first else queue.close())
        assert claim.cancelled()

    assert [message.attempt for message in other.claim()] == [1]


def test_a_consume_cancelled_after_a_close_uses_no_attempt(on_queue, opener):
    @on_queue()
    async def _(queue):
        async def handler(_):
            await queue.close()
            consuming.cancel()
            await asyncio.sleep(PATIENCE)

        await queue.put("a")
        consuming = asyncio.create_task(queue.consume(handler, lease=3600))
        await asyncio.wait([consuming])

    assert [message.attempt for message in opener().claim()] == [1]


def test_consume_awaits_its_handler_and_retries(on_queue):
    @on_queue()
    async def _(queue):
        stop = asyncio.Event()

        async def handler(message):
            await asyncio.sleep(0)
            if message.attempt == 1:
                raise asyncio.CancelledError
            if message.attempt == 2:
                raise KeyError("on purpose")
            stop.set()

        await queue.put("a")
        await queue.consume(handler, tw.Backoff.fixed(0.01), stop)
        assert await queue.stats() == tw.QueueStats(0, 0, 0, 0, 0)


def test_a_cancelled_consume_gives_its_message_back(on_queue):
    @on_queue()
    async def _(queue):
        async def handler(_):
            consuming.cancel()
            await asyncio.sleep(PATIENCE)

        await queue.put("a")
        consuming = asyncio.create_task(queue.consume(handler, lease=3600))
        await asyncio.wait([consuming])
        assert consuming.cancelled()
        assert [message.attempt for message in await queue.claim()] == [1]


def test_close_ends_waits_and_consumers(on_queue):
    @on_queue()
    async def _(queue):
        waits = queue.claim(wait=None), queue.consume(print)
        both = asyncio.gather(*waits, return_exceptions=True)
        await asyncio.sleep(0.1)
        await queue.close()
        assert [type(result) for result in await both] == [tw.ClosedError, type(None)]


def test_entering_raises_the_error_of_opening(tmp_path):
    async def main():
        with pytest.raises(ValueError, match="folder does not exist"):
            async with tw.AsyncDelayQueue(tmp_path / "missing" / "queue.db"):
                pass

    asyncio.run(main())
