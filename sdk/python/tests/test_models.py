"""The models and the request types agree with docs/openapi.json."""

import types
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import msgspec
import pytest
from support import OPENAPI

from rushlane import models, params

SCHEMAS = OPENAPI["components"]["schemas"]
# The file leaves these objects open, so the models have more fields. test_routes.py reads them.
OPEN = {"Activity", "Audit", "Problem", "RowResults"}
# These states and kinds are plain strings.
ONLY_RECEIVED = {"AdjustmentState", "DrawState", "ErasureState", "MovementKind", "TransferState"}
# An older server omits these fields, so they have a default.
DEFAULTED = {"Account": {"state"}}
# These are the arguments of a method, or the envelope of a batch.
WITHOUT_A_TYPE = {
    "Batch": {"requests"},
    "BatchRequest": {"method", "path", "body", "if_match", "traceparent"},
    "BatchResponse": {"status", "body", "took_ms"},
    "BatchResponses": {"results"},
    "BatchResults_Claim": {"results"},
    "BatchResults_Transfer": {"results"},
    "ClaimBatch": {"claims"},
    "ClaimConfirmation": {"reacquire", "items", "metadata"},
    "Extension": {"expires_at"},
    "NewAccountErasure": {"account"},
    "NewAccounts": {"accounts"},
    "NewAdjustment": {"items", "at"},
    "NewDraw": {"seed"},
    "NewItems": {"items"},
    "NewUserErasure": {"user"},
    "Reduction": {"items"},
    "TransferBatch": {"transfers"},
    "TransferConfirmation": {"reacquire", "amount", "legs"},
}
# The server never sends these as null.
NONE_IF_OMITTED = {("Problem", "id")}


def properties(schema):
    parts = schema.get("allOf", [schema])
    fields = {name: it for part in parts for name, it in part.get("properties", {}).items()}
    return fields, {name for part in parts for name in part.get("required", [])}


def schema_types(schema):
    if "$ref" in schema:
        return schema_types(SCHEMAS[schema["$ref"].rsplit("/", 1)[1]])
    if "oneOf" in schema:
        return set().union(*map(schema_types, schema["oneOf"]))
    names = {schema["type"]} if isinstance(schema["type"], str) else set(schema["type"])
    renamed = {
        "string": "time" if schema.get("format") == "date-time" else "string",
        "array": f"array of {schema_types(schema['items'])}" if "items" in schema else "",
    }
    return {renamed.get(name, name) for name in names}


def python_types(hint):
    origin = get_origin(hint)
    if origin in (Union, types.UnionType):
        return set().union(*map(python_types, get_args(hint)))
    if origin in (list, Sequence):
        return {f"array of {python_types(get_args(hint)[0])}"}
    if origin in (dict, Mapping) or is_typeddict(hint) or hasattr(hint, "__struct_fields__"):
        return {"object"}
    names = {str: "string", Literal: "string", int: "integer", bool: "boolean", datetime: "time"}
    return {"null" if hint is type(None) else names[origin or hint]}


def declared(python_type):
    if is_typeddict(python_type):
        fields = {name.rstrip("_"): hint for name, hint in get_type_hints(python_type).items()}
        return fields, {name.rstrip("_") for name in python_type.__required_keys__}
    fields = msgspec.structs.fields(python_type)
    return {it.encode_name: it.type for it in fields}, {it.encode_name for it in fields if it.required}


@pytest.mark.parametrize("name", sorted(SCHEMAS.keys() - {"Metadata"}))
def test_each_schema_has_a_matching_type(name):
    schema = SCHEMAS[name]
    fields, required = properties(schema)
    if "enum" in schema:
        assert name in ONLY_RECEIVED or list(get_args(getattr(params, name))) == schema["enum"]
        return
    if name in WITHOUT_A_TYPE:
        assert fields.keys() == WITHOUT_A_TYPE[name]
        return
    if name.startswith("Page_"):
        element = str if name == "Page_String" else getattr(models, name.removeprefix("Page_"))
        python_types_of_schema = [models.Page[element]]
    else:
        python_types_of_schema = [getattr(it, name) for it in (models, params) if hasattr(it, name)]
    assert python_types_of_schema
    for python_type in python_types_of_schema:
        own_fields, own_required = declared(python_type)
        if name in OPEN:
            own_fields = {field: own_fields[field] for field in fields}
            own_required &= fields.keys()
        assert own_required == required - DEFAULTED.get(name, set())
        assert {field: python_types(hint) for field, hint in own_fields.items()} == {
            field: schema_types(it) | ({"null"} if (name, field) in NONE_IF_OMITTED else set())
            for field, it in fields.items()
        }
