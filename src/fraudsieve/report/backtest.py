"""A backtest of rules in words and rows, for the page and the terminal alike."""

from collections.abc import Callable
from typing import NamedTuple

from fraudsieve.evaluation.backtest import (
    Backtest,
    ChangedDecisions,
    Flaw,
    PaymentCount,
    PolicyFigures,
    RuleFigures,
)
from fraudsieve.evaluation.business import BusinessCase
from fraudsieve.report import business, formats

_CHANGES_SHOWN = 12


class Grid(NamedTuple):
    """A table, whose first row is its header."""

    title: str
    rows: list[list[str]]
    text_columns: int
    """How many of the first columns hold words. The others hold numbers."""
    caption: str = ""


def grids(backtest: Backtest) -> list[Grid]:
    """Lay out each rule, the ways to decide, and what changed against an older file."""
    tables = [_rules(backtest)] if backtest.rules else []
    tables.append(_side_by_side(backtest))
    if backtest.against and backtest.against.changes:
        tables.append(_changes(backtest))
    return tables


def findings(backtest: Backtest) -> list[str]:
    """Point out the rules that could be deleted, and what others let in or unblock."""
    sentences = []
    for rule in backtest.rules:
        if rule.flaw:
            sentences.append(f"'{rule.name}' {_flaw(rule)}.")
        if rule.let_in.frauds:
            sentences.append(f"'{rule.name}' lets in {_frauds(rule.let_in, backtest.currency)}.")
        if rule.unblocked.payments:
            blocks = formats.counted(rule.unblocked.payments, "would-be block")
            sentences.append(f"'{rule.name}' sends {blocks} to review instead.")
    return sentences


def verdicts(backtest: Backtest) -> list[str]:
    """Say what the rules change against the model alone, and against an older file."""
    if backtest.together is None or backtest.model_alone is None:
        return []
    difference = _difference(backtest.together, backtest.model_alone)
    sentences = [f"Against the model alone, adding the rules gives {difference}."]
    if against := backtest.against:
        changed = sum(change.count.payments for change in against.changes)
        if changed:
            verb = "changes" if changed == 1 else "change"
            sentences.append(
                f"Against {against.file}, {formats.counted(changed, 'decision')} {verb}, which "
                f"gives {_difference(backtest.together, against.old)}."
            )
        else:
            sentences.append(f"Against {against.file}, no decision changes.")
    return sentences


def _rules(backtest: Backtest) -> Grid:
    columns: dict[str, Callable[[RuleFigures], str]] = {
        "rule": lambda rule: rule.name,
        "action": lambda rule: rule.action,
        "matched": lambda rule: f"{rule.matched.payments:,}",
        "decided": lambda rule: f"{rule.decided.payments:,}",
    }
    caption = "The first true rule decides."
    if _has_labels(backtest):
        columns["genuine"] = lambda rule: f"{rule.decided.genuine:,}"
        columns["frauds"] = lambda rule: f"{rule.decided.frauds:,}"
        caption += " Genuine and frauds are of the payments that it decided."
    if backtest.total.fraud_money:
        columns[backtest.currency or "money"] = lambda rule: _money(rule.decided.fraud_money)
    if backtest.together:
        columns["+alerts"] = lambda rule: _signed(rule.added.payments - rule.let_in.payments)
        caption += (
            " Under + is what it adds to the model and the rules above it, or what an allow takes"
            " away."
        )
    if backtest.together and _has_labels(backtest):
        columns["+frauds"] = lambda rule: _signed(
            (rule.added.frauds or 0) - (rule.let_in.frauds or 0)
        )
    if _has_net(backtest):
        columns["net"] = lambda rule: _money(rule.net)
        caption += " Its net is what deleting it would lose."
        if unknown_blocks(backtest):
            caption += " That is an estimate, which trusts the scores of blocks without a label."
    rows = [[cell(rule) for cell in columns.values()] for rule in backtest.rules]
    title = f"The rules of {backtest.file} (version {backtest.version})"
    return Grid(title, [list(columns), *rows], 2, caption)


def _side_by_side(backtest: Backtest) -> Grid:
    policies = {
        "model": backtest.model_alone,
        "rules": backtest.rules_alone,
        "both": backtest.together,
        "model and old rules": backtest.against.old if backtest.against else None,
    }
    columns = {name: _policy_cells(policy, backtest) for name, policy in policies.items() if policy}
    rows = [[line, *(cells[line] for cells in columns.values())] for line in columns["rules"]]
    title = f"On all {formats.counted(backtest.total.payments, 'payment')}"
    if _has_labels(backtest):
        title += f", with {_frauds(backtest.total, backtest.currency)}"
    return Grid(title, [["", *columns], *rows], 1, unknown_blocks(backtest))


def _policy_cells(policy: PolicyFigures, backtest: Backtest) -> dict[str, str]:
    alerts = policy.alerts
    cells = {
        "Reviews": f"{alerts.payments - policy.blocks.payments:,}",
        "Blocks": f"{policy.blocks.payments:,}",
    }
    if policy.business is None:
        return cells
    if unknown_blocks(backtest):
        cells["Known frauds caught"] = f"{alerts.frauds:,}"
    else:
        cells["Frauds caught"] = f"{alerts.frauds:,}"
        cells["Recall"] = _share(alerts.frauds, backtest.total.frauds)
        cells["Precision"] = _share(alerts.frauds, alerts.payments)
    if backtest.total.fraud_money:
        cells["Fraud money caught" + formats.unit(backtest.currency)] = _money(alerts.fraud_money)
    blocked = f"{business.whom(policy.business).capitalize()}s blocked"
    cells[blocked] = business.wrongly_blocked_count(policy.business)
    if _has_net(backtest):
        cells["Net" + formats.unit(backtest.currency)] = _net(policy.business)
    return cells


def _changes(backtest: Backtest) -> Grid:
    assert backtest.against is not None
    columns: dict[str, Callable[[ChangedDecisions], str]] = {
        "was": lambda change: _decided_by(change.old_action, change.old_rule),
        "is": lambda change: _decided_by(change.action, change.rule),
        "payments": lambda change: f"{change.count.payments:,}",
    }
    if _has_labels(backtest):
        columns["genuine"] = lambda change: f"{change.count.genuine:,}"
        columns["frauds"] = lambda change: f"{change.count.frauds:,}"
    if backtest.total.fraud_money:
        columns[backtest.currency or "money"] = lambda change: _money(change.count.fraud_money)
    changes = backtest.against.changes
    rows = [[cell(change) for cell in columns.values()] for change in changes[:_CHANGES_SHOWN]]
    caption = ""
    if len(changes) > _CHANGES_SHOWN:
        caption = f"The JSON result has all {len(changes):,} kinds of change."
    title = f"Decisions that differ from those under {backtest.against.file}"
    return Grid(title, [list(columns), *rows], 2, caption)


def _flaw(rule: RuleFigures) -> str:
    if rule.flaw is Flaw.NEVER_FIRES:
        return "never fires on these payments"
    if rule.flaw is Flaw.SHADOWED:
        names = formats.first_names([f"'{name}'" for name in rule.shadowed_by])
        return f"never decides, because it stands below {names}"
    if rule.flaw is Flaw.CHANGES_NOTHING:
        return "changes no decision: each would be the same without it"
    if rule.added.frauds:
        return "only does harm: the rules below it would catch its frauds too"
    return "only does harm: each decision that it changes becomes worse"


def _difference(new: PolicyFigures, old: PolicyFigures) -> str:
    parts = [_more_or_fewer(new.alerts.payments - old.alerts.payments, "alert")]
    if new.business is None:
        blocks = _more_or_fewer(new.blocks.payments - old.blocks.payments, "block")
        return f"{parts[0]} and {blocks}"
    caught = (new.alerts.frauds or 0) - (old.alerts.frauds or 0)
    parts.append(f"{_more_or_fewer(caught, 'fraud')} caught")
    if wrong_blocks := (new.blocks.genuine or 0) - (old.blocks.genuine or 0):
        parts.append(f"{_more_or_fewer(wrong_blocks, 'genuine payment')} blocked")
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def _more_or_fewer(change: int, noun: str) -> str:
    if change == 0:
        return f"as many {noun}s"
    return formats.counted(abs(change), f"{'more' if change > 0 else 'fewer'} {noun}")


def unknown_blocks(backtest: Backtest) -> str:
    """Say how blocks without a label are counted, if there are any."""
    total = backtest.total
    if total.frauds is None or total.genuine is None:
        return ""
    if unknown := total.payments - total.frauds - total.genuine:
        blocks = formats.counted(unknown, "blocked payment")
        return (
            f"{blocks} had no label. Such a payment counts as neither fraud nor genuine, so"
            " the frauds caught may be many more than are shown."
        )
    return ""


def _has_labels(backtest: Backtest) -> bool:
    return backtest.total.frauds is not None


def _has_net(backtest: Backtest) -> bool:
    case = backtest.rules_alone.business
    if case is None or not case.costs.stated_costs():
        return False
    return bool(backtest.total.fraud_money or case.costs.dispute_cost)


def _decided_by(action: str, rule: str | None) -> str:
    return f"{action} by the model" if rule is None else f"{action} by '{rule}'"


def _frauds(count: PaymentCount, currency: str | None) -> str:
    frauds = formats.counted(count.frauds or 0, "fraud")
    if not count.fraud_money:
        return frauds
    return f"{frauds} worth {formats.money(count.fraud_money, currency)}"


def _net(case: BusinessCase) -> str:
    return formats.span(case.ranges.net, "z,.0f") if case.ranges else _money(case.total.net)


def _money(amount: float | None) -> str:
    return formats.money(amount or 0, None)


def _signed(count: int) -> str:
    return f"{count:+,}" if count else "0"


def _share(part: int | None, whole: int | None) -> str:
    return formats.percent((part or 0) / whole if whole else None)
