"""Holding scores against labels, for the test rows in training and for `evaluate`."""

from functools import partial

import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.decisions.policy import ALLOW, Policy
from fraudsieve.detector.examples import breakdowns, cases_at, gather
from fraudsieve.detector.model import Evidence, Scored, Scorer
from fraudsieve.durations import DAY
from fraudsieve.evaluation.held_out import HeldOut, hold_out
from fraudsieve.evaluation.metrics import CardPrecision, Metrics, measure, measure_cards
from fraudsieve.evaluation.sweep import sweep
from fraudsieve.features.history.batch import Source
from fraudsieve.report.summary import Importance, Summary, Verdict

_IMPORTANT = 12
_EXPLAINED = 1000


def held_out(source: Source, rows: Ints, score: Floats) -> HeldOut:
    return source.at(partial(_held_out, score), rows)


def figures(source: Source, rows: Ints, held: HeldOut, policy: Policy) -> Metrics:
    timed = source.log.time is not None
    cards = source.at(partial(_cards, held), rows) if timed and source.roles.holder else None
    return measure(held, policy, timed=timed, cards=cards)


def judge(source: Source, scorer: Scorer, scored: Scored) -> tuple[Verdict, HeldOut, Evidence]:
    """The verdict, and what it takes to give another at another threshold."""
    held, importance = held_out(source, scored.rows, scored.score), _importance(scorer, scored)
    metrics = figures(source, scored.rows, held, scorer.policy)
    evidence = gather(source, scorer, scored, importance)
    return _verdict(metrics, importance, held, evidence, scorer.policy), held, evidence


def judge_again(earlier: Summary, held: HeldOut, evidence: Evidence, policy: Policy) -> Verdict:
    timed, cards = earlier.metrics.alerts_per_day is not None, earlier.metrics.card_precision
    metrics = measure(held, policy, timed=timed, cards=cards)
    return _verdict(metrics, earlier.importance, held, evidence, policy)


def _held_out(score: Floats, source: Source, rows: Ints) -> HeldOut:
    own = Source(source.log[rows], source.roles)
    entities = (own.codes(entity) for entity in own.roles.entities)
    return hold_out(score, own.log.label == 1, own.amount, own.log.time, entities)


def _cards(held: HeldOut, source: Source, rows: Ints) -> CardPrecision:
    return measure_cards(held, source.time[rows] // DAY, source.payers[rows])


def _verdict(
    metrics: Metrics,
    importance: list[Importance],
    held: HeldOut,
    evidence: Evidence,
    policy: Policy,
) -> Verdict:
    examples, misses = cases_at(evidence, held, policy)
    parts = breakdowns(evidence, held, policy)
    return Verdict(metrics, importance, examples, misses, sweep(held, policy), parts)


def _importance(scorer: Scorer, scored: Scored) -> list[Importance]:
    """Each feature's share of what raised the highest scores."""
    count = np.clip((scored.decision != ALLOW).sum(), 50, _EXPLAINED)
    highest = np.argsort(-scored.score, kind="stable")[:count]
    raised = np.fmax(scorer.fitted.contributions(scored.features.take(np.sort(highest))), 0).sum(
        axis=0
    )
    features = scorer.plan.features()
    return [
        Importance(features[i].name, features[i].title, float(raised[i] / raised.sum()))
        for i in np.argsort(-raised, kind="stable")[:_IMPORTANT]
        if raised[i] > 0
    ]
