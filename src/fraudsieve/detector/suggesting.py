"""`suggest`: mine rules from earlier payments, and backtest the written file on later ones."""

import logging
import math

import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.decisions.policy import Policy
from fraudsieve.decisions.rules.rule_file import parse_rule_file
from fraudsieve.detector.judged_rows import choose_rows, with_labels_complete
from fraudsieve.detector.mined_rules import RuleFeatures
from fraudsieve.detector.mining_rows import MiningSample, sample_to_mine, split_for_mining
from fraudsieve.detector.trial import Trial
from fraudsieve.durations import DAY
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.backtest import SuggestedRule
from fraudsieve.evaluation.backtesting import Backtester, TriedRules
from fraudsieve.evaluation.outcomes import Outcomes, outcomes_in
from fraudsieve.evaluation.results import Suggestion, Summary
from fraudsieve.messages import Message, Option
from fraudsieve.mining.conditions import BinnedExamples
from fraudsieve.mining.covering import mine_rules
from fraudsieve.payments.log import Log
from fraudsieve.report.suggestion import bare_file
from fraudsieve.settings import Costs, Mining

_BUDGET_FOR_MISSES = 0.25  # of the model's alerts

_FITTED = Message(
    "The model was fitted on the judged payments, so it is not set beside the rules. For that, "
    "give later payments too."
)

logger = logging.getLogger(__name__)


def suggest(
    trial: Trial,
    training: Summary,
    features: RuleFeatures,
    mining: Mining,
    costs: Costs,
    *,
    labels_complete: bool,
) -> Suggestion:
    """Mine rules, and measure them on payments that the mining never saw."""
    if labels_complete:
        trial = trial._replace(log=with_labels_complete(trial.log))
    log = trial.log
    is_fitted = np.zeros(len(log), np.bool_)
    is_fitted[trial.places[~trial.is_unseen()]] = True
    given = trial.log_rows()
    rows = choose_rows(
        log, _unseen(given, is_fitted) if mining.misses else given, labels_complete=labels_complete
    )
    split = split_for_mining(log, rows.judged, is_fitted, mining.seed)
    trial.check_history(rows.judged, with_labels=True)

    payments_a_day = _payments_a_day(log, split.earlier)
    alert_share = _alert_share(mining, training, payments_a_day)
    sample = sample_to_mine(log, split, training.layout.arrival, mining.seed)
    rules = _mine(trial, sample, features, mining, alert_share)

    # The figures come from the rules as they are written, by the evaluator that all rules use.
    model = trial.model.with_rules(parse_rule_file(bare_file(rules), "the suggestion"))
    tried = trial._replace(model=model).decide(split.later).tried
    assert tried is not None
    outcomes = log.apply(outcomes_in, split.later)
    backtester = Backtester(outcomes, costs)
    notes = rows.notes + split.notes
    if mining.misses:
        backtest = backtester.run(tried)
    elif is_fitted[split.later].any():
        backtest = backtester.run_alone(tried, beside_model=False)
        notes.append(_FITTED)
    else:
        backtest = backtester.run_alone(tried, beside_model=True)
    if mining.misses and (left_out := int(is_fitted[given].sum())):
        notes.append(Message(f"{left_out:,} payments that the model was fitted on are left out."))
    return Suggestion(
        rules=rules,
        backtest=backtest,
        parts=[
            summaries.part("mined", log, split.earlier),
            summaries.part("judged", log, split.later),
        ],
        days=None if log.time is None else outcomes.days,
        alerts_per_day=alert_share * payments_a_day if payments_a_day else None,
        misses=mining.misses,
        caught_by_threshold=_caught_by_threshold(tried, outcomes) if mining.misses else None,
        notes=notes,
    )


def _unseen(rows: Ints, is_fitted: Flags) -> Ints:
    if is_fitted[rows].all():
        raise InputError(
            Option("misses", True),
            " needs later payments: the model was fitted on these, and so misses too few of them.",
        )
    return rows[~is_fitted[rows]]


def _payments_a_day(log: Log, rows: Ints) -> float | None:
    """Measure the volume in the last third of these sorted rows, since a business grows."""
    if log.time is None or len(rows) == 0:
        return None
    time = log.time[rows[2 * len(rows) // 3 :]]
    steps = np.diff(np.unique(time))
    span = time[-1] - time[0] + np.median(steps) if len(steps) else DAY
    return float(len(time) / (span / DAY))


def _alert_share(mining: Mining, training: Summary, payments_a_day: float | None) -> float:
    """Turn the budget into a share of the payments."""
    if mining.alerts_per_day and payments_a_day:
        return min(mining.alerts_per_day / payments_a_day, 1)
    tested = training.overall
    of_model = (tested.alerts or tested.frauds) / tested.payments
    return of_model * _BUDGET_FOR_MISSES if mining.misses else of_model


def _mine(
    trial: Trial, sample: MiningSample, features: RuleFeatures, mining: Mining, alert_share: float
) -> list[SuggestedRule]:
    table, by_model, _ = trial.decide(sample.rows)
    picks = np.flatnonzero(~by_model.is_alert) if mining.misses else np.arange(len(sample.rows))
    if not 0 < sample.fraud[picks].sum() < len(picks):
        return []
    logger.info("Mining rules from %s frauds", f"{sample.fraud[picks].sum():,}")
    examples = BinnedExamples.of(
        features.matrix(table.take(), by_model.score, picks),
        sample.fraud[picks],
        sample.weight[picks],
        features.nameable_codes(),
    )
    del table
    mined = mine_rules(
        examples,
        budget=alert_share * sample.weight.sum(),
        max_rules=mining.max_rules,
        max_conditions=mining.max_conditions,
    )
    rules = [features.written(rule, f"suggested {place}") for place, rule in enumerate(mined, 1)]
    if mining.misses and (limit := _lowest_block(trial.model.pipeline.policy, by_model)):
        return [_below_score(rule, limit) for rule in rules]
    return rules


def _lowest_block(policy: Policy, by_model: Decisions) -> float | None:
    """Find the score from which the model may block, rounded down to two digits."""
    lowest = policy.block_threshold or float(
        by_model.score[by_model.is_blocked].min(initial=np.inf)
    )
    if not 0 < lowest <= 1:
        return None
    scale = 10 ** (1 - math.floor(math.log10(lowest)))
    return float(math.floor(lowest * scale) / scale)


def _below_score(rule: SuggestedRule, limit: float) -> SuggestedRule:
    """Keep a rule from turning the model's blocks into reviews."""
    when = f"{rule.when} and score < {np.format_float_positional(limit, trim='-')}"
    return SuggestedRule(rule.name, when, f"{rule.meaning}; the score is too low for a block")


def _caught_by_threshold(tried: TriedRules, outcomes: Outcomes) -> int:
    """Count the frauds among as many of the highest allowed scores as the rules add alerts."""
    allowed = np.flatnonzero(~tried.by_model.is_alert)
    added = outcomes.weight[allowed] @ tried.decisions.is_alert[allowed]
    by_score = allowed[np.argsort(-tried.by_model.score[allowed], kind="stable")]
    within_budget = by_score[np.cumsum(outcomes.weight[by_score]) <= added]
    return round(float(outcomes.frauds[within_budget].sum()))
