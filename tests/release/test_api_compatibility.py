"""The OpenAPI check, on edited copies of a real release's document."""

import json
import re

import pytest
from api_compatibility import api_breaks
from record_release import RELEASES

TEXT = (RELEASES / "3c41c5e/openapi.json").read_text(encoding="utf-8")
RELEASED = json.loads(TEXT)
GONE = object()
STRING, NULL = {"type": "string"}, {"type": "null"}

HOMES = ("paths", "/api/v1/homes")
LIMIT = (*HOMES, "get", "parameters", 0)


def schema(name, *keys):
    return ("components", "schemas", name, *keys)


def field(name, key, *keys):
    return schema(name, "properties", key, *keys)


def plus(item):
    return lambda items: [*items, item]


def minus(item):
    return lambda items: [each for each in items if each != item]


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def breaks_after(edits):
    """Each edit maps a path to a new value, to a function of the old value, or to GONE."""
    document = json.loads(TEXT)
    for (*parents, key), value in edits.items():
        node = document
        for each in parents:
            node = node[each]
        if value is GONE:
            del node[key]
        else:
            node[key] = value(node[key]) if callable(value) else value
    return api_breaks(RELEASED, document)


TRIGGERS = field("NewAutomation", "triggers", "items", "oneOf")
QUERY = {"name": "colour", "in": "query", "schema": STRING}
GET, POST = "GET /api/v1/homes: ", "POST /api/v1/homes: "

BREAKING = {
    GET + "the route is gone": {HOMES: GONE},
    POST + "the route is gone": {(*HOMES, "post"): GONE},
    GET + "operationId list_homes is gone": {(*HOMES, "get", "operationId"): "homes"},
    "GET /api/v1/meta: a token is now required": {
        ("paths", "/api/v1/meta", "get", "security"): GONE
    },
    GET + "query parameter limit is gone": {LIMIT: GONE},
    GET + "query parameter limit is now required": {(*LIMIT, "required"): True},
    GET + "query parameter limit: type integer is gone": {(*LIMIT, "schema"): STRING},
    GET + "query parameter colour is now required": {
        (*HOMES, "get", "parameters"): plus(QUERY | {"required": True})
    },
    POST + "header parameter Idempotency-Key is gone": {(*HOMES, "post", "parameters"): []},
    POST + "body is gone": {(*HOMES, "post", "requestBody"): GONE},
    POST + "body as application/json is gone": {(*HOMES, "post", "requestBody", "content"): {}},
    GET + "body is now required": {(*HOMES, "get", "requestBody"): {"required": True}},
    POST + "body.name is gone": {field("NewHome", "name"): GONE},
    POST + "body.timezone is now required": {schema("NewHome", "required"): plus("timezone")},
    POST + "body.colour is now required": {
        field("NewHome", "colour"): STRING,
        schema("NewHome", "required"): plus("colour"),
    },
    POST + "body.name: type string is gone": {field("NewHome", "name", "enum"): ["Home"]},
    POST + "response 201 is gone": {(*HOMES, "post", "responses", "201"): GONE},
    POST + "response 4XX.code is gone": {field("Problem", "code"): GONE},
    GET + "response 200.items[].name is gone": {field("Home", "name"): GONE},
    POST + "response 201.name may now be missing": {schema("Home", "required"): minus("name")},
    POST + "response 201.name may now be null": {field("Home", "name"): {"anyOf": [STRING, NULL]}},
    POST + "response 201.name: type string is gone": {field("Home", "name", "type"): "integer"},
    POST + "response 201.role: value 'owner' is gone": {
        field("Home", "role", "enum"): minus("owner")
    },
    "body.triggers[]: type object(type=sun) is gone": {TRIGGERS: minus(ref("SunTrigger"))},
    "body.triggers[](type=sun).offset_s is gone": {field("SunTrigger", "offset_s"): GONE},
    "body.triggers[](type=sun).days[]: value 'mon' is gone": {
        field("SunTrigger", "days", "items", "enum"): minus("mon")
    },
    "body.triggers[](type=state).equals: type null is gone": {
        field("StateTrigger", "equals", "anyOf"): minus(NULL)
    },
    "response 200.state{}: type string is gone": {
        field("Device", "state", "additionalProperties", "anyOf"): minus(STRING)
    },
    "LiveMessage(type=presence).online is gone": {field("PresenceChanged", "online"): GONE},
    "LiveMessage: type object(type=room) is gone": {field("RoomSaved", "type", "const"): "area"},
    "LiveMessage is gone": {schema("LiveMessage"): GONE},
}

COMPATIBLE = {
    "a route": {("paths", "/api/v1/gardens"): RELEASED["paths"]["/api/v1/homes"]},
    "an optional parameter": {(*HOMES, "get", "parameters"): plus(QUERY)},
    "a status": {(*HOMES, "post", "responses", "202"): {"description": "Accepted"}},
    "an optional request field": {field("NewHome", "colour"): STRING},
    "a request field made optional": {schema("NewHome", "required"): []},
    "a request field made nullable": {field("NewHome", "name"): {"anyOf": [STRING, NULL]}},
    "an integer widened in a request": {(*LIMIT, "schema", "type"): "number"},
    "an enum opened in a request": {field("LevelChange", "target"): STRING},
    "a required response field": {
        field("Home", "colour"): STRING,
        schema("Home", "required"): plus("colour"),
    },
    "a response field that is never null": {field("Timeline", "next"): STRING},
    "an enum value": {field("SunTrigger", "event", "enum"): plus("noon")},
    "a union member with required fields": {TRIGGERS: plus(ref("DelayAction"))},
    "a union in another order": {TRIGGERS: lambda members: members[::-1]},
    "an enum moved behind a reference": {
        schema("SunEvent"): {"type": "string", "enum": ["sunset", "sunrise"]},
        field("SunTrigger", "event"): ref("SunEvent"),
    },
}


@pytest.mark.parametrize("expected", BREAKING)
def test_a_break_is_caught_and_named(expected):
    breaks = breaks_after(BREAKING[expected])
    assert any(each.endswith(expected) for each in breaks), breaks


@pytest.mark.parametrize("change", COMPATIBLE)
def test_a_compatible_change_passes(change):
    assert breaks_after(COMPATIBLE[change]) == []


def test_every_class_may_be_renamed():
    renamed = json.loads(re.sub(r'(#/components/schemas/[^"]+)', r"\1V2", TEXT))
    schemas = renamed["components"]["schemas"]
    renamed["components"]["schemas"] = {
        name if name == "LiveMessage" else f"{name}V2": each | {"title": "Renamed"}
        for name, each in schemas.items()
    }
    assert api_breaks(RELEASED, renamed) == []


def test_a_recursive_schema_is_compared():
    def document(**fields):
        tree = {"type": "object", "properties": {"parent": ref("Tree"), **fields}}
        response = {"content": {"application/json": {"schema": ref("Tree")}}}
        return {
            "paths": {"/tree": {"get": {"responses": {"200": response}}}},
            "components": {"schemas": {"Tree": tree}},
        }

    assert api_breaks(document(name=STRING), document(name=STRING)) == []
    assert "GET /tree: response 200.name is gone" in api_breaks(document(name=STRING), document())
