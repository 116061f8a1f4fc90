"""Holding new payments against the test payments of training, which needs no labels."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Ints, Matrix
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.durations import DAY
from fraudsieve.evaluation import drift
from fraudsieve.evaluation.drift import Drift, SampleSizes, Shift
from fraudsieve.evaluation.histograms import BINS, SAMPLE, Histograms, shares_in
from fraudsieve.evaluation.performance import Measurement
from fraudsieve.features.families import FAMILIES
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.times import show
from fraudsieve.messages import Message
from fraudsieve.schema.schema import Schema

_SCORE_EDGES = np.array([3, 10, 30])  # times the mean score: below that, no decision changes
_LEAST_IMPORTANCE = 0.02
_MOST_PAYMENTS = 5 * SAMPLE  # with more, the error would still be that of training's sample
_GROSS = 5  # times the usual limit
_CYCLES = {"hour": DAY, "weekday": 7 * DAY}
_CYCLES_NEEDED = 4

_BRIEF = Message(
    "These payments, or the test payments of training, span less than a day. So only blanks, "
    "unseen categories and gross changes of the amount are looked for."
)


@dataclass(frozen=True)
class DriftCheck:
    """What new payments are held against."""

    pipeline: Pipeline
    schema: Schema
    test: Measurement
    histograms: Histograms
    training_span: int

    def run(
        self, table: FeatureTable, decisions: Decisions, has_labels: Flags
    ) -> tuple[Drift, list[Message]]:
        """Measure every shift. `has_labels` marks the payments whose history has its labels."""
        time = None if table.log.time is None else table.log.time[table.rows]
        span = 0 if time is None else int(time[-1] - time[0])
        picks = _whole_days(table.spread(_MOST_PAYMENTS), time)
        matrix = table.among(picks).take()
        shifts = self._blank_shifts(matrix) + self._unseen_shifts(matrix)
        if time is not None and min(span, self._test_span) < 0.9 * DAY:
            return Drift.of(len(table.rows), shifts + self._gross_amount_shifts(matrix)), [_BRIEF]

        if has_labels.any():
            shifts += self._decision_shifts(decisions.among(np.flatnonzero(has_labels)))
        for column, uses_labels in self._steady_columns(span).items():
            values = matrix[has_labels[picks], column] if uses_labels else matrix[:, column]
            if len(values) and column in self._watched_columns:
                shifts += self._value_shifts(column, values)
        notes = []
        if time is not None and not has_labels.all():
            note = (
                f"From {show(time[~has_labels][0])} on, the history lacks labels. "
                "Scores, alerts and known frauds are compared only before that."
            )
            notes.append(Message(note))
        return Drift.of(len(table.rows), shifts), notes

    @cached_property
    def _test_span(self) -> float:
        return self.test.held_out.outcomes.days * DAY

    @cached_property
    def _used_columns(self) -> set[int]:
        return set(self.pipeline.fitted.inputs.columns.tolist())

    @cached_property
    def _amount_columns(self) -> list[int]:
        row_features = self.pipeline.plan.row_features
        return [column for column, feature in enumerate(row_features) if feature.kind == "amount"]

    @cached_property
    def _watched_columns(self) -> set[int]:
        """The amount and the important features, as far as the model uses them."""
        names = {item.feature for item in self.test.importance if item.share >= _LEAST_IMPORTANCE}
        important = {
            column for column, name in enumerate(self.pipeline.plan.names) if name in names
        }
        return important.union(self._amount_columns) & self._used_columns

    def _steady_columns(self, span: int) -> dict[int, bool]:
        """Find the columns that should look as they did, and whether each rests on labels.

        One day's weekdays do not look like a month's, and a window that the training log could not
        fill goes on filling.
        """
        plan = self.pipeline.plan
        steady = {}
        for column, feature in enumerate(plan.row_features):
            if min(span, self._test_span) >= _CYCLES_NEEDED * _CYCLES.get(feature.kind, 0):
                steady[column] = False
        history_of_test = self.training_span - self._test_span / 2
        for group, columns in plan.placed_groups:
            if group.look_back(self.schema.delay) <= history_of_test:
                uses_labels = FAMILIES[group.family].label_steps > 0
                steady |= dict.fromkeys(range(columns.start, columns.stop), uses_labels)
        return steady

    def _decision_shifts(self, now: Decisions) -> list[Shift]:
        then = self.test.decided_by(self.pipeline.policy)
        then = then.among(self.test.held_out.outcomes.rows_by_weight())
        sizes = SampleSizes(len(then.score), len(now.score))
        edges = then.score.mean() * _SCORE_EDGES
        spread = drift.of_spread(shares_in(edges, then.score), shares_in(edges, now.score), sizes)
        rate_then = float(then.is_alert.mean())
        rate_now = float(now.is_alert.mean())
        rate = drift.of_rate(rate_then, rate_now, sizes)
        return [
            Shift("score", "the score", spread, float(then.score.mean()), float(now.score.mean())),
            Shift("alert rate", "the alert rate", rate, rate_then, rate_now),
        ]

    def _value_shifts(self, column: int, values: Matrix) -> list[Shift]:
        plan = self.pipeline.plan
        title = plan.features()[column].title
        edges = self.histograms.edges[column]
        shares = self.histograms.shares[column]
        size = drift.of_spread(shares, shares_in(edges, values), self._sizes(values))
        if column in plan.rare_codes or self.histograms.blank_share(column) == 1:
            return [Shift("values", title, size, None, None)]
        filled = values[~np.isnan(values)]
        if len(filled) == 0:
            return []
        return [Shift("values", title, size, float(edges[BINS // 2 - 1]), float(np.median(filled)))]

    def _gross_amount_shifts(self, matrix: Matrix) -> list[Shift]:
        return [
            msgspec.structs.replace(shift, size=shift.size / _GROSS)
            for column in self._amount_columns
            for shift in self._value_shifts(column, matrix[:, column])
        ]

    def _blank_shifts(self, matrix: Matrix) -> list[Shift]:
        shifts = []
        for name, column in self._columns_that_show_blanks().items():
            before = self.histograms.blank_share(column)
            after = float(np.isnan(matrix[:, column]).mean())
            if before or after:
                size = drift.of_share(before, after, self._sizes(matrix))
                shifts.append(Shift("blanks", name, size, before, after))
        return shifts

    def _columns_that_show_blanks(self) -> dict[str, int]:
        """Find for each input and entity a feature that is blank just where it is."""
        plan = self.pipeline.plan
        columns = {}
        for column, feature in enumerate(plan.row_features):
            if feature.mirrors_blanks and column in self._used_columns:
                columns[feature.columns[0]] = column
            elif feature.kind == "distance":
                columns["/".join(feature.columns)] = column
        for group, placed in plan.placed_groups:
            # A family's first feature: the entity's count of payments, or the distance from home.
            if group.family == "velocity" and len(group.entity) == 1:
                columns[group.entity[0]] = placed.start
            elif group.family == "travel":
                columns["/".join(self.schema.place or ())] = placed.start
        return columns

    def _unseen_shifts(self, matrix: Matrix) -> list[Shift]:
        plan = self.pipeline.plan
        shifts = []
        for before, (column, code) in zip(
            self.histograms.rare, plan.rare_codes.items(), strict=True
        ):
            after = float(np.mean(matrix[:, column] == code))
            if column in self._used_columns and after > before:
                size = drift.of_share(before, after, self._sizes(matrix))
                shifts.append(Shift("unseen", plan.names[column], size, float(before), after))
        return shifts

    def _sizes(self, new: Matrix) -> SampleSizes:
        return SampleSizes(min(len(self.test.held_out.score), SAMPLE), len(new))


def _whole_days(picks: Ints, time: Ints | None) -> Ints:
    """Drop the picks from before the last whole days, since mornings differ from evenings."""
    if time is None or time[-1] - time[0] <= DAY:
        return picks
    days = (time[-1] - time[0]) // DAY
    return picks.compress(time[picks] >= time[-1] - days * DAY)
