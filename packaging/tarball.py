"""The tarball. It is laid out like /usr/local, so that unpacking it there installs it."""

from pathlib import Path

from archives import write_tar
from release import ROOT, File, Release


def systemd_files() -> dict[str, File]:
    units = sorted((ROOT / "deploy/systemd").glob("*.service"))
    return {
        **{f"lib/systemd/system/{unit.name}": File(unit.read_bytes()) for unit in units},
        "lib/sysusers.d/rushlane.conf": File.at("deploy/systemd/sysusers.conf"),
    }


def build(release: Release, output: Path) -> Path:
    files = {
        "bin/rushlane": release.binary,
        "share/bash-completion/completions/rushlane": release.completions["bash"],
        "share/fish/vendor_completions.d/rushlane.fish": release.completions["fish"],
        "share/zsh/site-functions/_rushlane": release.completions["zsh"],
        "share/doc/rushlane/LICENSE": File.at("LICENSE"),
        "share/doc/rushlane/examples/rushlane.toml": File.at("deploy/rushlane.toml"),
        **{f"share/man/man1/{name}": page for name, page in release.man_pages.items()},
    }
    if release.target.system == "linux":
        files.update(systemd_files())
        files["share/doc/rushlane/examples/rushlane.env"] = File.at("deploy/systemd/rushlane.env")
    name = f"rushlane-{release.version}-{release.target.system}-{release.target.machine}"
    return write_tar(output / f"{name}.tar.gz", name, files, release.compression_level)
