"""Writes src/rushlane/_sync from src/rushlane/_async. With --check, it fails if that is out of date."""

import re
import subprocess
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent / "src" / "rushlane"
REWRITES = {
    r"\basync (def|for|with) ": r"\1 ",
    r"\bawait ": "",
    r"\bAsync(?=[A-Z])": "",
    r"\b__a(enter|exit|iter)__": r"__\1__",
}


def sync_version(source: Path) -> str:
    text = source.read_text(encoding="utf-8")
    for pattern, replacement in REWRITES.items():
        text = re.sub(pattern, replacement, text)
    text = f"# Generated from _async/{source.name} by tools/generate_sync.py. Do not edit.\n{text}"
    for arguments in ["check", "--select", "I,UP028", "--fix", "--unsafe-fixes"], ["format"]:
        ruff = [
            str(Path(sys.executable).with_name("ruff")),
            *arguments,
            "-q",
            "--stdin-filename",
            str(source),
        ]
        text = subprocess.run(ruff, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    return text


def main() -> None:
    folder = PACKAGE / "_sync"
    wanted = {source.name: sync_version(source) for source in (PACKAGE / "_async").glob("*.py")}
    present = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.py")}
    if "--check" in sys.argv:
        if present != wanted:
            sys.exit("src/rushlane/_sync is out of date: run .venv/bin/python tools/generate_sync.py")
        return
    folder.mkdir(exist_ok=True)
    for name in present.keys() - wanted.keys():
        (folder / name).unlink()
    for name, text in wanted.items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
