#!/usr/bin/env python3
"""Runs the cases in cases.toml against the SDKs, through a proxy in front of real servers."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

from driver import DRIVERS, Driver
from servers import Missing, Servers
from steps import run_case
from values import Failure

# A case's name, the case, and the values of its variables.
Variant = tuple[str, dict[str, Any], dict[str, Any]]


def load_cases() -> Iterator[Variant]:
    with Path(__file__).with_name("cases.toml").open("rb") as file:
        cases = tomllib.load(file, parse_float=Decimal)["case"]
    for case in cases:
        for variables in case.get("each", [{}]):
            label = f" ({next(iter(variables.values()))})" if variables else ""
            yield case["name"] + label, case, variables


def run_driver(name: str, variants: list[Variant], servers: Servers) -> Iterator[tuple[str, str, str]]:
    """Yields the outcome, the name and any explanation for each case."""
    driver = None
    try:
        driver = Driver(name)
        # A driver that is not built fails here once, and not in every case.
        driver.send("connect", urls=[servers.on_sqlite.url]).reply()
        for title, case, variables in variants:
            if not driver.is_idle:
                driver.kill()
                driver = Driver(name)
            try:
                run_case(case, variables, driver, servers)
                yield "ok", title, ""
            except Missing as missing:
                yield "FAILED" if os.environ.get("CI") else "skipped", title, str(missing)
            except (Failure, OSError) as failure:
                yield "FAILED", title, str(failure)
        if driver.is_idle:
            driver.finish()
            yield "ok", "the driver starts, and exits at the end of its input", ""
    except (Failure, OSError) as failure:
        yield "FAILED", "the driver starts, and exits at the end of its input", str(failure)
    finally:
        if driver:
            driver.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drivers", nargs="*", metavar="DRIVER", help=f"{', '.join(DRIVERS)} (default: all)")
    parser.add_argument("-k", default="", metavar="NAME", help="run only the cases with this in their name")
    arguments = parser.parse_args()
    if unknown := set(arguments.drivers) - set(DRIVERS):
        parser.error(f"there is no driver {unknown.pop()}; choose from {', '.join(DRIVERS)}")
    variants = [variant for variant in load_cases() if arguments.k.lower() in variant[0].lower()]
    if not variants:
        parser.error(f"no case has {arguments.k!r} in its name")
    binary = shutil.which(os.environ.get("RUSHLANE_BINARY") or "rushlane")
    if binary is None:
        parser.error("set RUSHLANE_BINARY to the path of the rushlane binary, or put it on PATH")

    # Exiting by an exception stops the servers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    counts: Counter[str] = Counter()
    began = time.monotonic()
    with (
        tempfile.TemporaryDirectory(prefix="rushlane-conformance-") as folder,
        closing(Servers(os.path.abspath(binary), Path(folder))) as servers,
    ):
        for name in arguments.drivers or DRIVERS:
            for outcome, title, explanation in run_driver(name, variants, servers):
                counts[outcome] += 1
                print(
                    f"{outcome:8}{name}: {title}", *explanation.splitlines(), sep="\n" + " " * 10, flush=True
                )
    seconds = time.monotonic() - began
    print(f"{counts['ok']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped in {seconds:.0f} s")
    return 1 if counts["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
