"""The service's OpenAPI document, from the columns of the model that is serving."""

from importlib.metadata import version
from typing import Any

from fraudsieve.decisions.decisions import ACTION_NAMES
from fraudsieve.payments.label_sources import POSTED_SOURCES
from fraudsieve.schema.values import MAX_TEXT
from fraudsieve.serve.refusals import MAX_BATCH
from fraudsieve.store.state_schema import StateSchema

Json = dict[str, Any]

_REFUSALS = {
    "400": "The body is not JSON.",
    "401": "The bearer token is missing or wrong.",
    "403": "The request came from a web page.",
    "404": "No such payment.",
    "409": "The id came before with other fields.",
    "413": "The body or the batch is too large.",
    "422": "A field is missing or cannot be read.",
    "429": "Too many payments are waiting.",
    "503": "The state cannot be written. Send the request again.",
}
_ID = {"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_TEXT}


def document(state_schema: StateSchema, *, has_token: bool) -> Json:
    """Describe the endpoints, and the payments that the serving model takes."""
    return {
        "openapi": "3.1.0",
        "info": {"title": "fraudsieve", "version": version("fraudsieve")},
        "paths": _paths(),
        "components": {
            "schemas": _shapes(state_schema),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}] if has_token else [],
    }


def _shapes(state_schema: StateSchema) -> Json:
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
    fields |= {name: cells[form.kind] for name, form in state_schema.stored.items()}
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
    flag = {"type": "boolean"}
    source = {"enum": [*POSTED_SOURCES], "default": "dispute"}
    label = _object(
        {"id": _ID, "fraud": flag, "failed": flag, "time": time, "source": source}, ["id"]
    )
    label["anyOf"] = [{"required": ["fraud"]}, {"required": ["failed"]}]
    return {
        "Payment": _object(fields, required),
        "Decision": _object(answer, [*answer]),
        "Label": label | {"additionalProperties": False},
        "Error": _object({"error": {"type": "string"}}, ["error"]),
    }


def _paths() -> Json:
    by_id = {
        "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}]
    }
    count = _object({"labels": {"type": "integer"}}, ["labels"])
    health = _object(
        {"status": {"type": "string"}, "model": {"type": "string"}}, ["status", "model"]
    )
    metrics = {"200": {"description": "Prometheus metrics.", "content": {"text/plain": {}}}}
    score = _call("Decide on payments.", _one_or_many("Decision"), "Payment")
    return {
        "/v1/score": {"post": score},
        "/v1/labels": {
            "post": _call("Report frauds and failed payments, or correct reports.", count, "Label")
        },
        "/v1/decisions/{id}": {"get": _call("An earlier decision.", _named("Decision")) | by_id},
        "/healthz": {"get": _call("Whether the service is up.", health) | {"security": []}},
        "/metrics": {"get": {"responses": metrics}},
    }


def _object(properties: Json, required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _one_or_many(name: str) -> Json:
    return {
        "anyOf": [_named(name), {"type": "array", "items": _named(name), "maxItems": MAX_BATCH}]
    }


def _json(shape: Json) -> Json:
    return {"content": {"application/json": {"schema": shape}}}


def _call(summary: str, answer: Json, takes: str | None = None) -> Json:
    responses = {"200": {"description": "Done.", **_json(answer)}}
    responses |= {
        status: {"description": text, **_json(_named("Error"))}
        for status, text in _REFUSALS.items()
    }
    body = {"requestBody": {"required": True, **_json(_one_or_many(takes))}} if takes else {}
    return {"summary": summary, "responses": responses, **body}
