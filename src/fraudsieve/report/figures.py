"""A detector's metrics as the page's tiles, and as the table of the page and the terminal."""

from typing import NamedTuple

from fraudsieve.evaluation.bootstrap import Interval
from fraudsieve.evaluation.metrics import Metrics, Ranges
from fraudsieve.evaluation.results import Summary
from fraudsieve.evaluation.segments import Segment
from fraudsieve.report.formats import money, percent, rate, span


class Figure(NamedTuple):
    """One metric in words."""

    name: str
    value: str
    remark: str = ""
    """How sure the value is, or what to hold it against."""


def frauds_caught(metrics: Metrics) -> str:
    """Say how many of the frauds raised an alert, as exactly as the labels allow."""
    if metrics.ranges:
        return f"{span(metrics.ranges.recall, '.0%')} of the frauds"
    about = "about " if metrics.let_through else ""
    caught = metrics.confusion.true_positives
    return f"{about}{caught:,} of {metrics.frauds:,} frauds ({metrics.recall:.0%})"


def tiles(summary: Summary) -> list[Figure]:
    """Choose the few figures of the page's first screen."""
    metrics = summary.metrics
    if metrics.ranges:
        return _range_tiles(metrics, metrics.ranges)
    recall = Figure("of frauds caught", f"{metrics.recall:.0%}", _likely(metrics.recall_interval))
    figures = [recall, *_money_tiles(summary), _alerts_tile(metrics)]
    if metrics.precision is not None:
        remark = _likely(metrics.precision_interval)
        figures.append(Figure("of alerts were fraud", f"{metrics.precision:.0%}", remark))
    return figures


def _range_tiles(metrics: Metrics, ranges: Ranges) -> list[Figure]:
    remark = "whatever the blocks were"
    figures = [Figure("of frauds caught", _percent_range(ranges.recall), remark)]
    if ranges.money_caught:
        figures.append(Figure("of fraud money caught", _percent_range(ranges.money_caught), remark))
    name = "alerts a day" if metrics.days else "alerts"
    alerts = rate(metrics.alerts / (metrics.days or 1))
    figures.append(Figure(name, alerts, f"{ranges.blocks:,} blocks in all have no label"))
    if ranges.precision:
        figures.append(Figure("of alerts were fraud", _percent_range(ranges.precision), remark))
    return figures


def _percent_range(shares: Interval) -> str:
    """Write a range briefly enough for a tile."""
    return span(shares, ".0%").replace("% to ", "\N{EN DASH}")


def _likely(shares: Interval | None) -> str:
    if shares is None:
        return ""
    low, high = shares
    return f"likely {low:.0%} to {high:.0%}"


def _money_tiles(summary: Summary) -> list[Figure]:
    """Make the tile of the money saved, or none for a log without amounts."""
    metrics = summary.metrics
    currency = summary.layout.currency
    fraud_money = metrics.fraud_money
    if not fraud_money or metrics.money_caught is None:
        return []
    saved = fraud_money * metrics.money_caught
    remark = ""
    if metrics.money_caught_interval is not None:
        low, high = metrics.money_caught_interval
        remark = f"likely {low * fraud_money:,.0f} to {money(high * fraud_money, currency)}"
    name = f"saved, of {money(fraud_money, currency)} in fraud"
    return [Figure(name, money(saved, currency), remark)]


def _alerts_tile(metrics: Metrics) -> Figure:
    name = "alerts a day" if metrics.days else "alerts"
    days = metrics.days or 1
    false_alarms = rate(metrics.confusion.false_positives / days)
    return Figure(name, rate(metrics.alerts / days), f"{false_alarms} of them false alarms")


def table(summary: Summary) -> list[Figure]:
    """List every figure that the payments can give."""
    metrics = summary.metrics
    currency = summary.layout.currency
    figures = _ranges(metrics, metrics.ranges) if metrics.ranges else _shares(metrics, currency)
    if summary.policy.can_block:
        figures.append(Figure("Blocked", f"{metrics.blocked:,}", "of the alerts"))
    if metrics.ranges:
        remark = "were blocked, so their labels are unknown"
        if metrics.ranges.money:
            remark += f"; worth {money(metrics.ranges.money, currency)}"
        figures.append(Figure("Without a label", f"{metrics.ranges.blocks:,}", remark))
    if sample := metrics.let_through:
        remark = f"for {sample.blocks:,} that were blocked; {sample.frauds:,} of them fraud"
        if sample.money:
            remark += f", which cost {money(sample.money, currency)}"
        figures.append(Figure("Let through", f"{sample.payments:,}", remark))
    return figures


def segment_shares(segment: Segment) -> tuple[str, str]:
    """Write a segment's precision and recall, as ranges if it has unknown blocks."""
    most_caught = segment.caught + segment.unknown_alerts
    most_missed = segment.frauds - segment.caught + segment.unknown - segment.unknown_alerts
    precision = ""
    if segment.alerts:
        precision = _percent_range((segment.caught / segment.alerts, most_caught / segment.alerts))
    recall = ""
    if segment.frauds:
        lowest = segment.caught / (segment.caught + most_missed)
        recall = _percent_range((lowest, most_caught / (segment.frauds + segment.unknown_alerts)))
    return precision, recall


def _ranges(metrics: Metrics, ranges: Ranges) -> list[Figure]:
    remark = f"95% interval {span(metrics.average_precision_interval, '.3f')}"
    figures = [
        Figure("Average precision", span(ranges.average_precision, ".3f"), remark),
        Figure("Recall", span(ranges.recall, ".1%"), "of frauds raised an alert"),
    ]
    if ranges.precision:
        figures.append(Figure("Precision", span(ranges.precision, ".1%"), "of alerts were fraud"))
    if ranges.money_caught:
        figures.append(Figure("Fraud money caught", span(ranges.money_caught, ".1%")))
    return figures


def _shares(metrics: Metrics, currency: str | None) -> list[Figure]:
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
        remark = f"of {money(metrics.fraud_money, currency)}"
        figures.append(Figure("Fraud money caught", percent(metrics.money_caught), remark))
    if metrics.savings is not None:
        remark = "against the cheaper of no and all alerts"
        figures.append(Figure("Savings", percent(metrics.savings), remark))
    if metrics.card_precision is not None:
        cards = metrics.card_precision
        remark = f"a perfect ranking gives {cards.best_possible:.3f}"
        figures.append(Figure(f"Card precision@{cards.k}", f"{cards.value:.3f}", remark))
    return figures
