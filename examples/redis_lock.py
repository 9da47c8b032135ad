"""Keeps a Redis lock alive past its ttl, as Redisson's watchdog does, and learns when it is lost.

Usage: redis_lock.py PORT. When it says that the lock has outlived its ttl, kill the server.
"""

import secrets
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import redis

import libtimewheel as tw

TTL_MS = 1000
TTL = TTL_MS / 1000
LOCK_NAME = "orders"
# One script, so that a lock that has passed to someone else is never extended.
RENEW_IF_OURS = """
if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('pexpire', KEYS[1], ARGV[2])
"""

if len(sys.argv) != 2:
    sys.exit("usage: redis_lock.py PORT")
server = redis.Redis.from_url(f"redis://127.0.0.1:{sys.argv[1]}", socket_timeout=TTL)
token = secrets.token_hex()
loss = threading.Event()


def renew(key: str) -> bool:
    """False loses the lease at once. An exception is tried again until the ttl runs out."""
    return bool(server.eval(RENEW_IF_OURS, 1, key, token, str(TTL_MS)))


with ThreadPoolExecutor(1) as network_thread, tw.Scheduler() as scheduler:
    keeper = tw.LeaseKeeper(
        scheduler,
        # A future keeps Redis from holding up the timers, and is cancelled when the lease ends.
        renew=lambda key: network_thread.submit(renew, key),
        ttl=TTL,
        on_lost=lambda key: loss.set(),
    )
    if not server.set(LOCK_NAME, token, nx=True, px=TTL_MS):
        sys.exit("could not acquire the lock")

    with keeper.holding(LOCK_NAME) as lease:
        if loss.wait(TTL * 1.2) or server.get(LOCK_NAME) != token.encode():
            sys.exit("lost the lock too soon")
        print("the lock has outlived its ttl", flush=True)

        loss.wait()
        assert lease.lost
        print("the lock is lost")
