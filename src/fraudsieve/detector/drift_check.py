"""Holding new payments against those of training, which needs no labels."""

from collections.abc import Iterator

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Floats, Matrix
from fraudsieve.decisions.policy import ALLOW
from fraudsieve.detector.model import Model, Scored
from fraudsieve.durations import DAY
from fraudsieve.evaluation import drift
from fraudsieve.evaluation.drift import Drift, Shift
from fraudsieve.evaluation.histograms import BINS, SAMPLE, shares_in
from fraudsieve.evaluation.results import Importance
from fraudsieve.features.families import FAMILIES
from fraudsieve.features.history.batch import Source
from fraudsieve.io.times import show

_SCORE_EDGES = np.array([3, 10, 30])  # times the mean score: below that, no decision changes
_LEAST_IMPORTANCE = 0.02
_SAMPLE = 200_000
_GROSS = 5  # times the usual limit
_CYCLES = {"hour": DAY, "weekday": 7 * DAY}


def check_drift(
    model: Model, importance: list[Importance], source: Source, scored: Scored, informed: Flags
) -> tuple[Drift, list[str]]:
    """`informed` marks the scored rows whose history has its labels. Notes go with the result."""
    notes, plan, time = [], model.pipeline.plan, source.log.time
    span = 0 if time is None else int(time[scored.rows[-1]] - time[scored.rows[0]])
    is_brief = time is not None and min(span, model.test.days * DAY) < 0.9 * DAY
    picks = scored.features.spread(_SAMPLE)
    if time is not None and span > DAY:  # mornings differ from evenings, so take whole days
        picks = picks[time[scored.rows[picks]] >= time[scored.rows[-1]] - span // DAY * DAY]
    matrix, taken = scored.features.take(picks), set(model.pipeline.fitted.inputs.columns.tolist())
    shifts, features = list(_of_gaps(model, matrix, taken)), plan.features()
    amount = [i for i, row_feature in enumerate(plan.row_features) if row_feature.kind == "amount"]
    if is_brief:
        notes.append(
            "These payments, or the test payments of training, span less than a day. So only "
            "blanks, unseen categories and gross changes of the amount are looked for."
        )
        for shift in (s for i in amount for s in _of_values(model, i, "amount", matrix[:, i])):
            shifts.append(msgspec.structs.replace(shift, size=shift.size / _GROSS))
        return Drift.of(len(scored.rows), shifts), notes

    if informed.any():
        shifts += _of_scores(model, scored, informed)
    if not informed.all():
        notes.append(
            f"From {show(source.time[scored.rows[~informed][0]])} on, the history lacks labels. "
            "Scores, alerts and known frauds are compared only before that."
        )
    important = {item.feature for item in importance if item.share >= _LEAST_IMPORTANCE}
    for column, uses_labels in _steady_features(model, span):
        values = matrix[informed[picks] if uses_labels else slice(None), column]
        if (
            len(values)
            and column in taken
            and (column in amount or features[column].name in important)
        ):
            shifts += _of_values(model, column, features[column].title, values)
    return Drift.of(len(scored.rows), shifts), notes


def _of_scores(model: Model, scored: Scored, informed: Flags) -> Iterator[Shift]:
    test, score = model.test, scored.score[informed]
    rows, edges = (len(test.score), len(score)), test.score.mean() * _SCORE_EDGES
    size = drift.of_spread(shares_in(edges, test.score), shares_in(edges, score), rows)
    yield Shift("score", "the score", size, float(test.score.mean()), float(score.mean()))
    decisions = model.pipeline.policy.decide(test.score, test.amount), scored.decision[informed]
    before, after = (float(np.mean(decision != ALLOW)) for decision in decisions)
    yield Shift("alert rate", "the alert rate", drift.of_rate(before, after, rows), before, after)


def _steady_features(model: Model, span: int) -> Iterator[tuple[int, bool]]:
    """The columns that should look as they did, and whether each rests on labels.

    One day's weekdays do not look like a month's, and a window that the training log could not
    fill goes on filling.
    """
    plan = model.pipeline.plan
    for column, row_feature in enumerate(plan.row_features):
        if min(span, model.test.days * DAY) >= 4 * _CYCLES.get(row_feature.kind, 0):
            yield column, False
    trained = np.ptp(model.seen.period) - model.test.days * DAY / 2 if plan.groups else 0
    for group, columns in (pair for groups in plan.entities.values() for pair in groups):
        if group.look_back(model.schema.delay) <= trained:
            uses_labels = FAMILIES[group.family].label_steps > 0
            yield from ((column, uses_labels) for column in range(columns.start, columns.stop))


def _of_values(model: Model, column: int, title: str, values: Matrix) -> Iterator[Shift]:
    edges, before = model.histograms.edges[column], model.histograms.shares[column]
    size = drift.of_spread(before, shares_in(edges, values), _rows(model, values))
    filled = values[~np.isnan(values)]
    if column in model.pipeline.plan.rare_codes or before[-1] == 1:
        yield Shift("values", title, size, None, None)
    elif len(filled):
        yield Shift("values", title, size, float(edges[BINS // 2 - 1]), float(np.median(filled)))


def _of_gaps(model: Model, matrix: Matrix, taken: set[int]) -> Iterator[Shift]:
    """Blanks in each input and entity, and values that training did not know."""
    plan, (edges, shares, rare), rows = model.pipeline.plan, model.histograms, _rows(model, matrix)
    read = {
        i: row_feature.columns[0]
        for i, row_feature in enumerate(plan.row_features)
        if row_feature.is_column and i in taken
    }
    # An entity's first feature counts its payments, and is blank only where the entity is.
    read |= {groups[0][1].start: e[0] for e, groups in plan.entities.items() if len(e) == 1}
    for group, columns in (pair for groups in plan.entities.values() for pair in groups):
        if group.family == "travel":
            read[columns.start] = "/".join(model.schema.place or ())
    read |= {
        i: "/".join(row_feature.columns)
        for i, row_feature in enumerate(plan.row_features)
        if row_feature.kind == "distance"
    }
    for column, name in {name: (column, name) for column, name in read.items()}.values():
        before, after = float(shares[column, -1]), float(np.isnan(matrix[:, column]).mean())
        if before or after:
            yield Shift("blanks", name, drift.of_share(before, after, rows), before, after)
    for place, (column, code) in enumerate(plan.rare_codes.items()):
        at_most = shares[column, np.searchsorted(edges[column], code)]
        before = float(rare[place] if len(rare) else at_most)
        if column in taken and (after := float(np.mean(matrix[:, column] == code))) > before:
            yield Shift("unseen", read[column], drift.of_share(before, after, rows), before, after)


def _rows(model: Model, new: Matrix | Floats) -> tuple[int, int]:
    return min(len(model.test.score), SAMPLE), len(new)
