"""The service's OpenAPI document, from the columns of the model that is serving."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from fraudsieve.decisions.decisions import ACTION_NAMES
from fraudsieve.payments.label_sources import POSTED_SOURCES
from fraudsieve.schema.schema import Column
from fraudsieve.schema.values import MAX_TEXT
from fraudsieve.serve.refusals import MAX_BATCH
from fraudsieve.store.state_schema import StateSchema

Json = dict[str, Any]

_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The bearer token is missing or wrong.",
    "403": "The request came from a web page.",
    "404": "No such payment or list.",
    "409": "The id came before with other fields.",
    "413": "The body or the batch is too large.",
    "422": "A field is missing or cannot be read.",
    "429": "Too many payments are waiting.",
    "503": "The state cannot be written. Send the request again.",
}
_ID = {"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_TEXT}


def document(
    state_schema: StateSchema, rule_columns: Mapping[str, Column], *, has_token: bool
) -> Json:
    """Describe the endpoints, and the payments that the serving model and its rules take."""
    return {
        "openapi": "3.1.0",
        "info": {"title": "fraudsieve", "version": version("fraudsieve")},
        "paths": _paths(),
        "components": {
            "schemas": _shapes(state_schema, rule_columns),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if has_token else [],
    }


def _shapes(state_schema: StateSchema, rule_columns: Mapping[str, Column]) -> Json:
    time_column = state_schema.schema.time
    time: Json = {"type": "string", "format": "date-time"}
    if time_column and time_column.unit:
        time = {"type": "number", "description": f"In the unit {time_column.unit}."}
    cells: dict[str, Json] = {
        "number": {"type": ["number", "null"]},
        "date": {"type": ["string", "null"], "format": "date-time"},
        "identifier": {"type": ["string", "integer", "null"], "maxLength": MAX_TEXT},
        "text": {"type": ["string", "number", "boolean", "null"], "maxLength": MAX_TEXT},
    }
    cells["category"] = cells["text"]
    fields = dict.fromkeys(state_schema.required, cells["text"])
    forms = {**rule_columns, **state_schema.stored}
    fields |= {name: cells[form.kind] for name, form in forms.items()}
    joins = state_schema.schema.joins
    required = [
        name for name in state_schema.required if not any(join.gives(name) for join in joins)
    ]
    fields[state_schema.id] = _ID
    if time_column and len(time_column.columns) == 1:
        fields[time_column.name] = time
    answer = {
        "id": {},
        "score": {"type": "number", "minimum": 0, "maximum": 1},
        "decision": {"enum": ACTION_NAMES},
        "reasons": {"type": ["string", "null"]},
        "model": {"type": "string"},
    }
    of_rules = {"rule": {"type": ["string", "null"]}, "rules_version": {"type": "string"}}
    flag = {"type": "boolean"}
    source = {"enum": [*POSTED_SOURCES], "default": "dispute"}
    label = _object(
        {"id": _ID, "fraud": flag, "failed": flag, "time": time, "source": source}, ["id"]
    )
    label["anyOf"] = [{"required": ["fraud"]}, {"required": ["failed"]}]
    return {
        "Payment": _object(fields, required),
        "Decision": _object(answer | of_rules, [*answer]),
        **_list_shapes(time),
        "Label": label | {"additionalProperties": False},
        "Error": _object({"error": {"type": "string"}}, ["error"]),
    }


def _list_shapes(time: Json) -> Json:
    text = {"type": ["string", "null"]}
    entry = _object({"value": _ID, "start": time, "expiry": time, "note": text}, ["value"])
    entries = _array({"anyOf": [_ID, entry]})
    counts = {name: {"type": "integer"} for name in ("in_file", "added", "removed")}
    end = {"anyOf": [time, {"type": "null"}]}
    span = _object({"start": end, "expiry": end}, ["start", "expiry"])
    lookup = {
        "listed": {"type": "boolean"},
        "entries": {"type": "array", "items": span},
        "note": text,
    }
    return {
        "ListEdit": _object({"add": entries, "remove": entries}, []),
        "ListCounts": _object(counts, [*counts]),
        "ListValues": _object({"values": _array(_ID)}, ["values"]),
        "ListLookup": _object(lookup, [*lookup]),
    }


def _paths() -> Json:
    count = _object({"labels": {"type": "integer"}}, ["labels"])
    texts = {name: {"type": "string"} for name in ("status", "model", "rules_version")}
    health = _object(texts, ["status", "model"])
    metrics = {"200": {"description": "Prometheus metrics.", "content": {"text/plain": {}}}}
    score = _call("Decide on payments.", _one_or_many("Decision"), _one_or_many("Payment"))
    label = _call(
        "Report frauds and failed payments, or correct reports.", count, _one_or_many("Label")
    )
    counts = _named("ListCounts")
    look_up = _call(
        "Whether values are listed.", _array(_named("ListLookup")), _named("ListValues")
    )
    return {
        "/v1/score": {"post": score},
        "/v1/labels": {"post": label},
        "/v1/decisions/{id}": {
            "get": _call("An earlier decision.", _named("Decision")) | _in_path("id")
        },
        "/v1/lists/{name}": {
            "get": _call("How many values a list has.", counts),
            "post": _call("Add and remove values.", counts, _named("ListEdit")),
            **_in_path("name"),
        },
        "/v1/lists/{name}/lookup": {"post": look_up, **_in_path("name")},
        "/healthz": {"get": _call("Whether the service is up.", health) | {"security": []}},
        "/metrics": {"get": {"responses": metrics}},
    }


def _object(properties: Json, required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _one_or_many(name: str) -> Json:
    return {"anyOf": [_named(name), _array(_named(name))]}


def _array(items: Json) -> Json:
    return {"type": "array", "items": items, "maxItems": MAX_BATCH}


def _in_path(name: str) -> Json:
    parameter = {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
    return {"parameters": [parameter]}


def _json(shape: Json) -> Json:
    return {"content": {"application/json": {"schema": shape}}}


def _call(summary: str, answer: Json, takes: Json | None = None) -> Json:
    responses = {"200": {"description": "Done.", **_json(answer)}}
    responses |= {
        status: {"description": text, **_json(_named("Error"))}
        for status, text in _REFUSALS.items()
    }
    body = {"requestBody": {"required": True, **_json(takes)}} if takes else {}
    return {"summary": summary, "responses": responses, **body}
