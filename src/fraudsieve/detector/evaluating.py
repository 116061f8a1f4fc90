"""`evaluate`: a model on new payments, against their labels, its training and another model."""

import logging
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.detector.drift_check import check_drift
from fraudsieve.detector.measuring import held_out, judge
from fraudsieve.detector.model import Model, Scored
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.ranking import Levels, paired_gain
from fraudsieve.evaluation.results import DriftReport, ModelComparison, Summary
from fraudsieve.features.history.batch import Source
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.read import Data, read_tables
from fraudsieve.payments.maturity import complete_rows

_LEAST_FRAUDS = 10
TOLERATED_LOSS = 0.02
"""Of average precision: a new model that is surely within this of the old one is promoted."""

logger = logging.getLogger(__name__)


class Trial(NamedTuple):
    """A model's reading of the payments."""

    model: Model
    source: Source
    places: Ints
    """For each row of the input, its place in the log."""
    cold_start: bool

    @classmethod
    def of(
        cls,
        model: Model,
        data: Data,
        history: Data | None,
        labels: Data | None,
        cold: bool,
    ) -> "Trial":
        return cls(
            model, *model.read(read_tables(data, like=model.schema.names), history, labels), cold
        )

    def unseen(self) -> Flags:
        """For each row of the input."""
        return ~self.model.was_fitted_on(self.source.log[self.places])

    def score(self, rows: Ints, *, with_labels: bool) -> Scored:
        if not self.cold_start:
            self.model.check_history(self.source.log, np.sort(rows), with_labels=with_labels)
        pipeline = self.model.pipeline
        logger.info("Scoring %s payments", f"{len(rows):,}")
        return pipeline.score(*FeatureTable.together(pipeline.plan, self.source, [rows]))


def evaluate(
    trial: Trial, trained: Summary, old: Trial | None, labels_complete: bool
) -> Summary | DriftReport:
    """Without labels to judge by, there is still the drift to report."""
    model, source, log = trial.model, trial.source, trial.source.log
    is_fresh = trial.unseen() & (old.unseen() if old else True)
    fresh, notes = np.unique(trial.places[is_fresh]), []
    if fitted := len(np.unique(trial.places)) - len(fresh):
        who = "either model" if old else "the model"
        which = (
            "payments that" if log.time is not None else "rows with the same inputs as rows that"
        )
        notes.append(f"{fitted:,} {which} {who} was fitted on are left out.")
    judged, more = _rows_to_judge(model, source, fresh, labels_complete)
    frauds = int((log.label[judged] == 1).sum())
    has_both = 0 < frauds < len(judged)
    found = f"There are {frauds:,} frauds and {len(judged) - frauds:,} genuine payments to judge"
    if not has_both and (old or not len(fresh)):
        remedy = "Give later payments with their labels, or with --labels."
        raise InputError(" ".join([f"{found}, and figures need both.", *notes, *more, remedy]))

    scored = trial.score(fresh, with_labels=False)
    informed = model.has_labels_for(log, fresh)
    drift, caveats = check_drift(model, trained.importance, source, scored, informed)
    if not has_both:
        notes.append(f"{found}, so only drift is reported.")
        return summaries.drift_report(log, fresh, drift, more + notes + caveats)
    if not trial.cold_start:
        model.check_history(log, judged, with_labels=True)
    scored = scored.among(judged)
    verdict = judge(source, model.pipeline, scored)[0]
    if old and frauds < _LEAST_FRAUDS:
        raise InputError(f"{found}, and --against needs {_LEAST_FRAUDS} frauds. Give more days.")
    comparison = _compare_models(trial, scored, old) if old else None
    return summaries.evaluation(
        trained, log, judged, verdict, drift, comparison, notes + more + caveats
    )


def _rows_to_judge(
    model: Model, source: Source, rows: Ints, labels_complete: bool
) -> tuple[Ints, list[str]]:
    """The rows with settled labels, and notes on the rest."""
    log, notes = source.log, []
    if blank := int((log.label[rows] < 0).sum()):
        notes.append(f"{blank:,} payments without a label are left out.")
    # The history is what shows whether the fraud rate of the last days has fallen.
    settled, tail = complete_rows(log, np.arange(rows.max(initial=-1) + 1))
    if labels_complete:
        settled, tail = np.flatnonzero(log.label >= 0), []
    tail = [f"{note} If their labels are final, pass --labels-complete." for note in tail]
    judged, notes = np.intersect1d(rows, settled, assume_unique=True), notes + tail
    if log.time is not None and (early := int(model.seen.in_period(log[judged]).sum())):
        notes.append(f"{early:,} payments are from the training period, so not later data.")
    return judged, notes


def _compare_models(trial: Trial, scored: Scored, old: Trial) -> ModelComparison:
    in_old = np.empty(len(trial.source.log), np.int64)
    in_old[trial.places] = old.places
    theirs, picks = np.unique(in_old[scored.rows], return_inverse=True)
    score = old.score(theirs, with_labels=True).score[picks]
    rows = held_out(trial.source, scored.rows, scored.score)
    new, before = (Levels(own, rows.fraud).average_precision() for own in (rows.score, score))
    low, high = paired_gain(rows.score, score, rows.fraud, rows.cluster)
    is_as_good = new >= before or (low >= -TOLERATED_LOSS and high >= 0)
    return ModelComparison(new, before, (low, high), promote=is_as_good)
