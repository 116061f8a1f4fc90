"""`evaluate`: a model on new payments, against their labels, its training and another model."""

import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.decisions.decisions import Decisions, recorded_actions
from fraudsieve.detector.judged_rows import JudgedRows, choose_rows, with_labels_complete
from fraudsieve.detector.trial import DecidedRows, Trial
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.backtest import Backtest
from fraudsieve.evaluation.backtesting import Backtester, undated_lists
from fraudsieve.evaluation.early import EarlyView
from fraudsieve.evaluation.early_view import arrival_for, early_view
from fraudsieve.evaluation.late_disputes import allowing_for_late_disputes, share_known
from fraudsieve.evaluation.model_comparison import FRAUDS_TO_COMPARE, compare_models
from fraudsieve.evaluation.performance import Measurement
from fraudsieve.evaluation.results import DriftReport, Part, Summary
from fraudsieve.messages import Message, Option
from fraudsieve.settings import Costs


def evaluate(
    trial: Trial,
    training: Summary,
    old: Trial | None,
    old_rules: Trial | None,
    costs: Costs,
    *,
    labels_complete: bool,
) -> Summary | DriftReport:
    """Measure the payments with mature labels, view the rest early, and look for drift in all.

    `old` has another model, and `old_rules` the same one with another rule file.
    """
    if labels_complete:
        trial = trial._replace(log=with_labels_complete(trial.log))
        old = old._replace(log=with_labels_complete(old.log)) if old else None
        if old_rules:
            old_rules = old_rules._replace(log=with_labels_complete(old_rules.log))
    log = trial.log
    unseen, notes = _unseen_rows(trial, old)
    rows = choose_rows(log, unseen, labels_complete=labels_complete)
    judged = rows.judged
    notes += rows.notes + _from_training_period(trial, judged)
    counted = judged[log.is_example[judged] & (log.weight[judged] > 0)]
    frauds = int(log.is_fraud[counted].sum())
    genuine = len(counted) - frauds
    has_both_classes = frauds > 0 and genuine > 0
    counts = f"There are {frauds:,} frauds and {genuine:,} genuine payments to judge"
    if blocks := len(judged) - len(counted):
        counts += f", beside {blocks:,} that were blocked"
    if not has_both_classes and (old or len(rows.checked) == 0):
        remedy = Message("Give later payments with their labels, or with ", Option("labels"), ".")
        raise InputError(Message.joined(" ", [f"{counts}, and figures need both.", *notes, remedy]))
    if old and frauds < FRAUDS_TO_COMPARE:
        raise InputError(
            f"{counts}, and a comparison needs {FRAUDS_TO_COMPARE} frauds. Give more days."
        )

    trial.check_history(rows.checked, with_labels=False)
    decided = trial.decide(rows.checked)
    drift, drift_notes = trial.check_drift(decided.table, decided.by_model)
    early = _early_view(trial, training, rows, decided.decisions)
    if decided.tried:
        notes += undated_lists(decided.tried.rule_set)
    if not has_both_classes:
        cause = counts if len(judged) else "No payment has a mature label yet"
        notes.append(Message(f"{cause}, so no figure is measured."))
        checked = summaries.part("checked", log, rows.checked)
        backtest = _backtest(trial, decided, old_rules, Backtester(None, costs))
        return DriftReport(drift, [checked], notes + drift_notes, early=early, backtest=backtest)

    trial.check_history(judged, with_labels=True)
    decided = decided.among(np.searchsorted(rows.checked, judged))
    decisions = decided.decisions if decided.tried else _as_served(trial, judged, decided.by_model)
    pipeline = trial.model.pipeline
    measurement = Measurement.of(pipeline, decided.table, decisions)
    outcomes = measurement.held_out.outcomes
    comparison = None
    if old:
        by_old, picks = _decided_by_other(trial, judged, old, with_labels=True)
        comparison = compare_models(decided.by_model, by_old.by_model.among(picks), outcomes)
    part, part_notes = _judged_part(trial, judged)
    performance = measurement.performance(decisions, pipeline.policy, costs)
    if not labels_complete:
        arrival, _ = arrival_for(log, training.layout.arrival)
        known = share_known(log, judged, arrival)
        performance, late_notes = allowing_for_late_disputes(performance, known)
        part_notes += late_notes
    return summaries.of_evaluation(
        training,
        part,
        performance,
        drift,
        comparison,
        early,
        _backtest(trial, decided, old_rules, Backtester(outcomes, costs)),
        notes + part_notes + drift_notes,
    )


def _unseen_rows(trial: Trial, old: Trial | None) -> tuple[Ints, list[Message]]:
    """Find the log's rows that are in the input and that no model was fitted on."""
    is_unseen = trial.is_unseen()
    if old:
        is_unseen &= old.is_unseen()
    rows = trial.log_rows(is_unseen)
    fitted = len(trial.log_rows()) - len(rows)
    if fitted == 0:
        return rows, []
    which = "rows with the same inputs as rows" if trial.log.time is None else "payments"
    who = "either model" if old else "the model"
    return rows, [Message(f"{fitted:,} {which} that {who} was fitted on are left out.")]


def _from_training_period(trial: Trial, rows: Ints) -> list[Message]:
    count = int(trial.record.fitted_rows.in_period(trial.log)[rows].sum())
    if count == 0 or trial.log.time is None:
        return []
    return [Message(f"{count:,} payments are from the training period, so not later data.")]


def _as_served(trial: Trial, rows: Ints, replayed: Decisions) -> Decisions:
    """Put back what this model really did. A replay knows labels that were posted late."""
    if trial.log.served is None:
        return replayed
    served = trial.log.served.take(rows)
    is_recorded = trial.has_served(rows) & ~np.isnan(served.score)
    score = np.where(is_recorded, served.score, replayed.score)
    action = np.where(is_recorded, recorded_actions(served), replayed.action)
    return trial.model.pipeline.policy.decide(score, trial.log.amount[rows])._replace(action=action)


def _judged_part(trial: Trial, rows: Ints) -> tuple[Part, list[Message]]:
    """Describe the judged rows, by a name that says whether this model served them."""
    log = trial.log
    if log.served is None or not log.served.is_live[rows].any():
        return summaries.part("evaluated", log, rows), []
    if trial.model.pipeline.rules:
        return summaries.part("replayed", log, rows), []
    if not trial.side_columns.served_by.count():
        return summaries.part("evaluated", log, rows), []
    by_others = int((~trial.has_served(rows)).sum())
    if by_others == 0:
        return summaries.part("served", log, rows), []
    note = (
        f"{by_others:,} of the {len(rows):,} judged payments were served by another model, or under"
        " other thresholds. The figures say what this one would have done."
    )
    return summaries.part("replayed", log, rows), [Message(note)]


def _early_view(
    trial: Trial, training: Summary, rows: JudgedRows, decisions: Decisions
) -> EarlyView | None:
    """View the young rows, given the decisions on all that were checked."""
    if trial.log.time is None or len(rows.young) == 0:
        return None
    input_rows = trial.input_rows(rows.young)
    return early_view(
        trial.log,
        rows.young,
        decisions.among(np.searchsorted(rows.checked, rows.young)),
        training.layout.arrival,
        [column.gather(input_rows) for column in trial.side_columns.bins],
    )


def _backtest(
    trial: Trial, decided: DecidedRows, old_rules: Trial | None, backtester: Backtester
) -> Backtest | None:
    if decided.tried is None:
        return None
    if old_rules is None:
        return backtester.run(decided.tried)
    with_labels = backtester.outcomes is not None
    by_old, picks = _decided_by_other(trial, decided.table.rows, old_rules, with_labels=with_labels)
    assert by_old.tried is not None
    return backtester.run(decided.tried, by_old.tried.among(picks))


def _decided_by_other(
    trial: Trial, rows: Ints, other: Trial, *, with_labels: bool
) -> tuple[DecidedRows, Ints]:
    """Decide on these rows in another trial, and give the picks that undo its log's order."""
    place_in_other = np.empty(len(trial.log), np.int64)
    place_in_other[trial.places] = other.places
    other_rows, picks = np.unique(place_in_other[rows], return_inverse=True)
    other.check_history(other_rows, with_labels=with_labels)
    return other.decide(other_rows), picks
