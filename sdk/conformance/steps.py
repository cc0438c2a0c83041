"""Runs one case. Each `step_NAME` method is a kind of step, which cases.toml explains."""

import secrets
import threading
import time
from collections import Counter
from contextlib import closing
from itertools import pairwise
from typing import Any
from urllib.parse import quote

import webhooks
from driver import PATIENCE_SECONDS, Command, Driver
from proxy import Proxy, Rule
from servers import KEYS, Servers
from traffic import Call, Request, check_request, rendezvous_order
from values import Failure, check, dumps, expand, loads, matches, numbered, require

SKU = "moutai"
# Long enough that only a case that sets its own deadline reaches it.
DEADLINE_MS = 30_000


def run_case(case: dict[str, Any], variables: dict[str, Any], driver: Driver, servers: Servers) -> None:
    count = case.get("instances", 1)
    instances = servers.on_mongodb(count) if case.get("mongodb") else [servers.on_sqlite] * count
    with closing(Proxy(instances)) as proxy:
        run = Run(driver, servers, proxy, variables)
        try:
            run.step_connect({})
            for number, step in enumerate(case["steps"], 1):
                (kind, subject), *fields = expand(step, run.variables).items()
                try:
                    getattr(run, f"step_{kind}")(subject, **dict(fields))
                except Failure as failure:
                    recent = [call.summary for _, call in run.calls()][-12:]
                    raise Failure(f"step {number} ({kind}): {failure}\nthe proxy saw {recent}") from None
            require(driver.is_idle, "a call was not answered")
        finally:
            # Its calls would otherwise go on retrying, against ports that are about to be given up.
            if not driver.is_idle:
                driver.kill()
        for request in proxy.requests:
            check_request(request)
        unused = [rule.action for rule in proxy.rules if 0 < rule.times < float("inf")]
        require(not unused, f"no request met the faults {unused}")


class Run:
    def __init__(self, driver: Driver, servers: Servers, proxy: Proxy, variables: dict[str, Any]) -> None:
        self.driver, self.servers, self.proxy = driver, servers, proxy
        self.variables = dict(variables)
        self._suffix = secrets.token_hex(4)
        self._started: dict[str, list[Command]] = {}
        self._last_unknown: Command | None = None
        self._checked_requests = 0

    def calls(self) -> list[tuple[Request, Call]]:
        """The calls that the proxy has recorded since the last `seen` step."""
        return [(it, call) for it in self.proxy.requests[self._checked_requests :] for call in it.calls]

    # Steps that go straight to the server.

    def step_sale(self, book: str, total: int = 1000, **settings: Any) -> None:
        sale = self._ask("PUT", self._sale(book), {"items": [{"sku": SKU, "total": total}], **settings})
        check({"state": "open"}, sale)

    def step_ledger(self, book: str) -> None:
        ledger = f"ledgers/{self._name(book)}"
        check({"scale": 2}, self._ask("PUT", ledger, {"currency": "CNY", "scale": 2}))
        for account, settings in (("bank", {"floor": None}), ("u1", {})):
            check({"balance": 0}, self._ask("PUT", f"{ledger}/accounts/{account}", settings))

    def step_product(self, book: str, stock: int) -> None:
        (self.servers.folder / "products.jsonl").write_text(dumps({"_id": self._name(book), "stock": stock}))
        uri = self.proxy.running_server().store
        self.servers.run(self.servers.binary, "import", "products.jsonl", "--uri", uri, "--key", "_id")

    def step_server(
        self, request: str, body: Any = None, expect: Any = None, save: str = "", family: str = "sales"
    ) -> None:
        method, path = request.split(" ", 1)
        answer = self._ask(method, f"{family}/{self._name('main')}/{path}", body)
        if expect is None:
            require("status" not in answer, f"the server answered {answer}")
        else:
            check(expect, answer)
        self.variables[save] = answer

    def step_verify(self, book: str) -> None:
        store = self.proxy.running_server().store
        self.servers.run(self.servers.binary, "verify", self._sale(book), "--store", store)

    def step_sleep_ms(self, ms: int) -> None:
        time.sleep(ms / 1000)

    # Steps that go through the SDK.

    def step_connect(self, settings: dict[str, Any]) -> None:
        fields = {"urls": self.proxy.urls, "deadline_ms": DEADLINE_MS, **settings}
        fields["key"] = KEYS[fields.get("key", "admin")]
        if fields.pop("tls", False):
            fields["urls"] = [self.servers.with_tls.url]
        if "ca_file" in fields:
            fields["ca_file"] = str(self.servers.folder / fields["ca_file"])
        reply = self.driver.send("connect", **fields).reply()
        require("error" not in reply, f"the driver could not connect: {reply}")

    def step_call(self, op: str, expect: Any, tries: int = 1, at_least_ms: int = 0, **fields: Any) -> None:
        for _ in range(tries):
            began = time.monotonic()
            replies = [self._reply(command) for command in self._send_all(op, **fields)]
            if all(matches(expect, reply) for reply in replies):
                break
        for reply in replies:
            check(expect, reply)
        took_ms = (time.monotonic() - began) * 1000
        require(took_ms >= at_least_ms, f"the call gave up after only {took_ms:.0f} ms")

    def step_start(self, op: str, name: str, **fields: Any) -> None:
        self._started.setdefault(name, []).extend(self._send_all(op, **fields))

    def step_finish(self, name: str, expect: Any) -> None:
        for number, command in enumerate(self._started.pop(name), 1):
            check(numbered(expect, number), self._reply(command))

    def step_unanswered(self, name: str) -> None:
        require(not any(it.answer.done() for it in self._started[name]), f"a call of {name} was answered")

    def step_rush(self, count: int, in_flight: int, wins: int, call: str = "claim") -> None:
        id_field = "key" if call == "take" else "id"
        window = threading.Semaphore(in_flight)
        commands = {}
        for number in range(count):
            require(window.acquire(timeout=PATIENCE_SECONDS), "the driver has stopped answering")
            command = commands[f"o{number}"] = self._send(call, **{id_field: f"o{number}"})
            command.answer.add_done_callback(lambda _: window.release())
        for _ in range(5):
            unknown = {id: it for id, it in commands.items() if it.reply().get("result") == "unknown"}
            commands |= {id: self.driver.send("settle", of=it.n) for id, it in unknown.items()}
        replies = {id: command.reply() for id, command in commands.items()}
        outcomes = Counter(reply.get("result") or f"error {reply.get('code')}" for reply in replies.values())
        check({"won": wins, "refused": count - wins}, dict(outcomes))
        won = {id for id, reply in replies.items() if reply["result"] == "won"}
        stored = self._recorded_takes(list(replies)) if call == "take" else self._confirmed_claims()
        require(won == stored, f"the wins and the stored records differ in {sorted(won ^ stored)[:10]}")

    def step_webhook(
        self,
        signed_with: list[str],
        verify_with: str,
        events: int,
        batch: int | None = None,
        replace: tuple[str, str] = ("", ""),
        without: str = "",
        age_seconds: int | None = None,
    ) -> None:
        server = self.proxy.running_server()
        headers, body = webhooks.receive(self.servers, server, self._sale("main"), signed_with, batch)
        if age_seconds is not None:
            headers = webhooks.sign_again(headers, body, signed_with[0], age_seconds)
        headers.pop(without, None)
        secret, text = webhooks.secret_text(verify_with), body.replace(*replace)
        reply = self.driver.send("verify_webhook", secret=secret, headers=headers, body=text).reply()
        ids = [event["id"] for event in (loads(body)["events"] if batch else [loads(body)])]
        require(events in (0, len(ids)), f"the relay sent {len(ids)} events")
        check({"ids": ids} if events else {"error": "signature"}, reply)

    # Steps that control the proxy, or check what it has recorded.

    def step_proxy(self, action: str, book: str | None = None, times: Any = 1, **fields: Any) -> None:
        if action == "heal":
            self.proxy.heal()
        elif action == "refuse_connections":
            order = rendezvous_order(self.proxy.urls, self._sale("main"))
            self.proxy.refuse_connections(order[fields.get("rank", 0)])
        else:
            self.proxy.rules.append(Rule(action, float(times), book and self._sale(book), **fields))

    def step_deliver(self, expect: Any) -> None:
        responses = self.proxy.deliver()
        require(bool(responses), "the proxy held no request")
        if expect != "all":
            check(expect, [response and loads(response.body)["results"][0] for response in responses])

    def step_wait_for_calls(self, count: int) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        started = [command for commands in self._started.values() for command in commands]
        while len(self.calls()) < count:
            if all(command.answer.done() for command in started):
                raise Failure(f"the calls ended too early, with {started[0].reply()}")
            require(time.monotonic() < deadline, f"the proxy did not get {count} calls")
            time.sleep(0.005)

    def step_seen(self, summaries: Any, ranks: list[int] | None = None, gap_ms: int = 0) -> None:
        calls = self.calls()
        self._checked_requests = len(self.proxy.requests)
        if summaries == "anything":
            return
        check(summaries, [call.summary for _, call in calls])
        if ranks is not None:
            check(ranks, [self.proxy.rank(request, call.book) for request, call in calls])
        for (first, before), (second, after) in pairwise(calls):
            if (before.book, before.summary) == (after.book, after.summary):
                require(before.body == after.body, f"a retry changed {before.body} to {after.body}")
                gap = (second.arrived_at - first.arrived_at) * 1000
                require(gap >= gap_ms, f"a retry came after only {gap:.0f} ms")

    def step_traced(self, summary: str, traceparent: str | None = None, repeat: int = 1) -> None:
        for number in range(1, repeat + 1):
            name, expected = numbered(summary, number), numbered(traceparent, number)
            found = [call.traceparent for _, call in self.calls() if call.summary == name]
            require(set(found) == {expected}, f"{name} had the traces {found}, and not {expected}")

    def step_never_seen(self, summary: str) -> None:
        require(all(call.summary != summary for _, call in self.calls()), f"{summary} was sent")

    def step_requests_at_most(self, most: int) -> None:
        count = len(self.proxy.requests) - self._checked_requests
        require(count <= most, f"{len(self.calls())} calls took {count} requests")

    def step_sent_apart(self, book: str) -> None:
        for request, call in self.calls():
            books = {other.book for other in request.calls}
            require(call.book != self._sale(book) or len(books) == 1, f"one request named {sorted(books)}")

    def step_all_at_rank(self, rank: int) -> None:
        ranks = {call.book: self.proxy.rank(request, call.book) for request, call in self.calls()}
        require(set(ranks.values()) == {rank}, f"the books went to their instances of rank {ranks}")

    def _name(self, book: str) -> str:
        return f"{book}-{self._suffix}"

    def _sale(self, book: str) -> str:
        return f"sales/{self._name(book)}"

    def _ask(self, method: str, path: str, body: Any = None) -> Any:
        return self.proxy.running_server().ask(method, f"/v1/{path}", body)

    def _confirmed_claims(self) -> set[str]:
        ids: set[str] = set()
        after = ""
        while True:
            page = self._ask("GET", f"{self._sale('main')}/claims?state=confirmed&limit=1000{after}")
            ids.update(claim["id"] for claim in page["data"])
            if page["next"] is None:
                return ids
            after = f"&after={quote(page['next'], safe='')}"

    def _recorded_takes(self, keys: list[str]) -> set[str]:
        """No route lists takes, so this repeats them. The product must be sold out."""
        takes = f"/v1/stocks/products/{self._name('main')}/takes"
        requests = [{"method": "PUT", "path": f"{takes}/{key}", "body": {}} for key in keys]
        results = self._ask("POST", "batch", {"requests": requests})["results"]
        for result in results:
            if result["status"] != 200:
                check({"code": "sold_out"}, result["body"])
        return {key for key, result in zip(keys, results, strict=True) if result["status"] == 200}

    def _send_all(self, op: str, repeat: int = 1, **fields: Any) -> list[Command]:
        return [self._send(op, **numbered(fields, number)) for number in range(1, repeat + 1)]

    def _send(self, op: str, book: str = "main", **fields: Any) -> Command:
        body, name = fields.get("body", {}), self._name(book)
        match op:
            case "settle":
                assert self._last_unknown, "no result of this case was unknown"
                return self.driver.send(op, of=self._last_unknown.n, **fields)
            case "claim":
                fields["body"] = {"user": f"buyer of {fields['id']}", "items": [{"sku": SKU}], **body}
            case "transfer" if "legs" not in body:
                fields["body"] = {"from": "bank", "to": "u1", "amount": 100, **body}
            case "take":
                fields["body"], fields["id"], name = body, name, "products"
        return self.driver.send(op, book=name, **fields)

    def _reply(self, command: Command) -> dict[str, Any]:
        reply = command.reply()
        if reply.get("result") == "unknown":
            self._last_unknown = command
        return reply
