"""Archives whose bytes depend only on their files, so that one binary always gives the same checksums."""

import gzip
import io
import stat
import tarfile
import time
import zipfile
from pathlib import Path

from release import File

# The time of every file: 2020-01-01. Zip cannot hold a time before 1980.
TIMESTAMP = 1_577_836_800


def write_tar(path: Path, folder: str, files: dict[str, File], level: int) -> Path:
    with (
        gzip.GzipFile(path, "wb", level, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for name, file in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mode, entry.mtime = len(file.content), file.mode, TIMESTAMP
            archive.addfile(entry, io.BytesIO(file.content))
    return path


def write_zip(path: Path, files: dict[str, File], level: int) -> Path:
    with zipfile.ZipFile(path, "w") as archive:
        for name, file in files.items():
            entry = zipfile.ZipInfo(name, time.gmtime(TIMESTAMP)[:6])
            entry.external_attr = (stat.S_IFREG | file.mode) << 16
            archive.writestr(entry, file.content, zipfile.ZIP_DEFLATED, level)
    return path
