"""A small deployment with traffic: a server, a relay into Redis, and a consumer of that stream."""

import secrets
import subprocess

from processes import Failure, Processes, free_port, request

# mongosh takes seconds to start, so it waits for the election itself.
INITIATE = "rs.initiate(); while (!db.hello().isWritablePrimary) sleep(100)"


class Shop:
    def __init__(self, processes: Processes, binary: str) -> None:
        self.key = secrets.token_hex(16)
        # By the name of the scrape job.
        self.ports = {job: free_port() for job in ("rushlane", "rushlane-relay", "rushlane-consume")}
        self._orders = 0
        self._redis_port = free_port()
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(self._redis_port), "--save", ""]
        processes.start("redis", redis)
        store, queue = _start_mongodb(processes), f"redis://127.0.0.1:{self._redis_port}/?stream=events"

        serve, relay, consume = (f"127.0.0.1:{port}" for port in self.ports.values())
        processes.start(
            "serve",
            [binary, "serve", "--listen", serve, "--store", store, "--max-wait", "20s"],
            RUSHLANE_KEYS=f"ops:admin:{self.key}",
        )
        processes.wait_for_route(self.ports["rushlane"], "/readyz")
        processes.start(
            "relay", [binary, "relay", "--metrics-listen", relay, "--store", store, "--to", queue]
        )
        processes.start(
            "consume",
            [binary, "consume", "--metrics-listen", consume, "--uri", store, "-c", "events", "--from", queue],
        )
        # These are the routes of the chart's probes, which send no key.
        for port in self.ports.values():
            processes.wait_for_route(port, "/healthz")
            processes.wait_for_route(port, "/readyz")
        self._send(201, "PUT", "/v1/sales/s", {"items": [{"sku": "x", "total": 1_000_000}]})

    def sell(self) -> None:
        """Makes a single claim, a batched one and an invalid one."""
        self._orders += 1
        claim = {"user": "u", "items": [{"sku": "x"}]}
        self._send(201, "PUT", f"/v1/sales/s/claims/single-{self._orders}", claim)
        self._send(200, "POST", "/v1/sales/s/batch", {"claims": [{"id": f"batch-{self._orders}", **claim}]})
        self._send(400, "PUT", "/v1/sales/s/claims/invalid", {})

    def publish_invalid_message(self) -> None:
        command = ["redis-cli", "-p", str(self._redis_port), "XADD", "events", "*", "data", "not JSON"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def metrics(self) -> str:
        return "".join(request(port, "GET", "/metrics", key=self.key)[1] for port in self.ports.values())

    def _send(self, expected: int, method: str, path: str, body: object) -> None:
        status, text = request(self.ports["rushlane"], method, path, body, self.key)
        if status != expected:
            raise Failure(f"{method} {path} got {status}: {text}")


def _start_mongodb(processes: Processes) -> str:
    port, folder = str(free_port()), processes.folder
    flags = ["--replSet", "rs0", "--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket"]
    processes.start("mongod", ["mongod", *flags, "--dbpath", str(folder)])
    processes.wait_until("MongoDB", lambda: "Waiting for connections" in (folder / "mongod.log").read_text())
    command = ["mongosh", "--quiet", "--port", port, "--eval", INITIATE]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=120)
    return f"mongodb://127.0.0.1:{port}/shop?replicaSet=rs0"
