"""Finding the columns that say how a payment ended: its label, its status, and when that came."""

from collections.abc import Collection

import polars as pl

from fraudsieve.durations import DAY
from fraudsieve.errors import InputError
from fraudsieve.io import times
from fraudsieve.io.cell_rules import RuleError
from fraudsieve.io.times import TimeColumn
from fraudsieve.messages import Option
from fraudsieve.schema import names, statuses
from fraudsieve.schema.roles import named_column, only
from fraudsieve.schema.schema import Schema
from fraudsieve.schema.statuses import STATUS_TERMS, Term, few_values, share_of
from fraudsieve.schema.time_columns import find_label_time

_MOST_FAILURES = 0.6  # the share beyond which a column of codes is taken to mean something else
_LEAST_DISPUTE_LAG = 2 * DAY
_FAR_LATER = 3  # times the other payments' lag


def find_label(
    frame: pl.DataFrame, given: str | None, schema: Schema, joined: Collection[str] = ()
) -> str | None:
    """Find the column that says which payments were fraud. The schema has the user's values."""
    label = None if given is None else named_column(given, frame.columns, Option("label"))
    own_columns = frame.drop(joined, strict=False)
    label = label or _named_label(own_columns, schema) or _named_label(frame, schema)
    label = label or _label_by_values(own_columns, schema)
    if label:
        _check_fraud_values(frame[label], schema)
    return label


def find_status(frame: pl.DataFrame, given: str | None, schema: Schema) -> str | None:
    """Find the column that says whether a payment went through. The schema has its label."""
    if given is not None:
        return named_column(given, frame.columns, Option("status"))
    candidates = [
        name for name in _plausible_statuses(frame) if _holds_statuses(frame, name, schema)
    ]
    codes = names.matching(frame.columns, "decline_code", "response_code", "approval_flag")
    failures = {name: _failed_share(frame[name], schema) for name in [*candidates, *codes]}
    with_failures = [name for name in candidates if failures[name] > 0]
    with_failures = names.matching(with_failures, "status") or with_failures
    with_failures = with_failures or [name for name in codes if 0 < failures[name] < _MOST_FAILURES]
    if with_failures:
        return max(sorted(with_failures), key=failures.__getitem__)
    if schema.failed_values:
        raise InputError(
            "No column holds what ",
            Option("failed_value"),
            " names. Name it with ",
            Option("status"),
            ".",
        )
    return schema.label if schema.label in candidates else None


def find_booking_time(frame: pl.DataFrame, schema: Schema) -> TimeColumn | None:
    """Where the status gives the label, find a date that is far later for frauds than the rest."""
    if schema.time is None or schema.label is None or schema.label != schema.status:
        return None
    label = statuses.read_labels(frame[schema.label], schema)
    payment_time = times.read_times(frame, schema.time)
    for name in names.not_matching(sorted(frame.columns), "expiry", "deadline"):
        if name in schema.time_columns or not times.looks_like_dates(frame[name]):
            continue
        time_column = find_label_time(frame, name, schema.time)
        assert time_column is not None
        lag = times.read_times(frame, time_column) - payment_time
        of_frauds = lag.filter(label == 1).quantile(0.5) or 0
        of_others = lag.filter(label == 0).quantile(0.5) or 0
        if of_others > -DAY and of_frauds > max(_LEAST_DISPUTE_LAG, _FAR_LATER * of_others):
            return time_column
    return None


def holds_status_words(column: pl.Series) -> bool:
    """Tell whether nearly all cells say that a payment went through, failed or was disputed."""
    counts = few_values(column)
    return (
        share_of(counts, Term.SUCCEEDED) > 0 and share_of(counts, *STATUS_TERMS, Term.FRAUD) > 0.9
    )


def _named_label(frame: pl.DataFrame, schema: Schema) -> str | None:
    named = sorted(names.matching(frame.columns, "label"), key=_label_rank)
    readable = {name: _readable_share(frame[name], schema) for name in named}
    clean = {
        name: statuses.read_labels(frame[name], schema) for name in named if readable[name] == 1
    }
    if not clean:  # reading the likeliest column will name its strange value
        return next((name for name in named if readable[name] >= 0.5), None)
    likeliest, *others = [name for name in clean if clean[name].sum() > 0] or list(clean)
    rivals = [name for name in others if (clean[name] != clean[likeliest]).any()]
    return only([likeliest, *rivals], "label", Option("label"))


def _label_by_values(frame: pl.DataFrame, schema: Schema) -> str | None:
    """Find a column with a value that means fraud, or else one that tells of disputes."""
    candidates = []
    for name in _plausible_statuses(frame):
        counts = few_values(frame[name])
        has_named_value = any(statuses.is_among(value, schema.fraud_values) for value in counts)
        says_fraud = 0 < share_of(counts, Term.FRAUD, Term.CHARGEBACK) < 1
        if has_named_value or (says_fraud and share_of(counts, None) < 0.5):
            candidates.append(name)
    if candidates:
        candidates = names.matching(candidates, "status") or candidates
        return only(candidates, "label", Option("label"))
    flags = names.matching(frame.columns, "dispute_flag")
    flags = [name for name in flags if share_of(few_values(frame[name]), Term.YES, Term.NO) == 1]
    reasons = names.matching(frame.columns, "disputed_for")
    reasons = [name for name in reasons if 0 < frame[name].count() < len(frame) / 2]
    return next(iter([*sorted(reasons), *sorted(flags)]), None)


def _check_fraud_values(column: pl.Series, schema: Schema) -> None:
    """Refuse a label such as 1 for genuine and 2 for fraud, since 1 always means fraud."""
    if not schema.fraud_values:
        return
    counts = few_values(column)
    is_named = [statuses.is_among(value, schema.fraud_values) for value in counts]
    if (
        any(is_named)
        and all(statuses.label_of(value, schema) for value in counts)
        and len(counts) > 1
    ):
        raise InputError(
            "With this ",
            Option("fraud_value"),
            f", every value of {column.name!r} means fraud: 1, true and yes always do. "
            "Write genuine payments as 0.",
        )


def _plausible_statuses(frame: pl.DataFrame) -> list[str]:
    """List the columns that are not named after a check, a code or something else's status."""
    entries = ("authorisation_check", "other_status", "decline_code", "disputed_for")
    columns = [name for name in frame.columns if not frame[name].dtype.is_float()]
    return names.not_matching(columns, *entries)


def _holds_statuses(frame: pl.DataFrame, name: str, schema: Schema) -> bool:
    if frame[name].dtype.is_numeric() and not schema.failed_values:
        return False
    counts = few_values(frame[name])
    if any(statuses.is_among(value, schema.failed_values) for value in counts):
        return (
            name == schema.label
            or names.matches(name, "status")
            or not frame[name].dtype.is_numeric()
        )
    if name == schema.label or names.matches(name, "status"):
        return share_of(counts, Term.FAILED, Term.SUCCEEDED) > 0
    return 2 * sum(counts.values()) > len(frame) and holds_status_words(frame[name])


def _failed_share(column: pl.Series, schema: Schema) -> float:
    trial = Schema(label=schema.label, status=column.name, failed_values=schema.failed_values)
    counts = few_values(column)
    failures = sum(count for value, count in counts.items() if statuses.is_failed(value, trial))
    return failures / len(column)


def _readable_share(column: pl.Series, schema: Schema) -> float:
    """Work out the share of filled cells that are labels."""
    counts = few_values(column)
    is_named = any(statuses.is_among(value, schema.fraud_values) for value in counts)
    words = schema if is_named else Schema(failed_values=schema.failed_values)
    readable = 0
    for value, count in counts.items():
        try:
            statuses.label_of(value, words)
        except RuleError:
            continue
        readable += count
    return readable / max(sum(counts.values()), 1)


def _label_rank(name: str) -> tuple[bool, int, str]:
    return not names.matches(name, "fraud"), len(name), name
