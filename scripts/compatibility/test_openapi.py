"""Plants changes in the real OpenAPI document."""

import copy
import json
import unittest
from typing import Any

from . import openapi, release

DOCUMENT = json.loads((release.ROOT / "docs/openapi.json").read_text())
CLAIM = ("paths", "/v1/sales/{sale}/claims/{id}", "put")
LIST = ("paths", "/v1/sales/{sale}/claims", "get")
CONFIRM = ("paths", "/v1/sales/{sale}/claims/{id}/confirm", "post")
SCHEMAS = ("components", "schemas")
NEW_CLAIM = (*SCHEMAS, "NewClaim", "properties")
REMOVE = object()

# Each case has a location, the new value, and the end of the expected finding.
BREAKS: list[tuple[tuple[str | int, ...], Any, str]] = [
    (CLAIM, REMOVE, "PUT /v1/sales/{}/claims/{}: is removed"),
    ((*LIST, "parameters", 1), REMOVE, "query parameter user: is removed"),
    ((*LIST, "parameters", 1, "required"), True, "query parameter user: has become required"),
    ((*LIST, "parameters", 1), {"in": "query", "name": "x", "required": True}, "x: is new and required"),
    ((*CLAIM, "responses", "201"), REMOVE, "status 201: is removed"),
    ((*CLAIM, "responses", "200", "headers"), REMOVE, "header idempotent-replayed: is removed"),
    ((*CONFIRM, "requestBody", "required"), True, "request: has become required"),
    ((*NEW_CLAIM, "hold_seconds"), REMOVE, "field hold_seconds: is removed"),
    ((*NEW_CLAIM, "hold_seconds", "type"), "integer", "field hold_seconds: does not take null"),
    ((*NEW_CLAIM, "user", "maxLength"), 64, "field user: has a tighter maxLength"),
    ((*NEW_CLAIM, "items", "minItems"), 2, "field items: has a tighter minItems"),
    ((*NEW_CLAIM, "user", "enum"), ["u1"], "field user: takes only listed values"),
    (
        (*SCHEMAS, "NewClaim", "required"),
        ["user", "items", "metadata"],
        "field metadata: has become required",
    ),
    ((*SCHEMAS, "ClaimLine", "properties", "sku"), REMOVE, "each element, field sku: is removed"),
    ((*SCHEMAS, "ClaimState", "enum", 0), REMOVE, "field state: has lost the value held"),
    ((*SCHEMAS, "Claim", "required"), [], "field id: may be absent"),
    ((*SCHEMAS, "Claim", "properties", "id", "type"), "integer", "field id: may be integer"),
]


def with_change(way: tuple[str | int, ...], value: Any) -> openapi.Json:
    document: Any = copy.deepcopy(DOCUMENT)
    parent = document
    for step in way[:-1]:
        parent = parent[step]
    if value is REMOVE:
        del parent[way[-1]]
    else:
        parent[way[-1]] = value
    return dict(document)


class OpenApiTest(unittest.TestCase):
    def test_each_break_is_found(self) -> None:
        for way, value, finding in BREAKS:
            with self.subTest(finding):
                found = openapi.breaks(DOCUMENT, with_change(way, value))
                self.assertTrue(any(it.endswith(finding) for it in found), found)

    def test_additions_and_looser_inputs_pass(self) -> None:
        for way, value, finding in BREAKS:
            # Reversing these two changes is also a breaking change.
            if not finding.endswith(("is new and required", "may be integer")):
                with self.subTest(finding):
                    self.assertEqual(openapi.breaks(with_change(way, value), DOCUMENT), [])

    def test_names_that_no_client_sends_may_change(self) -> None:
        text = json.dumps(DOCUMENT).replace('NewClaim"', 'Order"').replace("{ledger}", "{book}")
        text = text.replace('"name": "ledger"', '"name": "book"')
        self.assertEqual(openapi.breaks(DOCUMENT, json.loads(text)), [])
