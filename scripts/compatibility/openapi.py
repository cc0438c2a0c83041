"""Compares two OpenAPI documents.

Each is flattened into its parts: routes, parameters, bodies, statuses, headers and fields. Schemas
are followed through their references, so renaming one is not a breaking change.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import Any

Json = dict[str, Any]
# A part's location, such as ("PUT /v1/sales/{}", "request", "application/json", "field items").
Way = tuple[str, ...]

METHODS = ("get", "put", "post", "patch", "delete", "head", "options")
UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")
LOWER_BOUNDS = ("minimum", "minLength", "minItems")


@dataclass
class Part:
    is_input: bool
    is_required: bool = False
    types: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    bounds: dict[str, float] = field(default_factory=dict)


def breaks(released: Json, current: Json) -> list[str]:
    old, new = Flattened(released).parts, Flattened(current).parts
    found: list[tuple[Way, str]] = []
    for way, part in old.items():
        if way in new:
            found += [(way, change) for change in changes(part, new[way])]
        elif len(way) == 1 or way[:-1] in new:
            found.append((way, "is removed"))
    for way, part in new.items():
        if part.is_input and part.is_required and way not in old and way[:-1] in old:
            found.append((way, "is new and required"))
    return [f"{', '.join(way)}: {change}" for way, change in found]


def changes(old: Part, new: Part) -> Iterator[str]:
    """An input may accept more than it did, and an output may promise more."""
    if new.values:
        yield from (f"has lost the value {value}" for value in sorted(old.values - new.values))
    if not old.is_input:
        if old.is_required and not new.is_required:
            yield "may be absent"
        if old.types:
            yield from (f"may be {kind}" for kind in sorted((new.types or {"anything"}) - old.types))
        return
    if new.is_required and not old.is_required:
        yield "has become required"
    if new.values and not old.values:
        yield "takes only listed values"
    if new.types:
        yield from (f"does not take {kind}" for kind in sorted((old.types or {"anything"}) - new.types))
    for name, bound in new.bounds.items():
        if bound < old.bounds.get(name, inf) if name in UPPER_BOUNDS else bound > old.bounds.get(name, -inf):
            yield f"has a tighter {name}"


class Flattened:
    def __init__(self, document: Json) -> None:
        self.document = document
        self.parts: dict[Way, Part] = {}
        for path, item in document["paths"].items():
            for method in item.keys() & METHODS:
                self.add_route(method, path, item.get("parameters", []), item[method])

    def add_route(self, method: str, path: str, shared_parameters: list[Json], operation: Json) -> None:
        # A client never sends a path parameter's name, so only its position counts.
        route = (f"{method.upper()} {re.sub(r'{[^}]*}', '{}', path)}",)
        positions = re.findall(r"{([^}]*)}", path)
        self.parts[route] = Part(is_input=True)
        for parameter in map(self.resolve, shared_parameters + operation.get("parameters", [])):
            place, name = parameter["in"], parameter["name"]
            name = name.lower() if place == "header" else name
            way = (*route, f"{place} parameter {positions.index(name) + 1 if place == 'path' else name}")
            self.add(way, Part(True, parameter.get("required", False)), parameter.get("schema", {}))
        if body := self.resolve(operation.get("requestBody", {})):
            self.add_message((*route, "request"), Part(True, body.get("required", False)), body)
        for status, response in operation["responses"].items():
            self.add_message((*route, f"status {status}"), Part(is_input=False), self.resolve(response))

    def add_message(self, way: Way, part: Part, message: Json) -> None:
        self.parts[way] = part
        for media_type, content in message.get("content", {}).items():
            self.add((*way, media_type), Part(part.is_input), content.get("schema", {}))
        for name, header in message.get("headers", {}).items():
            self.add((*way, f"header {name.lower()}"), Part(False), self.resolve(header).get("schema", {}))

    def add(self, way: Way, part: Part, schema: Json, within: tuple[str, ...] = ()) -> None:
        """Adds a schema to the part at `way`. The alternatives of a `oneOf` share one part."""
        part = self.parts.setdefault(way, part)
        if reference := schema.get("$ref"):
            if reference not in within:
                self.add(way, part, self.resolve(schema), (*within, reference))
            return
        types = schema.get("type", [])
        part.types.update([types] if isinstance(types, str) else types)
        part.values.update(map(str, schema.get("enum", [])))
        part.bounds.update({name: schema[name] for name in UPPER_BOUNDS + LOWER_BOUNDS if name in schema})
        for member in schema.get("oneOf", []) + schema.get("anyOf", []) + schema.get("allOf", []):
            self.add(way, part, member, within)
        for name, member in schema.get("properties", {}).items():
            is_required = name in schema.get("required", [])
            self.add((*way, f"field {name}"), Part(part.is_input, is_required), member, within)
        for keyword in ("items", "additionalProperties"):
            if isinstance(schema.get(keyword), dict):
                self.add((*way, "each element"), Part(part.is_input), schema[keyword], within)

    def resolve(self, value: Json) -> Json:
        if "$ref" not in value:
            return value
        target = self.document
        for step in value["$ref"].split("/")[1:]:
            target = target[step]
        return target
