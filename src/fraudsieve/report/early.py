"""The early view in words, as tables and as charts."""

from itertools import accumulate

from fraudsieve.evaluation.early import EarlyDisputes, EarlyView, HighSegment
from fraudsieve.report.figures import Figure
from fraudsieve.report.formats import counted
from fraudsieve.report.geometry import Axis, Chart, Line, linear_axis

_DAYS_LISTED = 14
_ARRIVALS = {
    "training": "as disputes arrived in the training log",
    "evaluated": "as disputes arrive in this log",
    "assumed": "if disputes come evenly over the label delay, which is assumed",
}


def title(view: EarlyView) -> str:
    """Say which payments the view is of."""
    payments = counted(view.payments, "served payment" if view.as_served else "payment")
    return f"Early view of {payments} without mature labels, {view.start} to {view.end}"


def figures(view: EarlyView) -> list[Figure]:
    """List the decisions, the estimate, the reviewers' verdicts and the disputes."""
    estimate = view.estimate
    rows = [Figure("Alerts", f"{estimate.alerts:,}", _kinds_of_alert(view))]
    remark = "an estimate from the scores, which cannot see a new kind of fraud"
    rows.append(Figure("Estimated frauds", _amount(estimate.frauds), remark))
    if estimate.recall is not None:
        rows.append(Figure("Estimated recall", f"{estimate.recall:.0%}", "by the scores alone"))
    if estimate.precision is not None:
        value = f"{estimate.precision:.0%}"
        rows.append(Figure("Estimated precision", value, "by the scores alone"))
    if reviews := view.reviews:
        remark = (
            f"{reviews.frauds:,} fraud, where the scores expect {_amount(reviews.expected_frauds)};"
            f" {counted(reviews.waiting, 'review')} without a verdict"
        )
        rows.append(Figure("Reviewers' verdicts", f"{reviews.frauds + reviews.genuine:,}", remark))
    if disputes := view.disputes:
        remark = f"among {counted(disputes.payments, 'allowed payment')}"
        rows.append(Figure("Disputes so far", f"{disputes.disputes:,}", remark))
        remark = f"of {_amount(disputes.expected_in_all)} in all, {_ARRIVALS[disputes.arrival]}"
        rows.append(Figure("Expected by now", _amount(disputes.expected), remark))
    return rows


def _kinds_of_alert(view: EarlyView) -> str:
    text = f"{sum(day.reviewed for day in view.days):,} to review"
    text += f", {sum(day.blocked for day in view.days):,} blocked"
    if let_through := sum(day.let_through for day in view.days):
        text += f", {let_through:,} let through"
    return text


def days_title(view: EarlyView) -> str:
    """Write the title of `day_rows`."""
    return "By day" if len(view.days) <= _DAYS_LISTED else f"By day, for the last {_DAYS_LISTED}"


def day_rows(view: EarlyView) -> list[tuple[str, ...]]:
    """List the last days under a header."""
    rows = [
        (
            day.day,
            f"{day.payments:,}",
            f"{day.reviewed:,}",
            f"{day.blocked:,}",
            _amount(day.expected_frauds),
        )
        for day in view.days[-_DAYS_LISTED:]
    ]
    return [("", "Payments", "Reviews", "Blocks", "Estimated frauds"), *rows]


def verdict(view: EarlyView) -> str:
    """Say whether the early disputes run high, and where."""
    disputes = view.disputes
    if disputes is None:
        return "No early disputes can be counted, since these payments come without labels."
    counts = f"{disputes.disputes:,} so far among allowed payments, {_against(disputes)}"
    if not view.alarm and disputes.expected < 1 and disputes.disputes == 0:
        return "It is too early for disputes: none has come, and hardly one is expected by now."
    if not view.alarm:
        return f"Early disputes raise no alarm: {counts}."
    if not disputes.segments:
        return f"Early disputes run high, in no one segment: {counts}. Look at them, and retrain."
    places = "; and ".join(map(_segment, disputes.segments))
    return f"Early disputes run high {places}. That may be a new attack: look at them, and retrain."


def _segment(segment: HighSegment) -> str:
    place = f"for one value of {segment.column}"
    if segment.value is not None:
        place = f"where {segment.column} is {segment.value}"
    payments = counted(segment.payments, "allowed payment")
    return f"{place}: {segment.disputes:,} of {payments} since {segment.since}, {_against(segment)}"


def _against(disputes: EarlyDisputes | HighSegment) -> str:
    expected = "under 0.1" if disputes.expected < 0.1 else _amount(disputes.expected)
    return f"against {expected} expected by now"


def _amount(expected: float) -> str:
    return f"{expected:,.0f}" if expected >= 10 else f"{expected:.1f}"


def decisions_chart(view: EarlyView) -> Chart:
    """Chart each day's reviews and blocks, and the frauds that the scores expect."""
    days = view.days
    lines = {
        "reviews": [float(day.reviewed) for day in days],
        "blocks": [float(day.blocked) for day in days],
        "estimated frauds": [day.expected_frauds for day in days],
    }
    return _by_day(view, "Payments a day", lines, ("line-0", "line-1", "guide"))


def disputes_chart(view: EarlyView) -> Chart:
    """Chart the running totals of the disputes and of those expected, by the payments' day."""
    lines = {
        "disputed": list(accumulate(float(day.disputes) for day in view.days)),
        "expected by now": list(accumulate(day.expected_disputes for day in view.days)),
    }
    return _by_day(view, "Allowed payments up to that day", lines, ("line-1", "guide"))


def _by_day(
    view: EarlyView, title: str, lines: dict[str, list[float]], styles: tuple[str, ...]
) -> Chart:
    x = Axis("", {0: view.days[0].day, len(view.days) - 1: view.days[-1].day})
    y = linear_axis(title, [0, 1, *map(max, lines.values())])
    named = zip(lines.items(), styles, strict=True)
    return Chart(x, y, [Line(name, style, list(enumerate(ys))) for (name, ys), style in named])
