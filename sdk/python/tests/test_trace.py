"""Trace context, where the conformance cases do not reach."""

import asyncio
import threading
from contextvars import ContextVar

import aiohttp
import pytest
from support import BOTTLE

from rushlane import AsyncClient, Client, Won

TRACE = ContextVar("trace", default=None)


def trace(n):
    return f"00-4bf92f3577b34da6a3ce929d0e0e473{n}-00f067aa0ba902b7-01"


async def within(traceparent, call):
    TRACE.set(traceparent)
    return await call


async def test_the_calls_of_one_request_keep_their_own_traces_as_far_as_their_events(proxy, name):
    traces = {"o1": trace(1), "o2": None, "o3": trace(3)}
    async with AsyncClient(proxy.url, traceparent=TRACE.get) as client:
        sale = client.sale(name)
        await asyncio.gather(*(within(traces[id], sale.claim(id, user=id, items=BOTTLE)) for id in traces))
        assert [[call.get("traceparent") for call in it] for it in proxy.requests] == [[*traces.values()]]
        await within(trace(4), sale.claim_batch([{"id": "o4", "user": "u4", "items": BOTTLE}]))
        events = [event async for event in sale.events() if event.type == "claim.confirmed"]
    assert {event.data["id"]: event.traceparent for event in events} == traces | {"o4": trace(4)}


async def test_an_http_agent_finds_no_trace_for_the_header_of_a_batch(async_client, name, monkeypatch):
    found, request = [], aiohttp.ClientSession.request

    def instrumented(*arguments, **keywords):
        found.append(TRACE.get())
        return request(*arguments, **keywords)

    monkeypatch.setattr(aiohttp.ClientSession, "request", instrumented)
    await within(trace(1), async_client.sale(name).get())
    await within(trace(2), async_client.health())
    assert found == [None, trace(2)]


def test_the_function_runs_once_on_the_callers_thread(proxy, name):
    threads = []

    def traceparent():
        threads.append(threading.current_thread())
        return trace(len(threads))

    proxy.faults = ["drop_reply"]
    with Client(proxy.url, traceparent=traceparent) as client:
        client.sale(name).claim("o1", user="u1", items=BOTTLE)
    assert threads == [threading.current_thread()]
    assert [call["traceparent"] for call in proxy.calls()] == [trace(1), trace(1)]


@pytest.mark.parametrize("source", [lambda: 1 / 0, lambda: 7, lambda: trace(1).encode()])
def test_a_broken_function_does_not_fail_the_call(proxy, name, source):
    with Client(proxy.url, traceparent=source) as client:
        assert isinstance(client.sale(name).claim("o1", user="u1", items=BOTTLE), Won)
    assert "traceparent" not in proxy.calls()[0]


def test_a_value_in_place_of_the_function_is_refused(proxy):
    with pytest.raises(ValueError, match="must be a function"):
        Client(proxy.url, traceparent=trace(1))
