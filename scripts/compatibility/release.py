"""The released commit."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMIT = (Path(__file__).parent / "released/commit").read_text().strip()


def extract(folder: Path) -> None:
    """Writes its files into `folder`. They get the current time, so cargo sees them as changed."""
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, stdout=subprocess.PIPE, check=False)
    if archive.returncode != 0:
        raise SystemExit(f"This clone lacks the released commit {COMMIT}. Run: git fetch --unshallow")
    subprocess.run(["tar", "-xm"], cwd=folder, input=archive.stdout, check=True)
