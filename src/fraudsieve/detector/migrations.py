"""Bringing a saved model of an earlier format up to the current one.

Each step takes a manifest and its arrays to the next format. A step holds its own copy of every
name and sentence that it needs, so that later changes to the package cannot change what it does.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fraudsieve.detector.manifest import Arrays, Json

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


def migrate(manifest: Json, arrays: Arrays, target: int) -> tuple[Json, Arrays]:
    """Take each step from the manifest's format to the target."""
    for version in range(manifest["fraudsieve_format"], target):
        manifest, arrays = _STEPS[version](manifest, arrays)
    return manifest, arrays


def schema_from_format_1(roles: Json) -> Json:
    """Convert a `Schema` as format 1 wrote it, in a model or in a service's state."""
    schema = dict(roles)
    schema["payer"] = schema.pop("holder")
    schema["left_out"] = _left_out_from_format_1(schema["left_out"])
    return schema


def _left_out_from_format_1(sentences: dict[str, str]) -> dict[str, str]:
    return {name: _LEFT_OUT_OF_FORMAT_1[sentence] for name, sentence in sentences.items()}


def _from_format_1(manifest: Json, arrays: Arrays) -> tuple[Json, Arrays]:
    """Rename what format 2 renamed, and add what it added, or what the first models lacked."""
    plan = manifest["plan"]
    summary = manifest["summary"]
    cases = manifest.get("cases", summary["examples"])
    groups = [
        group | {"family": _FAMILIES_OF_FORMAT_1[group["family"]]} for group in plan["blocks"]
    ]
    layout = summary["layout"] | {
        "left_out": _left_out_from_format_1(summary["layout"]["left_out"]),
        "notes": [[note] for note in summary["layout"]["notes"]],
    }
    notes = [[note] for note in summary["notes"]]
    policy = manifest["policy"] | {"typical_amount": _mean_fraud_amount(arrays)}
    manifest = manifest | {
        "schema": schema_from_format_1(manifest["roles"]),
        "plan": {"row_features": plan["own"], "groups": groups},
        "predictor": _PREDICTORS_OF_FORMAT_1[manifest["predictor"]],
        "policy": policy,
        "summary": summary | {"layout": layout, "notes": notes, "policy": policy},
        "cases": cases,
        "start": manifest.get("start"),
        "categories": manifest.get("categories", {}),
    }
    arrays = arrays | {
        "fitted_rows.fingerprints": arrays["seen.fingerprints"],
        "fitted_rows.period": arrays["seen.period"],
        "test.cases": _positions_of_cases(cases, arrays),
        "test.categories": arrays.get("evidence", np.empty((0, 0), np.int8)),
    }
    if len(arrays.get("histograms.rare", ())) == 0:
        arrays["histograms.rare"] = _rare_shares(plan["own"], arrays)
    return manifest, arrays


def _mean_fraud_amount(arrays: Arrays) -> float:
    amounts = arrays["validation.amount"][arrays["validation.fraud"]]
    return float(amounts[amounts > 0].mean()) if amounts.any() else 1.0


def _positions_of_cases(cases: list[Json], arrays: Arrays) -> NDArray[Any]:
    """Find each example among the test payments, by its score and then its amount."""
    scores = arrays["test.score"]
    suspects = np.flatnonzero(np.isin(scores, [case["score"] for case in cases]))
    positions = []
    for case in cases:
        alike = suspects[scores[suspects] == case["score"]]
        gaps = np.abs(arrays["test.amount"][alike] - abs(case["amount"] or 0))
        positions.append(alike[gaps.argmin()])
    return np.array(positions, np.int64)


def _rare_shares(row_features: list[Json], arrays: Arrays) -> NDArray[Any]:
    """Take for each category the share of the bin in which its rare values fall."""
    shares = []
    for column, feature in enumerate(row_features):
        if feature["kind"] == "category":
            rare_code = feature["categories"].index(None)
            rare_bin = np.searchsorted(arrays["histograms.edges"][column], rare_code)
            shares.append(arrays["histograms.shares"][column, rare_bin])
    return np.array(shares)


def _from_format_2(manifest: Json, arrays: Arrays) -> tuple[Json, Arrays]:
    """Add what format 3 records of held-out payments, as it stands where nothing is known."""
    added: Arrays = {"test.is_repeat": np.empty(0, np.bool_)}
    for part in ("validation", "test"):
        payments = len(arrays[f"{part}.score"])
        added[f"{part}.customer"] = np.full(payments, -1, np.int32)
        added[f"{part}.weight"] = np.ones(payments)
        added[f"{part}.block_score"] = np.full(payments, np.nan)
    summary = manifest["summary"] | {"sweep": None}
    return manifest | {"summary": summary}, arrays | added


_STEPS: dict[int, Callable[[Json, Arrays], tuple[Json, Arrays]]] = {
    1: _from_format_1,
    2: _from_format_2,
}
"""For each earlier format, the step to the one after it."""
