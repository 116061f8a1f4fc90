"""Drift in words: one verdict, and a row for each shift."""

from typing import NamedTuple

from fraudsieve.evaluation.drift import Drift, Shift
from fraudsieve.features.feature import number

_SHIFTS_SHOWN = 20


class ShiftRow(NamedTuple):
    """What has shifted, its value in training and now, and the size of the shift."""

    subject: str
    before: str
    after: str
    size: float


def verdict(drift: Drift) -> str:
    """Say whether the payments have drifted, and name the worst shift."""
    if not drift.found:
        return f"No drift: these {drift.payments:,} payments look like those of training."
    worst = _row(drift.shifts[0])
    if worst.before == worst.after:
        text = f"Drift: {worst.subject} has changed"
    else:
        text = f"Drift: {worst.subject} went from {worst.before} to {worst.after}"
    other_failures = sum(shift.size >= 1 for shift in drift.shifts[1:])
    if other_failures == 1:
        text += ", and 1 more check fails"
    elif other_failures > 1:
        text += f", and {other_failures} more checks fail"
    return text + ". Check the data's source, or retrain."


def rows(drift: Drift) -> list[ShiftRow]:
    """Describe the largest shifts, the worst first."""
    return [_row(shift) for shift in drift.shifts[:_SHIFTS_SHOWN]]


def _row(shift: Shift) -> ShiftRow:
    before = _value(shift, shift.before)
    after = _value(shift, shift.after)
    return ShiftRow(_subject(shift), before, after, shift.size)


def _subject(shift: Shift) -> str:
    match shift.kind:
        case "score":
            return "the mean score"
        case "alert rate":
            return shift.subject
        case "values":
            is_category = shift.before is None
            return f"the mix of {shift.subject}" if is_category else f"{shift.subject} (median)"
        case "blanks":
            return f"the share of blanks in {shift.subject}"
        case "unseen":
            return f"the share of rare or unseen values in {shift.subject}"


def _value(shift: Shift, value: float | None) -> str:
    if value is None:
        return ""
    return number(value) if shift.kind == "values" else f"{value:.2%}"
