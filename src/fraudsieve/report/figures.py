"""A detector's metrics as the page's tiles, and as the table of the page and the terminal."""

from typing import NamedTuple

from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.ranking import Interval
from fraudsieve.evaluation.results import Summary
from fraudsieve.report.formats import money, percent, rate


class Figure(NamedTuple):
    """One metric in words."""

    name: str
    value: str
    remark: str = ""
    """How sure the value is, or what to hold it against."""


def tiles(summary: Summary) -> list[Figure]:
    """Choose the few figures of the page's first screen."""
    metrics = summary.metrics
    recall = Figure("of frauds caught", f"{metrics.recall:.0%}", _likely(metrics.recall_interval))
    figures = [recall, *_money_tiles(summary), _alerts_tile(metrics)]
    if metrics.precision is not None:
        remark = _likely(metrics.precision_interval)
        figures.append(Figure("of alerts were fraud", f"{metrics.precision:.0%}", remark))
    return figures


def _likely(shares: Interval | None) -> str:
    if shares is None:
        return ""
    low, high = shares
    return f"likely {low:.0%} to {high:.0%}"


def _money_tiles(summary: Summary) -> list[Figure]:
    """Make the tile of the money saved, or none for a log without amounts."""
    metrics = summary.metrics
    currency = summary.layout.currency
    review_cost = summary.policy.review_cost
    fraud_money = metrics.fraud_money
    if not fraud_money or metrics.money_caught is None:
        return []
    saved = fraud_money * metrics.money_caught
    remarks = []
    if metrics.money_caught_interval is not None:
        low, high = metrics.money_caught_interval
        remarks.append(f"likely {low * fraud_money:,.0f} to {money(high * fraud_money, currency)}")
    if review_cost:
        net = money(saved - review_cost * metrics.alerts, currency)
        remarks.append(f"{net} after the cost of reviews")
    name = f"saved, of {money(fraud_money, currency)} in fraud"
    return [Figure(name, money(saved, currency), "; ".join(remarks))]


def _alerts_tile(metrics: Metrics) -> Figure:
    name = "alerts a day" if metrics.days else "alerts"
    days = metrics.days or 1
    false_alarms = rate(metrics.confusion.false_positives / days)
    return Figure(name, rate(metrics.alerts / days), f"{false_alarms} of them false alarms")


def table(summary: Summary) -> list[Figure]:
    """List every figure that the payments can give."""
    metrics = summary.metrics
    low, high = metrics.average_precision_interval
    fraud_rate = metrics.frauds / metrics.payments
    figures = [
        Figure(
            "Average precision",
            f"{metrics.average_precision:.3f}",
            f"95% interval {low:.3f} to {high:.3f}; chance gives {fraud_rate:.3f}",
        ),
        Figure("ROC AUC", f"{metrics.roc_auc:.3f}", "chance gives 0.500"),
        Figure("Recall", percent(metrics.recall), "of frauds raised an alert"),
        Figure("Precision", percent(metrics.precision), "of alerts were fraud"),
        Figure("F1", f"{metrics.f1:.3f}"),
        Figure(
            "Accuracy", f"{metrics.accuracy:.2%}", f"flagging nothing gives {1 - fraud_rate:.2%}"
        ),
    ]
    if metrics.fraud_money:
        remark = f"of {money(metrics.fraud_money, summary.layout.currency)}"
        figures.append(Figure("Fraud money caught", percent(metrics.money_caught), remark))
    if metrics.savings is not None:
        remark = "against the cheaper of no and all alerts"
        figures.append(Figure("Savings", percent(metrics.savings), remark))
    if metrics.card_precision is not None:
        cards = metrics.card_precision
        remark = f"a perfect ranking gives {cards.best_possible:.3f}"
        figures.append(Figure(f"Card precision@{cards.k}", f"{cards.value:.3f}", remark))
    if summary.policy.block_threshold is not None:
        figures.append(Figure("Blocked", f"{metrics.blocked:,}", "of the alerts"))
    return figures
