"""What a rule file does to some payments, as plain data."""

from enum import StrEnum

import msgspec

from fraudsieve.evaluation.business import BusinessCase


class PaymentCount(msgspec.Struct, frozen=True):
    """Some payments, and what became of them. Before labels arrive, only the count is known.

    Blocks without a label are among the payments, but neither fraud nor genuine.
    """

    payments: int
    frauds: int | None = None
    fraud_money: float | None = None
    genuine: int | None = None


class Flaw(StrEnum):
    """Why a rule could be deleted, as far as these payments show."""

    NEVER_FIRES = "never fires"
    SHADOWED = "always shadowed"
    """A rule above it decides each payment that it is true of."""
    CHANGES_NOTHING = "changes nothing"
    """The rules below it, or the model, would take the same actions."""
    ONLY_HARMS = "only does harm"
    """It is stricter only on genuine payments, and more lenient only on frauds."""


class RuleFigures(msgspec.Struct, frozen=True, kw_only=True):
    """What one rule does in its place in the file."""

    name: str
    action: str
    matched: PaymentCount
    """The payments of which it is true."""
    decided: PaymentCount
    """Those of which no rule above it is true."""
    added: PaymentCount
    """Its alerts that neither the model nor a rule above it raises."""
    let_in: PaymentCount
    """The payments that it allows, and that would be alerts without it."""
    unblocked: PaymentCount
    """The payments that it sends to review, and that would be blocked without it."""
    net: float | None
    """What would be lost by deleting it, at the costs of the business case."""
    flaw: Flaw | None
    shadowed_by: list[str]
    """The rules above it that decide some of its matches, from most to fewest."""


class PolicyFigures(msgspec.Struct, frozen=True):
    """What one way to decide does to all the payments."""

    alerts: PaymentCount
    blocks: PaymentCount
    business: BusinessCase | None


class ChangedDecisions(msgspec.Struct, frozen=True, kw_only=True):
    """Payments whose action changes in the same way. A rule is None where the model decides."""

    old_action: str
    old_rule: str | None
    action: str
    rule: str | None
    count: PaymentCount


class RuleComparison(msgspec.Struct, frozen=True, kw_only=True):
    """The same model and payments under an older rule file."""

    file: str
    version: str
    old: PolicyFigures
    changes: list[ChangedDecisions]
    """From most payments to fewest."""


class Backtest(msgspec.Struct, frozen=True, kw_only=True):
    """A rule file beside a model, on some payments."""

    file: str
    version: str
    currency: str | None
    total: PaymentCount
    rules: list[RuleFigures]
    rules_alone: PolicyFigures
    """With every payment allowed that no rule decides."""
    model_alone: PolicyFigures | None
    """None where `suggest` judges payments that the model was fitted on."""
    together: PolicyFigures | None
    """None for suggested rules that are to stand in for the model."""
    against: RuleComparison | None = None


class SuggestedRule(msgspec.Struct, frozen=True):
    """A mined rule. Its figures are in the backtest, under its name."""

    name: str
    when: str
    meaning: str
    """The condition in plain words."""
