"""Runs the dashboard's queries and the alert rules on a real Prometheus that scrapes real processes.

Usage: queries.py BINARY
"""

import json
import math
import re
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from processes import Failure, Processes, free_port, request
from shop import Shop

DEPLOY = Path(__file__).resolve().parent.parent
RULES = DEPLOY / "alerts.yml"


class Prometheus:
    def __init__(self, processes: Processes, shop: Shop) -> None:
        self._port = free_port()
        jobs = [
            {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
            | ({"authorization": {"credentials": shop.key}} if job == "rushlane" else {})
            for job, port in shop.ports.items()
        ]
        # alerts.test.yml covers the default interval, which would make this take minutes.
        intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config = {"global": intervals, "rule_files": [str(RULES)], "scrape_configs": jobs}
        (processes.folder / "prometheus.yml").write_text(json.dumps(config))
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=prometheus"]
        processes.start("prometheus", ["prometheus", *flags, f"--web.listen-address=127.0.0.1:{self._port}"])
        processes.wait_for_route(self._port, "/-/ready")

    def get(self, route: str, **parameters: str) -> Any:
        status, text = request(self._port, "GET", f"/api/v1/{route}?{urlencode(parameters)}")
        if status != 200:
            raise Failure(f"Prometheus refused {parameters}: {text}")
        return json.loads(text)["data"]

    def gives_numbers(self, query: str) -> bool:
        values = [float(series["value"][1]) for series in self.get("query", query=query)["result"]]
        return bool(values) and all(map(math.isfinite, values))


def dashboard_queries() -> list[str]:
    """Returns each query with its variables at their defaults."""
    dashboard = json.loads((DEPLOY / "dashboard.json").read_text())
    variables = {it["name"]: it for it in dashboard["templating"]["list"]}
    job, window = variables["job"], variables["window"]["current"]["value"]
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]
    queries.append(job["query"].removeprefix("label_values(").removesuffix(", job)"))
    return [query.replace("$job", job["allValue"]).replace("$window", window) for query in queries]


def check_names(text: str, metrics: str) -> None:
    """A wrong name would pass for a metric that has no series now, such as rushlane_fault."""
    declared = set(re.findall(r"^(?:# TYPE )?(rushlane_\w+)", metrics, re.MULTILINE))
    if unknown := set(re.findall(r"rushlane_\w+", text)) - declared:
        raise Failure(f"no process has these metrics: {sorted(unknown)}")


def check_dashboard(processes: Processes, shop: Shop, prometheus: Prometheus) -> None:
    empty = dashboard_queries()

    def have_all_data() -> bool:
        shop.sell()
        empty[:] = [query for query in empty if not prometheus.gives_numbers(query)]
        return not empty

    try:
        processes.wait_until("the dashboard's data", have_all_data)
    except Failure as failure:
        raise Failure("\n".join([f"{failure}. These queries have none:", *empty])) from None


def check_rules(processes: Processes, shop: Shop, prometheus: Prometheus) -> None:
    def rules() -> list[Any]:
        return [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]

    def firing() -> set[str]:
        return {rule["name"] for rule in rules() if rule.get("state") == "firing"}

    processes.wait_until("every rule to evaluate", lambda: all(it["health"] == "ok" for it in rules()))
    for rule in rules():
        if rule["type"] == "recording" and not prometheus.gives_numbers(rule["query"]):
            raise Failure(f"{rule['name']} records nothing")
    if alerts := firing():
        raise Failure(f"these fire on a healthy deployment: {alerts}")
    shop.publish_invalid_message()
    processes.wait_until("an alert for the dead letter", lambda: firing() == {"RushlaneDeadLetters"})


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as folder, closing(Processes(Path(folder))) as processes:
        shop = Shop(processes, binary)
        prometheus = Prometheus(processes, shop)
        check_dashboard(processes, shop, prometheus)
        check_names(" ".join([RULES.read_text(), *dashboard_queries()]), shop.metrics())
        check_rules(processes, shop, prometheus)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except Failure as failure:
        sys.exit(f"FAILED: {failure}")
