"""Holding decisions against labels, for the test payments in training and for `evaluate`."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fraudsieve.decisions.decisions import Decisions
from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.decisions.policy import Policy
from fraudsieve.evaluation.business import business_case
from fraudsieve.evaluation.card_precision import CardPrecision, card_precision_in
from fraudsieve.evaluation.examples import Examples
from fraudsieve.evaluation.first_frauds import FirstFrauds
from fraudsieve.evaluation.metrics import Metrics, measure
from fraudsieve.evaluation.outcomes import HeldOut, outcomes_in
from fraudsieve.evaluation.results import Importance, Performance
from fraudsieve.evaluation.segments import Segmentation, breakdowns
from fraudsieve.evaluation.sweep import sweep
from fraudsieve.features.table import FeatureTable
from fraudsieve.settings import Costs

_FEATURES_LISTED = 12
_LEAST_EXPLAINED = 50
_MOST_EXPLAINED = 1000


class Measurement(NamedTuple):
    """What is gathered once from labelled payments, and gives their figures at any threshold."""

    held_out: HeldOut
    timed: bool
    cards: CardPrecision | None
    importance: list[Importance]
    examples: Examples
    segmentation: Segmentation
    first_frauds: FirstFrauds

    @classmethod
    def of(cls, pipeline: Pipeline, table: FeatureTable, decisions: Decisions) -> "Measurement":
        log = table.log
        outcomes = log.apply(outcomes_in, table.rows)
        importance = _importance(pipeline, table, decisions)
        return cls(
            held_out=HeldOut(decisions.score, outcomes),
            timed=log.time is not None,
            cards=log.apply(partial(card_precision_in, decisions.score), table.rows),
            importance=importance,
            examples=Examples.of(pipeline, table, decisions, outcomes),
            segmentation=Segmentation.of(table, {item.feature: item.share for item in importance}),
            first_frauds=FirstFrauds.of(log, table.rows),
        )

    def as_sample(self, share: float) -> "Measurement":
        """Allow for the payments being this share of their days'. No week or month is whole."""
        if share == 1:
            return self
        score, outcomes = self.held_out
        return self._replace(
            held_out=HeldOut(score, outcomes.at_full_pace(share)),
            segmentation=self.segmentation._replace(start=None),
        )

    def decided_by(self, policy: Policy) -> Decisions:
        """Decide again on the kept scores, under any policy and no rules."""
        return policy.decide(self.held_out.score, self.held_out.outcomes.amount)

    def performance(self, decisions: Decisions, policy: Policy, costs: Costs) -> Performance:
        """Compute every figure, table and example of decisions that were made under this policy."""
        outcomes = self.held_out.outcomes
        metrics = measure(
            decisions, outcomes, review_cost=costs.review_cost, timed=self.timed, cards=self.cards
        )
        figures = self.first_frauds.beside(metrics, decisions, outcomes, costs.review_cost)
        return Performance(
            metrics=figures.headline,
            first_frauds=figures.first_frauds,
            all_payments=figures.all_payments,
            importance=self.importance,
            examples=self.examples.alerts(decisions),
            misses=self.examples.misses(decisions),
            business=business_case(decisions, outcomes, costs, self.segmentation.start),
            sweep=sweep(decisions, outcomes, policy),
            breakdowns=breakdowns(decisions, outcomes, self.segmentation),
        )


def decide_table(pipeline: Pipeline, table: FeatureTable) -> Decisions:
    """Decide on payments whose features are needed again afterwards."""
    return Decisions.concat(list(table.map(pipeline.decide_from_features)))


def metrics_alone(
    decisions: Decisions, table: FeatureTable, costs: Costs, share_of_period: float = 1
) -> Metrics:
    """Compute the headline figures, without the examples and tables of a report."""
    log = table.log
    outcomes = log.apply(outcomes_in, table.rows).at_full_pace(share_of_period)
    metrics = measure(
        decisions,
        outcomes,
        review_cost=costs.review_cost,
        timed=log.time is not None,
        cards=log.apply(partial(card_precision_in, decisions.score), table.rows),
    )
    if not log.schema.labels_follow_payer:
        return metrics
    first_frauds = FirstFrauds.of(log, table.rows)
    return first_frauds.beside(metrics, decisions, outcomes, costs.review_cost).headline


def _importance(pipeline: Pipeline, table: FeatureTable, decisions: Decisions) -> list[Importance]:
    """Work out each feature's share of what raised the highest scores."""
    count = np.clip(decisions.is_alert.sum(), _LEAST_EXPLAINED, _MOST_EXPLAINED)
    highest = np.sort(np.argsort(-decisions.score, kind="stable")[:count])
    contributions = pipeline.fitted.contributions(table.among(highest).take())
    raised = np.fmax(contributions, 0).sum(axis=0)
    features = pipeline.plan.features()
    return [
        Importance(
            features[column].name, features[column].title, float(raised[column] / raised.sum())
        )
        for column in np.argsort(-raised, kind="stable")[:_FEATURES_LISTED]
        if raised[column] > 0
    ]
