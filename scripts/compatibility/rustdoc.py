"""Merges the rustdoc JSON of several crates into that of one.

cargo-semver-checks does not follow a re-export into another crate, and most of the library's types
are re-exports. In the merged document the other crates are private modules of the first. So it
checks exactly what the first crate exports, under the paths that users write.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

Json = dict[str, Any]
LOCAL_CRATE = 0


def merge(documents: list[Json]) -> Json:
    """Merges the documents. The first must be that of the public crate."""
    merger = Merger([name_of(document) for document in documents])
    roots = [merger.add(document) for document in documents]
    for root in roots[1:]:
        merger.index[str(root)]["inner"]["module"]["is_crate"] = False
    parts = {"index": merger.index, "paths": merger.paths, "external_crates": merger.external_crates}
    return {**documents[0], **parts, "root": roots[0]}


def name_of(document: Json) -> str:
    return str(document["index"][str(document["root"])]["name"])


class Merger:
    def __init__(self, local_crates: list[str]) -> None:
        self.index: Json = {}
        self.paths: Json = {}
        self.external_crates: Json = {}
        self.crate_ids = dict.fromkeys(local_crates, LOCAL_CRATE)
        self.ids: dict[tuple[object, ...], int] = {}
        self.unused_ids = count()

    def add(self, document: Json) -> int:
        """Adds a crate's items under new ids, and returns the id of its root."""
        crate_ids = {LOCAL_CRATE: LOCAL_CRATE}
        for number, crate in document["external_crates"].items():
            crate_id = crate_ids[int(number)] = self.crate_ids.setdefault(crate["name"], len(self.crate_ids))
            if crate_id != LOCAL_CRATE:
                self.external_crates[str(crate_id)] = crate
        name = name_of(document)

        def new_id(old: int | str) -> int:
            # Ids are unique only within one document. Across documents, an item is identified by
            # its path.
            summary = document["paths"].get(str(old))
            key = (summary["kind"], *summary["path"]) if summary else (name, int(old))
            return self.ids.setdefault(key, next(self.unused_ids))

        for old, summary in document["paths"].items():
            self.paths[str(new_id(old))] = {**summary, "crate_id": crate_ids[summary["crate_id"]]}
        for old, item in document["index"].items():
            merged = {**item, "id": new_id(old), "crate_id": crate_ids[item["crate_id"]]}
            merged |= {key: renumber(item[key], new_id) for key in ("inner", "links", "visibility")}
            # A document may hold a partial copy of another crate's item, so the original takes
            # priority.
            if item["crate_id"] == LOCAL_CRATE or str(merged["id"]) not in self.index:
                self.index[str(merged["id"])] = merged
        return new_id(document["root"])


def renumber(value: Any, new_id: Callable[[int], int]) -> Any:
    """Every number in these parts of an item is an id. Rustdoc gives other numbers as text."""
    if isinstance(value, dict):
        return {key: renumber(member, new_id) for key, member in value.items()}
    if isinstance(value, list):
        return [renumber(member, new_id) for member in value]
    return new_id(value) if type(value) is int else value


def foreign_exports(document: Json, module: int | None = None, path: str = "") -> Iterator[str]:
    """The public paths that lead out of a merged document, such as a re-exported dependency."""
    index, module = document["index"], document["root"] if module is None else module
    path = path or name_of(document)
    for item in (index[str(it)] for it in index[str(module)]["inner"]["module"]["items"]):
        if item["visibility"] != "public":
            continue
        inner = item["inner"]
        export = inner.get("use", {"id": item["id"], "name": item["name"], "is_glob": False})
        own_path = path if export["is_glob"] else f"{path}::{export['name']}"
        target = index.get(str(export["id"]))
        if "extern_crate" in inner or target is None or target["crate_id"] != LOCAL_CRATE:
            # Without this check, a change in rustdoc's format could silently hide the re-exported
            # types.
            if document["paths"].get(str(export["id"]), {}).get("crate_id") == LOCAL_CRATE and not target:
                raise SystemExit(f"{own_path} was not found in the crate that defines it")
            yield own_path
        elif "module" in target["inner"]:
            yield from foreign_exports(document, target["id"], own_path)
