"""Real processes: killed, competing and forked."""

import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from queue_support import ids
from support import PATIENCE, eventually, output_of


def start(role, address, name, ledger):
    worker = Path(__file__).with_name("worker.py")
    with ledger.open("w") as output:
        command = [sys.executable, worker, role, address, name, ledger.name]
        return subprocess.Popen(command, stdout=output)


def entries(ledger):
    return [line.split() for line in ledger.read_text().split("\n")[:-1]]


def test_kill_9_loses_no_put_and_revives_nothing(address, name, opener, tmp_path):
    chance, events = random.Random(9), []
    for turn in range(8):
        ledgers = [tmp_path / f"ledger{turn}{twin}" for twin in "ab"]
        workers = [start("churn", address, name, ledger) for ledger in ledgers]
        try:
            assert eventually(lambda: all(it.stat().st_size for it in ledgers))
            time.sleep(chance.uniform(0.005, 0.08))
        finally:
            for worker in workers:
                worker.kill()
        assert [worker.wait() for worker in workers] == [-9, -9]
        for ledger in ledgers:
            gone = {id for event, id in events if event == "removed"}
            for event, id in entries(ledger):
                assert event != "delivered" or id not in gone
                if event == "removed":
                    gone.add(id)
        events += [entry for ledger in ledgers for entry in entries(ledger)]

    def those(*kinds):
        return {id for event, id in events if event in kinds}

    queue = opener(clock=lambda: time.time() + 60)
    left = queue.claim(limit=10**6)
    assert len(left) == len(queue) > 0
    assert all(message.payload == message.id.encode() for message in left)
    assert those("put") - those("removing") <= set(ids(left))
    assert those("removed") and not those("removed") & set(ids(left))


def test_competing_consumers_get_each_message_once(address, name, opener, tmp_path):
    wanted = [f"m{number}" for number in range(600)]
    opener().put_many((id, b"", number / 1000) for number, id in enumerate(wanted, 200))
    ledgers = [tmp_path / f"ledger{number}" for number in range(4)]
    workers = [start("drain", address, name, ledger) for ledger in ledgers]
    assert [worker.wait(PATIENCE) for worker in workers] == [0] * 4
    assert Counter(id for it in ledgers for _, id in entries(it)) == Counter(wanted)


def test_a_forked_child_is_refused_and_can_open_its_own(address, name):
    printed = output_of(f"""
        import os, threading, warnings, libtimewheel as tw
        warnings.simplefilter("ignore", DeprecationWarning)
        queue, stop = tw.DelayQueue({address!r}, {name!r}), threading.Event()
        queue.claim(wait=0.01)

        def busy():
            while not stop.is_set():
                assert queue.put("busy") and queue.cancel("busy")

        thread = threading.Thread(target=busy)
        thread.start()
        for number in range(10):
            if os.fork() == 0:
                try:
                    queue.put("inherited")
                except tw.ForkedError as error:
                    queue.close()
                    del queue
                    with tw.DelayQueue({address!r}, {name!r}) as own:
                        own.put(str(number))
                    os._exit("fork" not in str(error))
                os._exit(2)
            assert os.wait()[1] == 0
        stop.set()
        thread.join()
        print(*sorted(message.id for message in queue.claim()))
    """)
    assert printed == "0 1 2 3 4 5 6 7 8 9\n"


def test_ctrl_c_ends_a_wait_and_exit_abandons_one(address, name):
    printed = output_of(f"""
        import signal, threading, libtimewheel as tw
        queue = tw.DelayQueue({address!r}, {name!r})
        threading.Thread(target=queue.consume, args=[print], daemon=True).start()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            queue.claim(wait=None)
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert printed == "interrupted\n"


def test_a_storm_of_signals_disturbs_no_call(address, name):
    printed = output_of(f"""
        import signal, libtimewheel as tw
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
        queue = tw.DelayQueue({address!r}, {name!r})
        print(sum(queue.put(str(number)) for number in range(300)))
        signal.setitimer(signal.ITIMER_REAL, 0)
    """)
    assert printed == "300\n"
