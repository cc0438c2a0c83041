"""Batching, deadlines, cancellation and closing, on the asyncio client."""

import asyncio

import pytest
from support import BOTTLE, until

from rushlane import AsyncClient, UnavailableError, Unknown, Won


def start(sale, id, **options):
    return asyncio.create_task(sale.claim(id, user="u1", items=BOTTLE, **options))


@pytest.fixture
def never_stalls(monkeypatch):
    monkeypatch.setattr("rushlane._batcher.SLOW_SECONDS", 3600)


async def fill_slots(sale, proxy):
    proxy.gate.clear()
    tasks = []
    for id in "first", "second":
        tasks.append(start(sale, id))
        await until(lambda: len(proxy.requests) == len(tasks))
    return tasks


async def test_calls_of_one_turn_share_requests_with_purchases_last(async_client, proxy, name):
    sale = async_client.sale(name)
    results = await asyncio.gather(*(start(sale, f"o{n}") for n in range(1_500)), sale.release("unused"))
    assert [won.value.id for won in results[:-1]] == [f"o{n}" for n in range(1_500)]
    small, full = sorted(proxy.requests, key=len)
    assert (len(small), len(full)) == (501, 1_000)
    assert full[0]["path"].endswith("/unused/release")


async def test_reads_cannot_starve_claims(async_client, proxy, name, never_stalls):
    sale = async_client.sale(name)
    proxy.gate.clear()
    calls = asyncio.gather(*(sale.get(max_age=60) for _ in range(2_500)), start(sale, "o1"))
    await until(lambda: len(proxy.requests) == 2)
    assert "o1" in proxy.ids()
    proxy.gate.set()
    await calls


async def test_a_request_holds_about_a_megabyte_and_a_larger_call_goes_alone(async_client, proxy, name):
    sale = async_client.sale(name)
    item = {"total": 1, "metadata": {"text": "x" * 4_000}}
    counts = 100, 100, 300, 1
    added = await asyncio.gather(
        *(sale.add_items([{"sku": f"{at}-{n}", **item} for n in range(it)]) for at, it in enumerate(counts))
    )
    assert tuple(it.added for it in added) == counts
    sizes = [[len(call["body"]["items"]) for call in request] for request in proxy.requests]
    assert sorted(sizes) == [[1], [100, 100], [300]]


async def test_a_queued_call_that_expires_or_is_cancelled_is_never_sent(
    async_client, proxy, name, never_stalls
):
    sale = async_client.sale(name)
    held = await fill_slots(sale, proxy)
    cancelled = start(sale, "cancelled")
    with pytest.raises(UnavailableError) as raised:
        await start(sale, "expired", deadline=0.05)
    assert raised.value.code == "deadline_exceeded"
    cancelled.cancel()
    proxy.gate.set()
    await asyncio.gather(*held, start(sale, "last"))
    assert cancelled.cancelled()
    assert proxy.ids() == ["first", "second", "last"]


async def test_a_cancelled_call_frees_its_place(proxy, name):
    async with AsyncClient(proxy.url, max_pending=1) as client:
        sale = client.sale(name)
        proxy.gate.clear()
        first = start(sale, "o1")
        await until(lambda: proxy.requests)
        with pytest.raises(UnavailableError, match="not sent"):
            await start(sale, "o2")
        first.cancel()
        await asyncio.wait([first])
        proxy.gate.set()
        assert isinstance(await start(sale, "o2"), Won)


async def test_a_short_deadline_does_not_affect_the_rest_of_the_request(async_client, proxy, name):
    sale = async_client.sale(name)
    proxy.gate.clear()
    patient, hasty = start(sale, "patient"), start(sale, "hasty", deadline=0.5)
    unknown = await hasty
    assert isinstance(unknown, Unknown)
    proxy.gate.set()
    assert isinstance(await patient, Won)
    assert (await unknown.settle()).replayed


async def test_a_slow_book_is_sent_apart_until_it_recovers(async_client, proxy, name, monkeypatch):
    slow, other = async_client.sale(name), async_client.sale("missing")

    async def requests_for_both():
        proxy.requests.clear()
        await asyncio.gather(slow.get(), other.get(), return_exceptions=True)
        return len(proxy.requests)

    proxy.gate.clear()
    with pytest.raises(UnavailableError):
        await slow.get(deadline=0.5)
    # From here on no request stalls, however busy this machine is.
    monkeypatch.setattr("rushlane._batcher.SLOW_SECONDS", 3600)
    proxy.gate.set()
    assert [await requests_for_both(), await requests_for_both()] == [2, 1]


async def test_open_requests_are_bounded(async_client, proxy, monkeypatch):
    monkeypatch.setattr("rushlane._batcher.SLOW_SECONDS", 0.001)
    monkeypatch.setattr("rushlane._dispatcher.ATTEMPT_SECONDS", 60)
    proxy.gate.clear()
    reads = []
    for n in range(100):
        reads.append(asyncio.create_task(async_client.sale(f"missing-{n}").get(deadline=60)))
        await (until(lambda: len(proxy.requests) == len(reads)) if n < 64 else asyncio.sleep(0.003))
    assert len(proxy.requests) == 64
    proxy.gate.set()
    assert {error.code for error in await asyncio.gather(*reads, return_exceptions=True)} == {"not_found"}


async def test_close_finishes_pending_calls_and_ends_long_polls(proxy, direct, name):
    client = AsyncClient(proxy.url)
    sale, cursor = client.sale(name), direct.sale(name).latest_events().next

    async def follow():
        return [event async for event in sale.follow_events(after=cursor, wait=60)]

    proxy.gate.clear()
    claim, following = start(sale, "o1"), asyncio.create_task(follow())
    await until(lambda: len(proxy.requests) == 2)
    closing = asyncio.create_task(client.close())
    assert await following == []
    with pytest.raises(UnavailableError, match="closed"):
        await sale.get()
    assert not closing.done()
    proxy.gate.set()
    await closing
    assert isinstance(await claim, Won)
    assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_another_event_loop_is_refused(async_client):
    await async_client.health()
    with pytest.raises(RuntimeError, match="event loop"):
        await asyncio.to_thread(asyncio.run, async_client.health())
