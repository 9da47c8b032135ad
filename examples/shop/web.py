"""The shop's API. Run it with `uvicorn web:app`."""

import contextlib
import sqlite3
from collections.abc import AsyncIterator
from typing import Annotated

import books
from fastapi import FastAPI, HTTPException, Path

import libtimewheel as tw


@contextlib.asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    books.create()
    with books.open_queue() as queue, tw.Scheduler() as scheduler:
        # If the queue is down, orders are still taken, and the outbox keeps their timers.
        scheduler.call_every(0.1, books.relay, queue)
        yield


app = FastAPI(lifespan=lifespan)


# The limit keeps out of the outbox an id that the queue would refuse.
@app.post("/orders/{order}", status_code=201)
def place(order: Annotated[str, Path(max_length=100)]) -> None:
    try:
        books.place(order)
    except sqlite3.IntegrityError:
        raise HTTPException(409, "there is such an order already") from None


@app.post("/orders/{order}/payment")
def pay(order: str) -> None:
    if not books.settle(order, "paid"):
        raise HTTPException(409, "the order is not waiting for a payment")


@app.get("/orders")
def states() -> dict[str, str]:
    return books.states()
