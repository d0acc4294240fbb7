"""Lists the changes between two OpenAPI documents that would break a client of the older one.

Schemas are compared by structure, through their `$ref`s, so their names are free to change.
Limits such as `maxLength`, and defaults, are not compared.
"""

import functools
import operator
from dataclasses import dataclass

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
# What the live socket sends. No route refers to it, so clients find it by this name.
LIVE_MESSAGE = "LiveMessage"


def api_breaks(old, new):
    requests, responses = _Schemas(old, new, is_request=True), _Schemas(old, new, is_request=False)
    breaks, current = [], _operations(new)
    for route, was in _operations(old).items():
        if now := current.get(route):
            changes = [*_request_breaks(was, now, requests), *_response_breaks(was, now, responses)]
        else:
            changes = ["the route is gone"]
        breaks += [f"{route}: {each}" for each in changes]
    was, now = (each.get("components", {}).get("schemas", {}) for each in (old, new))
    if LIVE_MESSAGE in was and LIVE_MESSAGE in now:
        breaks += responses.compare(was[LIVE_MESSAGE], now[LIVE_MESSAGE], LIVE_MESSAGE)
    elif LIVE_MESSAGE in was:
        breaks.append(f"{LIVE_MESSAGE} is gone")
    return breaks


def _operations(document):
    return {
        f"{method.upper()} {path}": {"security": document.get("security")} | item[method]
        for path, item in document["paths"].items()
        for method in METHODS
        if method in item
    }


def _request_breaks(was, now, schemas):
    if was.get("operationId") != now.get("operationId"):
        yield f"operationId {was.get('operationId')} is gone"
    if now["security"] and not was["security"]:
        yield "a token is now required"
    old, new = _inputs(was), _inputs(now)
    for name, given in old.items():
        if name not in new:
            yield f"{name} is gone"
        elif "content" in given:
            yield from _content_breaks(given, new[name], name, schemas)
        else:
            yield from schemas.compare(given["schema"], new[name]["schema"], name)
    for name, wanted in new.items():
        if wanted.get("required") and not old.get(name, {}).get("required"):
            yield f"{name} is now required"


def _inputs(operation):
    inputs = {f"{p['in']} parameter {p['name']}": p for p in operation.get("parameters", ())}
    return inputs | ({"body": operation["requestBody"]} if "requestBody" in operation else {})


def _response_breaks(was, now, schemas):
    for status, response in was["responses"].items():
        where = f"response {status}"
        if status in now["responses"]:
            yield from _content_breaks(response, now["responses"][status], where, schemas)
        else:
            yield f"{where} is gone"


def _content_breaks(was, now, where, schemas):
    for media_type, old in was.get("content", {}).items():
        new = now.get("content", {}).get(media_type)
        if new is None:
            yield f"{where} as {media_type} is gone"
        else:
            yield from schemas.compare(old.get("schema", {}), new.get("schema", {}), where)


@dataclass(frozen=True)
class _Schemas:
    """Compares schemas of two documents, as what a client sends or as what it receives."""

    old_document: dict
    new_document: dict
    is_request: bool

    def compare(self, old, new, where, ancestors=()):
        pair = (id(old), id(new))
        if pair in ancestors:  # a recursive schema
            return
        olds, news = _variants(old, self.old_document), _variants(new, self.new_document)
        for was in olds:
            if was.get("type") == "null" and not self.is_request:
                continue
            place = where + _tag_label(was) if len(olds) > 1 else where
            candidates = [
                list(self._member_breaks(was, now, place, (*ancestors, pair)))
                for now in news
                if self._can_replace(was, now)
            ]
            yield from min(candidates, key=len, default=[f"{where}: {_label(was)} is gone"])
        if not self.is_request and _allows_null(news) and not _allows_null(olds):
            yield f"{where} may now be null"

    def _can_replace(self, was, now):
        """A request may come to accept more, and a response to promise more."""
        old_tags, new_tags = _tags(was), _tags(now)
        if any(new_tags.get(name, value) != value for name, value in old_tags.items()):
            return False
        if "const" in was and "const" in now:
            return was["const"] == now["const"]
        narrow, wide = (was, now) if self.is_request else (now, was)
        types = (narrow.get("type"), wide.get("type"))
        return "const" not in wide and (
            types[1] in (None, types[0]) or types == ("integer", "number")
        )

    def _member_breaks(self, was, now, where, ancestors):
        old, new = _members(was), _members(now)
        for name, schema in old.items():
            if name in new:
                yield from self.compare(schema, new[name], where + name, ancestors)
            else:
                yield f"{where}{name} is gone"
        was_required, now_required = set(was.get("required", ())), set(now.get("required", ()))
        if self.is_request:
            for name in sorted(now_required - was_required):
                yield f"{where}.{name} is now required"
        else:
            for name in sorted((was_required - now_required) & now.get("properties", {}).keys()):
                yield f"{where}.{name} may now be missing"


def _variants(schema, document):
    """Flatten references, unions and enums into plain schemas, with one for each enum value."""
    if "$ref" in schema:
        target = functools.reduce(operator.getitem, schema["$ref"].split("/")[1:], document)
        return _variants(target, document)
    if union := schema.get("anyOf") or schema.get("oneOf"):
        return [variant for each in union for variant in _variants(each, document)]
    if "enum" in schema:
        return [schema | {"const": value} for value in schema["enum"]]
    return [schema]


def _members(schema):
    """Return the schemas inside this one: `.name` for a field, `[]` for items, `{}` for values."""
    members = {f".{name}": field for name, field in schema.get("properties", {}).items()}
    members |= {f"[{n}]": item for n, item in enumerate(schema.get("prefixItems", ()))}
    if "items" in schema:
        members["[]"] = schema["items"]
    for values in (
        schema.get("additionalProperties"),
        *schema.get("patternProperties", {}).values(),
    ):
        if isinstance(values, dict):
            members["{}"] = values
    return members


def _tags(schema):
    """Return the constant fields, such as `type`, that tell the objects of a union apart."""
    return {name: f["const"] for name, f in schema.get("properties", {}).items() if "const" in f}


def _tag_label(schema):
    return "".join(f"({name}={value})" for name, value in _tags(schema).items())


def _label(schema):
    if "const" in schema:
        return f"value {schema['const']!r}"
    return f"type {schema.get('type', 'any')}{_tag_label(schema)}"


def _allows_null(variants):
    return any(each.get("type") in ("null", None) and "const" not in each for each in variants)
