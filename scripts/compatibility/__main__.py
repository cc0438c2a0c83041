"""Compares the working tree with the released commit. scripts/check-compatibility runs it."""

import json
import sys
import tempfile
from pathlib import Path

from . import library, openapi, release, variables

OPENAPI = "docs/openapi.json"


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        released, current = Path(folder), release.ROOT
        release.extract(released)
        old, new = (json.loads((tree / OPENAPI).read_text()) for tree in (released, current))
        findings = {
            "HTTP API": openapi.breaks(old, new),
            "Environment variables": variables.breaks(released, current),
            "Library": library.breaks(released, current),
        }
    for part, breaks in findings.items():
        print(f"{part}: {'BREAKS' if breaks else 'is compatible with'} release {release.COMMIT[:7]}")
        for finding in breaks:
            print(f"  {finding}")
    return int(any(findings.values()))


if __name__ == "__main__":
    sys.exit(main())
