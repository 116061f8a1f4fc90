"""Working out a `Backtest` from the rules that are true of each payment."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Ints
from fraudsieve.decisions.decisions import ACTION_NAMES, NO_RULE, Action, Decisions
from fraudsieve.decisions.rules.rule_set import RuleSet, first_match
from fraudsieve.evaluation.backtest import (
    Backtest,
    ChangedDecisions,
    Flaw,
    PaymentCount,
    PolicyFigures,
    RuleComparison,
    RuleFigures,
)
from fraudsieve.evaluation.business import business_case
from fraudsieve.evaluation.outcomes import Outcomes
from fraudsieve.messages import Message
from fraudsieve.settings import Costs


@dataclass(frozen=True)
class TriedRules:
    """A rule file's matches among some payments, beside the model's own decisions."""

    rule_set: RuleSet
    by_model: Decisions
    matches: Flags
    """A row for each rule, and a column for each payment."""

    @cached_property
    def rule(self) -> NDArray[np.int16]:
        """The rule that decides each payment, or NO_RULE."""
        return first_match(self.matches)

    @cached_property
    def decisions(self) -> Decisions:
        return self.rule_set.apply(self.by_model, self.rule)

    def among(self, picks: Ints) -> "TriedRules":
        """Keep the payments at these positions."""
        matches = self.matches.take(picks, axis=1)
        return TriedRules(self.rule_set, self.by_model.among(picks), matches)

    def without(self, number: int) -> "TriedRules":
        """Delete one rule. The others keep their numbers."""
        matches = self.matches.copy()
        matches[number] = False
        return TriedRules(self.rule_set, self.by_model, matches)

    def without_model(self) -> "TriedRules":
        """Allow every payment that no rule decides."""
        allowed = self.by_model._replace(action=np.zeros_like(self.by_model.action))
        return TriedRules(self.rule_set, allowed, self.matches)

    def rule_name(self, number: int) -> str | None:
        return None if number == NO_RULE else self.rule_set.rules[number].name


def undated_lists(rule_set: RuleSet) -> list[Message]:
    """Write a note on each list that a backtest may apply before its entries were known."""
    notes = []
    for name, value_list in rule_set.lists.items():
        if value_list.undated_count:
            share = f"{value_list.undated_count:,} of {value_list.entry_count:,}"
            note = (
                f"In the list {name}, entries without a start ({share})"
                " count for all time. If they were added with hindsight, the backtest is too good."
            )
            notes.append(Message(note))
    return notes


@dataclass(frozen=True)
class Backtester:
    """What decisions are held against: the payments' outcomes, if they are known, and the costs."""

    outcomes: Outcomes | None
    costs: Costs

    def run(self, tried: TriedRules, old: TriedRules | None = None) -> Backtest:
        """Measure each rule and the whole file, and compare it with an older one."""
        rule_set = tried.rule_set
        return Backtest(
            file=rule_set.file.name,
            version=rule_set.version,
            currency=rule_set.plan.currency,
            total=self._count(np.arange(len(tried.rule))),
            rules=[self._rule_figures(tried, number) for number in range(len(rule_set.rules))],
            model_alone=self._policy_figures(tried.by_model),
            rules_alone=self._policy_figures(tried.without_model().decisions),
            together=self._policy_figures(tried.decisions),
            against=self._comparison(tried, old) if old else None,
        )

    def run_alone(self, tried: TriedRules, *, beside_model: bool) -> Backtest:
        """Measure rules that are to stand in for the model, and perhaps the model by itself."""
        return msgspec.structs.replace(
            self.run(tried.without_model()),
            model_alone=self._policy_figures(tried.by_model) if beside_model else None,
            together=None,
        )

    def _rule_figures(self, tried: TriedRules, number: int) -> RuleFigures:
        rule = tried.rule_set.rules[number]
        matched = np.flatnonzero(tried.matches[number])
        deciders = tried.rule[matched]
        decided = matched[deciders == number]
        with_rule = tried.among(decided)
        now = with_rule.decisions
        otherwise = with_rule.without(number).decisions
        above, counts = np.unique(deciders[deciders != number], return_counts=True)
        return RuleFigures(
            name=rule.name,
            action=ACTION_NAMES[rule.action],
            matched=self._count(matched),
            decided=self._count(decided),
            added=self._count(decided[now.is_alert & ~with_rule.by_model.is_alert]),
            let_in=self._count(decided[~now.is_alert & otherwise.is_alert]),
            unblocked=self._count(decided[(now.action == Action.REVIEW) & otherwise.is_blocked]),
            net=self._net_gain(decided, now, otherwise),
            flaw=self._flaw(matched, decided, rule.action, otherwise),
            shadowed_by=[
                tried.rule_set.rules[other].name
                for other in above[np.argsort(-counts, kind="stable")]
            ],
        )

    def _flaw(
        self, matched: Ints, decided: Ints, action: Action, otherwise: Decisions
    ) -> Flaw | None:
        if len(matched) == 0:
            return Flaw.NEVER_FIRES
        if len(decided) == 0:
            return Flaw.SHADOWED
        is_stricter = otherwise.action < action
        is_more_lenient = otherwise.action > action
        if not (is_stricter | is_more_lenient).any():
            return Flaw.CHANGES_NOTHING
        stricter = self._count(decided[is_stricter])
        more_lenient = self._count(decided[is_more_lenient])
        harmed = (stricter.genuine or 0) + (more_lenient.frauds or 0)
        return Flaw.ONLY_HARMS if 0 < harmed == stricter.payments + more_lenient.payments else None

    def _net_gain(self, picks: Ints, now: Decisions, otherwise: Decisions) -> float | None:
        if self.outcomes is None:
            return None
        outcomes = self.outcomes.among(picks)
        net = business_case(now, outcomes, self.costs).total.net
        return net - business_case(otherwise, outcomes, self.costs).total.net

    def _policy_figures(self, decisions: Decisions) -> PolicyFigures:
        business = None
        if self.outcomes is not None:
            business = business_case(decisions, self.outcomes, self.costs)
        return PolicyFigures(
            alerts=self._count(np.flatnonzero(decisions.is_alert)),
            blocks=self._count(np.flatnonzero(decisions.is_blocked)),
            business=business,
        )

    def _comparison(self, new: TriedRules, old: TriedRules) -> RuleComparison:
        changed = np.flatnonzero(new.decisions.action != old.decisions.action)
        causes = np.column_stack([old.decisions.action, old.rule, new.decisions.action, new.rule])
        kinds, kind_of = np.unique(causes[changed], axis=0, return_inverse=True)
        changes = [
            ChangedDecisions(
                old_action=ACTION_NAMES[old_action],
                old_rule=old.rule_name(old_rule),
                action=ACTION_NAMES[action],
                rule=new.rule_name(rule),
                count=self._count(changed[kind_of.ravel() == kind]),
            )
            for kind, (old_action, old_rule, action, rule) in enumerate(kinds.tolist())
        ]
        return RuleComparison(
            file=old.rule_set.file.name,
            version=old.rule_set.version,
            old=self._policy_figures(old.decisions),
            changes=sorted(changes, key=lambda change: -change.count.payments),
        )

    def _count(self, picks: Ints) -> PaymentCount:
        if self.outcomes is None:
            return PaymentCount(len(picks))
        outcomes = self.outcomes.among(picks)
        frauds = round(outcomes.frauds.sum())
        genuine = round(outcomes.weight[~outcomes.fraud & ~outcomes.is_unknown].sum())
        return PaymentCount(
            payments=frauds + genuine + int(outcomes.is_unknown.sum()),
            frauds=frauds,
            fraud_money=float(outcomes.frauds @ outcomes.money),
            genuine=genuine,
        )
