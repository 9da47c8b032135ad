import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvloop
from support import PATIENCE

import libtimewheel as tw


@pytest.fixture(params=["wheel", "manual clock"])
def make_owner(request):
    """Makes each kind of owner whose time the test moves."""
    if request.param == "wheel":
        return tw.Wheel
    return lambda **options: tw.Scheduler(manual_clock=True, **options)


@pytest.fixture
def owner(make_owner):
    with make_owner() as made:
        yield made


@pytest.fixture
def jump(owner):
    """Stalls `owner` for a span, then runs one pass."""
    if isinstance(owner, tw.Wheel):
        return lambda span: owner.advance(owner.now + span)
    return owner.jump


@pytest.fixture
def manual():
    with tw.Scheduler(manual_clock=True) as scheduler:
        yield scheduler


@pytest.fixture(params=["own thread", "executor"])
def executor(request):
    with ThreadPoolExecutor(3) as pool:
        yield pool if request.param == "executor" else None


@pytest.fixture
def errors():
    """What reached `on_error` or the loop's handler. A test takes out those it expects."""
    seen = []
    yield seen
    assert seen == []


@pytest.fixture
def scheduler(executor, errors):
    with tw.Scheduler(executor=executor, on_error=errors.append) as made:
        yield made


@pytest.fixture(params=[asyncio, uvloop], ids=["asyncio", "uvloop"])
def on_loop(request, errors):
    """A decorator that runs `scenario(scheduler)` at once, on each kind of loop."""

    async def main(scenario):
        asyncio.get_running_loop().set_exception_handler(
            lambda _, context: errors.append(context.get("exception", context))
        )
        async with tw.AsyncScheduler() as timers:
            await asyncio.wait_for(scenario(timers), PATIENCE)

    return lambda scenario: request.param.run(main(scenario))


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)
