"""Runs the conformance runner's commands through the public API. Usage: scripts/driver [asyncio|sync]"""

import asyncio
import ssl
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from datetime import datetime
from decimal import Decimal
from itertools import islice
from typing import Any

import msgspec

import rushlane
from rushlane import Deferred, Refused, Unknown, Won

Json = dict[str, Any]

ERROR_KINDS: dict[type[rushlane.RushlaneError], str] = {
    rushlane.InvalidRequestError: "invalid",
    rushlane.AuthError: "auth",
    rushlane.NotFoundError: "not_found",
    rushlane.ConflictError: "conflict",
    rushlane.UnavailableError: "unavailable",
    rushlane.OutcomeUnknownError: "outcome_unknown",
    rushlane.ServerError: "server",
    rushlane.SignatureError: "signature",
}
DECODER = msgspec.json.Decoder(float_hook=Decimal)
ENCODER = msgspec.json.Encoder(decimal_format="number")
TRACE: ContextVar[str | None] = ContextVar("trace", default=None)


def current_trace() -> str | None:
    if TRACE.get() == "throw":
        raise RuntimeError("the tracer is broken")
    return TRACE.get()


def keywords(fields: Json) -> Json:
    renamed = {"from_" if name == "from" else name: value for name, value in fields.items()}
    return renamed | {"legs": [keywords(leg) for leg in fields["legs"]]} if "legs" in fields else renamed


def statement_query(command: Json) -> Json:
    query = keywords(command.get("query", {}))
    return query | {name: datetime.fromisoformat(query[name]) for name in ("from_", "to") if name in query}


class Driver:
    def __init__(self, is_sync: bool) -> None:
        self.is_sync = is_sync
        self.client: Any = None
        self.unknown: dict[int, Unknown[Any]] = {}
        self.closing: list[asyncio.Task[None]] = []

    async def call(self, method: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        if self.is_sync:
            return await asyncio.to_thread(method, *arguments, **keywords)
        return await method(*arguments, **keywords)

    async def first(self, iterable: Any, count: int | None) -> list[Any]:
        if self.is_sync:
            return await asyncio.to_thread(lambda: list(islice(iterable, count)))
        items = []
        async for item in iterable:
            items.append(item)
            if len(items) == count:
                break
        return items

    async def answer(self, command: Json) -> None:
        TRACE.set(command.get("traceparent"))
        try:
            reply = await self.run(command)
        except rushlane.RushlaneError as error:
            reply = {"error": ERROR_KINDS[type(error)], "code": error.code}
        sys.stdout.buffer.write(ENCODER.encode({"n": command["n"], **reply}) + b"\n")
        sys.stdout.buffer.flush()

    async def run(self, command: Json) -> Json:
        client, n, book, id = self.client, command["n"], command.get("book"), command.get("id")
        if command["op"] == "verify_webhook":
            events = rushlane.webhooks.verify(command["secret"], command["headers"], command["body"])
            return {"ids": [event.id for event in events]}
        body = keywords(command.get("body", {}))
        match command["op"]:
            case "connect":
                self.connect(command)
                if client:
                    self.closing.append(asyncio.create_task(self.call(client.close)))
                return {}
            case "claim":
                return self.result(n, await self.call(client.sale(book).claim, id, **body))
            case "transfer":
                return self.result(n, await self.call(client.ledger(book).transfer, id, **body))
            case "take":
                return self.result(n, await self.call(client.stock(book).take, id, command["key"], **body))
            case "settle":
                return self.result(n, await self.call(self.unknown[command["of"]].settle))
            case "confirm":
                reacquire = command.get("reacquire", False)
                return {"value": await self.call(client.sale(book).confirm, id, reacquire=reacquire, **body)}
            case "reduce" | "start_draw" as method:
                return {"value": await self.call(getattr(client.sale(book), method), id, **body)}
            case "refund":
                return {"value": await self.call(client.sale(book).refund, id, command["refund_id"], **body)}
            case "create_sale":
                return {"value": await self.call(client.sale(book).create, **body)}
            case "release" | "get_claim" | "get_draw" | "cancel_adjustment" as method:
                return {"value": await self.call(getattr(client.sale(book), method), id)}
            case "get_account":
                return {"value": await self.call(client.ledger(book).get_account, id)}
            case "open_accounts":
                return {"value": await self.call(client.ledger(book).open_accounts, **body)}
            case "edit_account":
                edit = client.ledger(book).edit_account
                return {"value": await self.call(edit, id, version=command.get("version"), **body)}
            case "confirm_transfer":
                return {"value": await self.call(client.ledger(book).confirm, id, **body)}
            case "reduce_transfer":
                return {"value": await self.call(client.ledger(book).reduce, id, **body)}
            case "refund_transfer":
                refund = client.ledger(book).refund
                return {"value": await self.call(refund, id, command["refund_id"], **body)}
            case "get_statement":
                read = client.ledger(book).get_statement
                return {"value": await self.call(read, id, **statement_query(command))}
            case "list_statement":
                rows = client.ledger(book).statement_rows(id, **statement_query(command))
                return {"rows": await self.first(rows, None)}
            case "edit_sale":
                return {"value": await self.call(client.sale(book).edit, version=command["version"], **body)}
            case "list_claims":
                query = {name: command.get(name) for name in ("limit", "state", "draw")}
                claims = client.sale(book).claims(**query)
                return {"ids": [claim.id for claim in await self.first(claims, None)]}
            case "list_items":
                items = client.sale(book).items(limit=command["limit"], **command.get("query", {}))
                return {"ids": [item.sku for item in await self.first(items, None)]}
            case "list_accounts":
                accounts = client.ledger(book).accounts(limit=command["limit"], **command.get("query", {}))
                return {"ids": [account.id for account in await self.first(accounts, None)]}
            case "list_entries":
                return {"ids": await self.first(client.sale(book).entries(limit=command["limit"]), None)}
            case "events":
                following = client.sale(book).follow_events(after=command.get("after"))
                return {"events": await self.first(following, command["count"])}
        raise ValueError(f"unknown op {command['op']}")

    def connect(self, command: Json) -> None:
        options = {name: command[name] for name in ("key", "max_pending") if command.get(name)}
        if command.get("deadline_ms"):
            options["deadline"] = command["deadline_ms"] / 1000
        if command.get("ca_file"):
            options["ssl_context"] = ssl.create_default_context(cafile=command["ca_file"])
        if command.get("tracing"):
            options["traceparent"] = current_trace
        self.client = (rushlane.Client if self.is_sync else rushlane.AsyncClient)(command["urls"], **options)

    def result(self, n: int, result: Won[Any] | Deferred | Refused | Unknown[Any]) -> Json:
        match result:
            case Won(value, replayed):
                return {"result": "won", "replayed": replayed, "value": value}
            case Deferred(claim, replayed):
                return {"result": "deferred", "replayed": replayed, "value": claim}
            case Refused(code):
                return {"result": "refused", "code": code}
            case Unknown():
                self.unknown[n] = result
                return {"result": "unknown"}


async def main(variant: str) -> None:
    # Each command of the sync client blocks a thread of its own.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2_000))
    driver = Driver(variant == "sync")
    async with asyncio.TaskGroup() as commands:
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            commands.create_task(driver.answer(DECODER.decode(line)))
        await asyncio.sleep(0)
        if driver.client:
            await driver.call(driver.client.close)
    await asyncio.gather(*driver.closing)


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["asyncio"], ["sync"]):
        sys.exit(__doc__)
    asyncio.run(main("".join(sys.argv[1:])))
