"""Bringing a saved model of an earlier format up to the current one.

Each step takes a manifest, as decoded JSON, to the next format. A step holds its own copy of every
name and sentence that it needs, so that later changes to the package cannot change what it does.
"""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

_FAMILIES_OF_FORMAT_1 = {
    "velocity": "velocity",
    "hours": "time_of_day",
    "travel": "travel",
    "sharing": "other_payers",
    "habit": "usual_amount",
    "risk": "known_fraud",
    "blame": "compromise_risk",
}
_PREDICTORS_OF_FORMAT_1 = {
    "Trees": "boosted_trees",
    "Forest": "forest",
    "Linear": "linear",
    "Neighbours": "neighbours",
    "Rule": "recall_rule",
    "Network": "network",
}
_LEFT_OUT_OF_FORMAT_1 = {
    "passed to --ignore": "ignored",
    "an identifier: its history can count, its value would be memorised": "identifier",
    "a coordinate: distances count, the place would be memorised": "coordinate",
    "sex or another protected trait": "protected_trait",
    "a secret": "secret",
    "a name or street address": "name_or_address",
    "a row index": "row_index",
    "different in every row, like an id": "unique",
    "the same in every row": "constant",
    "absolute time, which does not come again": "absolute_time",
    "a date, with no payment time to measure its age from": "date_without_time",
    "a date after the payment, so not known when it is decided": "later_date",
    "the payment's own time, not its label's": "payment_time",
    "a copy of the label": "label_copy",
    "filled in only for frauds": "filled_for_frauds",
    "blank only for frauds": "blank_for_frauds",
    "the service's own output": "service_output",
    "not in both the log and the service's export": "not_in_export",
}


def schema_from_format_1(roles: Json) -> Json:
    """Convert a `Schema` as format 1 wrote it, in a model or in a service's state."""
    schema = dict(roles)
    schema["payer"] = schema.pop("holder")
    schema["left_out"] = _left_out_from_format_1(schema["left_out"])
    return schema


def _left_out_from_format_1(sentences: dict[str, str]) -> dict[str, str]:
    return {name: _LEFT_OUT_OF_FORMAT_1[sentence] for name, sentence in sentences.items()}


def _from_format_1(manifest: Json) -> Json:
    plan = manifest["plan"]
    summary = manifest["summary"]
    layout = summary["layout"]
    layout = layout | {"left_out": _left_out_from_format_1(layout["left_out"])}
    groups = [
        group | {"family": _FAMILIES_OF_FORMAT_1[group["family"]]} for group in plan["blocks"]
    ]
    return manifest | {
        "schema": schema_from_format_1(manifest["roles"]),
        "plan": {"row_features": plan["own"], "groups": groups},
        "predictor": _PREDICTORS_OF_FORMAT_1[manifest["predictor"]],
        "summary": summary | {"layout": layout},
    }


STEPS: dict[int, Callable[[Json], Json]] = {1: _from_format_1}
"""For each earlier format, the step to the one after it."""
