"""Holding scores against labels, for the test rows in training and for `evaluate`."""

from functools import partial

import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.decisions.policy import ALLOW, Policy
from fraudsieve.detector.examples import breakdowns, cases_at, gather
from fraudsieve.detector.model import Examples, Pipeline, Scored
from fraudsieve.durations import DAY
from fraudsieve.evaluation.held_out import HeldOut, hold_out
from fraudsieve.evaluation.metrics import CardPrecision, Metrics, measure, measure_cards
from fraudsieve.evaluation.results import Importance, Performance, Summary
from fraudsieve.evaluation.sweep import sweep
from fraudsieve.features.history.batch import Source

_IMPORTANT = 12
_EXPLAINED = 1000


def held_out(source: Source, rows: Ints, score: Floats) -> HeldOut:
    return source.at(partial(_held_out, score), rows)


def figures(source: Source, rows: Ints, held: HeldOut, policy: Policy) -> Metrics:
    timed = source.log.time is not None
    cards = source.at(partial(_cards, held), rows) if timed and source.schema.payer else None
    return measure(held, policy, timed=timed, cards=cards)


def judge(
    source: Source, pipeline: Pipeline, scored: Scored
) -> tuple[Performance, HeldOut, Examples]:
    """The verdict, and what it takes to give another at another threshold."""
    held, importance = held_out(source, scored.rows, scored.score), _importance(pipeline, scored)
    metrics = figures(source, scored.rows, held, pipeline.policy)
    examples = gather(source, pipeline, scored, importance)
    return _verdict(metrics, importance, held, examples, pipeline.policy), held, examples


def judge_again(earlier: Summary, held: HeldOut, examples: Examples, policy: Policy) -> Performance:
    timed, cards = earlier.metrics.alerts_per_day is not None, earlier.metrics.card_precision
    metrics = measure(held, policy, timed=timed, cards=cards)
    return _verdict(metrics, earlier.importance, held, examples, policy)


def _held_out(score: Floats, source: Source, rows: Ints) -> HeldOut:
    own = Source(source.log[rows], source.schema)
    entities = (own.codes(entity) for entity in own.schema.entities)
    return hold_out(score, own.log.label == 1, own.amount, own.log.time, entities)


def _cards(held: HeldOut, source: Source, rows: Ints) -> CardPrecision:
    return measure_cards(held, source.time[rows] // DAY, source.payers[rows])


def _verdict(
    metrics: Metrics,
    importance: list[Importance],
    held: HeldOut,
    examples: Examples,
    policy: Policy,
) -> Performance:
    alerts, misses = cases_at(examples, held, policy)
    parts = breakdowns(examples, held, policy)
    return Performance(metrics, importance, alerts, misses, sweep(held, policy), parts)


def _importance(pipeline: Pipeline, scored: Scored) -> list[Importance]:
    """Each feature's share of what raised the highest scores."""
    count = np.clip((scored.decision != ALLOW).sum(), 50, _EXPLAINED)
    highest = np.argsort(-scored.score, kind="stable")[:count]
    raised = np.fmax(pipeline.fitted.contributions(scored.features.take(np.sort(highest))), 0).sum(
        axis=0
    )
    features = pipeline.plan.features()
    return [
        Importance(features[i].name, features[i].title, float(raised[i] / raised.sum()))
        for i in np.argsort(-raised, kind="stable")[:_IMPORTANT]
        if raised[i] > 0
    ]
