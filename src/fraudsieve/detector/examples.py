"""What a report shows of single payments and of categories, kept so that the threshold can move."""

import heapq
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Floats, Ints
from fraudsieve.decisions.policy import ALLOW, Policy
from fraudsieve.detector.model import Examples, Pipeline, Scored
from fraudsieve.durations import DAY
from fraudsieve.evaluation.held_out import HeldOut
from fraudsieve.evaluation.results import Alert, Importance
from fraudsieve.evaluation.sweep import Segment, segments
from fraudsieve.features.history.batch import Source
from fraudsieve.features.row_features import RowFeature
from fraudsieve.io.times import show

SHOWN = 8
_CANDIDATES = 60
_CATEGORIES = 3
_MOST_PERIODS = 30


def gather(
    source: Source, pipeline: Pipeline, scored: Scored, ranked: list[Importance]
) -> Examples:
    """Enough cases for the examples and the costliest misses at any threshold."""
    order, amount = np.argsort(-scored.score, kind="stable"), source.amount[scored.rows]
    fraud, alerts = source.log.label[scored.rows] == 1, order[scored.decision[order] != ALLOW]
    spread = order[np.geomspace(1, len(order), _CANDIDATES).astype(int) - 1]
    size = np.nan_to_num(np.abs(amount))
    costly = _ever_costliest(order[fraud[order]][::-1], size)
    by_loss = np.flatnonzero(fraud)[np.argsort((scored.score * size)[fraud], kind="stable")]
    chosen = np.unique([*spread, *_evenly(alerts), *costly, *_ever_costliest(by_loss, size)])
    time, reasons = source.log.time, pipeline.reasons(scored.features.take(chosen))
    cases = [
        Alert(
            day=None if time is None else show(time[scored.rows[i]]).rpartition(" ")[0],
            amount=None if np.isnan(amount[i]) else float(amount[i]),
            score=float(scored.score[i]),
            fraud=bool(fraud[i]),
            reasons=said,
        )
        for i, said in zip(chosen, reasons, strict=True)
    ]
    start = None if time is None else int(time[scored.rows[0]])
    return Examples(cases, start, *_categories(source, pipeline, scored, ranked))


def cases_at(examples: Examples, rows: HeldOut, policy: Policy) -> tuple[list[Alert], list[Alert]]:
    """Alerts from the surest to the most doubtful, and the costliest frauds that raised none."""
    cases = examples.cases
    score, size = np.array([[c.score, abs(c.amount or 0)] for c in cases]).reshape(-1, 2).T
    is_alert = policy.decide(score, size) != ALLOW
    known = np.flatnonzero(is_alert)
    wanted = _evenly(-np.sort(-rows.score[policy.decide(rows.score, rows.amount) != ALLOW]))
    nearest = [known[np.abs(score[known] - target).argmin()] for target in wanted if len(known)]
    missed = [i for i in np.argsort(-size, kind="stable") if cases[i].fraud and not is_alert[i]]
    misses = [msgspec.structs.replace(cases[i], reasons="") for i in missed if size[i]]
    return [cases[i] for i in dict.fromkeys(nearest)], misses[:SHOWN]


def breakdowns(examples: Examples, rows: HeldOut, policy: Policy) -> dict[str, list[Segment]]:
    """By week, or by day or hour in a short stretch, and by each main category."""
    alert, found = policy.decide(rows.score, rows.amount) != ALLOW, {}
    if span := rows.day.max():
        word, step = ("week", 7) if span >= 14 else ("day", 1) if span >= 2 else ("hour", 1 / 24)
        step *= span // (step * _MOST_PERIODS) + 1
        codes = (rows.day // step).astype(np.int64)
        starts = (
            show(round((examples.start or 0) + n * step * DAY)) for n in range(codes.max() + 1)
        )
        names = [moment if step < 1 else moment.rpartition(" ")[0] for moment in starts]
        found[word] = segments(names, codes, rows.fraud, alert)
    for (name, values), codes in zip(examples.categories.items(), examples.codes, strict=True):
        title = f"{name} (the column)" if name in found else name
        found[title] = segments(values, codes.astype(np.int64), rows.fraud, alert)
    return found


def _evenly(items: NDArray[Any]) -> NDArray[Any]:
    return items.take(np.linspace(0, len(items) - 1, min(SHOWN, len(items))).astype(int))


def _ever_costliest(frauds: Ints, size: Floats) -> list[int]:
    """Those among the costliest of all up to them, in this order."""
    largest, kept = [0.0] * SHOWN, []
    for row, cost in zip(frauds.tolist(), size[frauds].tolist(), strict=True):
        if cost > largest[0]:
            heapq.heapreplace(largest, cost)
            kept.append(row)
    return kept[-10 * _CANDIDATES :]


def _categories(
    source: Source, pipeline: Pipeline, scored: Scored, ranked: list[Importance]
) -> tuple[dict[str, list[str]], NDArray[np.int8]]:
    """The most important ones, each with its commonest values, and each row's place among those."""
    plan, share = pipeline.plan, {item.feature: item.share for item in ranked}
    columns = [
        c for c in plan.rare_codes if plan.row_features[c].columns not in source.schema.entities
    ]
    columns.sort(key=lambda column: -share.get(plan.row_features[column].columns[0], 0))
    wanted = [plan.row_features[column] for column in columns[:_CATEGORIES]]
    return source.at(partial(_commonest, wanted), scored.rows)


def _commonest(
    categories: list[RowFeature], source: Source, rows: Ints
) -> tuple[dict[str, list[str]], NDArray[np.int8]]:
    names, payments = {}, source.log[rows]
    codes = np.empty((len(categories), len(rows)), np.int8)
    for out, category in zip(codes, categories, strict=True):
        values = [*category.categories, "(blank)"]
        own = np.nan_to_num(category.compute(payments), nan=len(values) - 1).astype(np.int64)
        common = [c for c in np.argsort(-np.bincount(own), kind="stable") if values[c]][:SHOWN]
        places = np.full(len(values), len(common))
        places[common] = range(len(common))
        out[:] = places[own]
        names[category.columns[0]] = [*(str(values[c]) for c in common), "(all others)"]
    return names, codes
