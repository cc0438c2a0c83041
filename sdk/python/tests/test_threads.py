"""The sync client's threads, forks and shutdown."""

import gc
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import BOTTLE, PATIENCE_SECONDS, wait_until

import rushlane
from rushlane import Client, UnavailableError, Won

FORKING_PROGRAM = """
import gc, os, sys, threading
from rushlane import Client

client = Client(sys.argv[1])
sale = client.sale(sys.argv[2])

def buy(prefix):
    for n in range(30):
        assert not sale.claim(f"{prefix}-{n}", user="u1", items=[{"sku": "moutai"}]).replayed

buy("before")
busy = threading.Thread(target=buy, args=["during"])
busy.start()
children = []
for role in "closes", "only-closes", "just-exits":
    if pid := os.fork():
        children.append(pid)
        continue
    if role != "only-closes":
        buy(role)
    if role != "just-exits":
        client.close()
        del client, sale
    gc.collect()
    sys.exit()
assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0, 0]
busy.join()
buy("after")
"""


def new_threads(before):
    return [it for it in set(threading.enumerate()) - before if it.name == "rushlane"]


def test_threads_share_requests(client, proxy, name):
    sale = client.sale(name)
    proxy.gate.clear()
    with ThreadPoolExecutor(50) as pool:
        results = pool.map(lambda n: sale.claim(f"o{n}", user="u1", items=BOTTLE), range(50))
        wait_until(lambda: len(proxy.calls()) == 50)
        proxy.gate.set()
        assert [won.value.id for won in results] == [f"o{n}" for n in range(50)]
    assert len(proxy.requests) < 25


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_parent_and_children_keep_working_after_a_fork(server, direct, name):
    run = subprocess.run(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORKING_PROGRAM, server.url, name],
        env={**os.environ, "PYTHONPATH": str(Path(rushlane.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE_SECONDS,
        check=False,
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert direct.sale(name).get_item("moutai").sold == 5 * 30


def test_close_answers_every_thread_and_leaves_none_of_its_own(server, direct, name):
    before = set(threading.enumerate())
    client, wins = Client(server.url), []

    def buy(thread):
        with pytest.raises(UnavailableError, match="closed"):
            for n in range(sys.maxsize):
                if isinstance(
                    result := client.sale(name).claim(f"{thread}-{n}", user="u", items=BOTTLE), Won
                ):
                    wins.append(result)

    with ThreadPoolExecutor(8) as pool:
        buyers = pool.map(buy, range(8))
        wait_until(lambda: len(wins) >= 50)
        client.close()
        assert new_threads(before) == []
        list(buyers)
    client.close()
    assert direct.sale(name).get_item("moutai").sold == len(wins)


def test_a_forgotten_client_ends_its_thread(server):
    before = set(threading.enumerate())
    client = Client(server.url)
    client.health()
    [thread] = new_threads(before)
    del client
    gc.collect()
    thread.join(PATIENCE_SECONDS)
    assert not thread.is_alive()


def test_an_interrupted_call_frees_its_place(proxy, name):
    def interrupt():
        wait_until(lambda: proxy.requests)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with Client(proxy.url, max_pending=1) as client:
        proxy.gate.clear()
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            client.sale(name).get()
        signal.signal(signal.SIGUSR1, previous)
        proxy.gate.set()
        assert client.sale(name).get().name == name
