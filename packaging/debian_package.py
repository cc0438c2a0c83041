"""The Debian package."""

import gzip
import os
import subprocess
import tempfile
from pathlib import Path

from archives import TIMESTAMP
from release import SUMMARY, File, Release
from tarball import systemd_files

MACHINES = {"x86_64": "amd64", "aarch64": "arm64"}
SETTINGS = "etc/rushlane/rushlane.env"


def build(release: Release, output: Path) -> Path:
    # A tilde makes a pre-release sort before its release.
    version, machine = release.version.replace("-", "~"), MACHINES[release.target.machine]
    files = _installed_files(release)
    control = f"""\
Package: rushlane
Version: {version}
Architecture: {machine}
Maintainer: The Rushlane authors
Installed-Size: {sum(len(file.content) // 1024 + 1 for file in files.values())}
Depends: libc6 (>= {release.target.oldest_version}), libgcc-s1
Recommends: ca-certificates
Section: database
Priority: optional
Description: {SUMMARY}
 Rushlane is an HTTP server for flash sales, coupon drops and wallets. This
 package has the rushlane command and its systemd units, which it does not
 start.
"""
    files["DEBIAN/control"] = File(control.encode())
    files["DEBIAN/conffiles"] = File(f"/{SETTINGS}\n".encode())
    for script in ("postinst", "prerm", "postrm"):
        files[f"DEBIAN/{script}"] = File.at(f"packaging/debian/{script}", 0o755)

    package = output / f"rushlane_{version}_{machine}.deb"
    with tempfile.TemporaryDirectory() as root:
        _write_tree(Path(root), files)
        compression = ["-Zgzip", "-z1"] if release.is_fast else ["-Zxz"]
        subprocess.run(
            ["dpkg-deb", "--root-owner-group", *compression, "--build", root, str(package)],
            env={**os.environ, "SOURCE_DATE_EPOCH": str(TIMESTAMP)},
            stdout=subprocess.DEVNULL,
            check=True,
        )
    return package


def _installed_files(release: Release) -> dict[str, File]:
    return {
        "usr/bin/rushlane": release.binary,
        "usr/share/bash-completion/completions/rushlane": release.completions["bash"],
        "usr/share/fish/vendor_completions.d/rushlane.fish": release.completions["fish"],
        "usr/share/zsh/vendor-completions/_rushlane": release.completions["zsh"],
        "usr/share/doc/rushlane/copyright": File.at("LICENSE"),
        "usr/share/doc/rushlane/examples/rushlane.toml": File.at("deploy/rushlane.toml"),
        # It will hold passwords, and only systemd reads it.
        SETTINGS: File.at("deploy/systemd/rushlane.env", 0o600),
        **{f"usr/{name}": file for name, file in systemd_files().items()},
        **{
            f"usr/share/man/man1/{name}.gz": File(gzip.compress(page.content, mtime=0))
            for name, page in release.man_pages.items()
        },
    }


def _write_tree(root: Path, files: dict[str, File]) -> None:
    for name, file in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        path.chmod(file.mode)
    # The builder's umask must not reach the package.
    for folder, _, _ in os.walk(root):
        os.chmod(folder, 0o755)
