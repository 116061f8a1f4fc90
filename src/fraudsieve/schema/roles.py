"""Finding the columns that options name, and those that hold the amount and the id."""

import difflib
from collections.abc import Sequence

import polars as pl

from fraudsieve.card_numbers import is_card_number
from fraudsieve.durations import DAY, MINUTE
from fraudsieve.errors import InputError
from fraudsieve.io import cells
from fraudsieve.messages import Option
from fraudsieve.schema import names
from fraudsieve.schema.schema import Entity

_COLUMNS_LISTED = 40
_ROWS_TO_SHOW_AN_ID = 200


def named_column(name: str, columns: Sequence[str], option: str | Option) -> str:
    """Find the column that an option names, in any letter case if that leaves no doubt."""
    if name in columns:
        return name
    alike = [column for column in columns if column.casefold() == name.casefold()]
    if len(alike) == 1:
        return alike[0]
    folded = {column.casefold(): column for column in columns}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    hint = f"Did you mean {folded[close[0]]!r}?" if close else _listing(columns)
    raise InputError(option, f" names the column {name!r}, which is not there. {hint}")


def resolve(
    given: str, columns: Sequence[str], option: str | Option, *, joins: bool = False
) -> Entity:
    """Find the column that an option names, or with `joins` the columns of `COL+COL`."""
    is_one_name = not joins or given.casefold() in map(str.casefold, columns)
    parts = [given] if is_one_name else given.split("+")
    return tuple(named_column(part, columns, option) for part in parts)


def only(candidates: Sequence[str], role: str, option: str | Option) -> str:
    """Take the one column that fits a role, and refuse to choose among several."""
    if len(candidates) > 1:
        choices = " or ".join(map(repr, candidates))
        raise InputError(f"The {role} could be {choices}. Pass ", option, ".")
    return candidates[0]


def no_label(columns: Sequence[str]) -> InputError:
    """Make the error for a log that cannot be trained on, since it has no labels."""
    return InputError(
        "Found no column that says which payments were fraud. Name it with ",
        Option("label"),
        " (and its word for fraud with ",
        Option("fraud_value"),
        "), or give the chargebacks with ",
        Option("labels"),
        f". {_listing(columns)}",
    )


def find_amount(frame: pl.DataFrame, given: str | None) -> str | None:
    """Find the column of the payments' amounts."""
    if given is not None:
        return named_column(given, frame.columns, Option("amount"))
    candidates = names.matching(frame.columns, "amount")
    candidates = names.matching(candidates, "plain_amount") or candidates
    if not candidates:
        loose = names.matching(frame.columns, "loose_amount")
        candidates = [name for name in loose if cells.looks_numeric(frame[name])]
        candidates = names.not_matching(candidates, "afterwards") or candidates
        candidates = names.matching(candidates, "gross_amount") or candidates
    return only(candidates, "amount", Option("amount")) if candidates else None


def find_id(one_file: pl.DataFrame, given: str | None) -> str | None:
    """Find the payment's own id, which may stand in two files but is rarely twice in one."""
    if given is not None:
        name = named_column(given, one_file.columns, Option("id"))
        if _holds_cards(one_file[name]):
            cause = f" names {given!r}, which holds card numbers. Use "
            raise InputError(Option("id"), cause, Option("entity"), ".")
        return name
    distinct = {
        name: one_file[name].n_unique()
        for name in sorted(names.matching(one_file.columns, "payment_id"), reverse=True)
    }
    candidates = [
        name
        for name, count in distinct.items()
        if count > 0.9 * len(one_file) and not _holds_cards(one_file[name])
    ]
    candidates = names.not_matching(candidates, "bare_reference") or candidates
    return max(candidates, key=distinct.__getitem__, default=None) or _only_unique_code(one_file)


def repeats_payment_time(time: pl.Series, label_time: pl.Series) -> bool:
    """Tell whether supposed label times are the payments' own, as if labels came at once."""
    end_of_day = time // DAY * DAY + DAY - 1
    is_same = ((label_time - time).abs() < MINUTE) | (label_time == end_of_day)
    return 2 * is_same.sum() > is_same.count()


def _only_unique_code(one_file: pl.DataFrame) -> str | None:
    """Find the one column that is named like some id and has another code in every row."""
    named = names.matching(one_file.columns, "identifier", "code")
    candidates = [
        column.name
        for column in one_file.select(named)
        if names.identifier_meaning(column.name) is None
        and column.dtype == pl.String
        and column.n_unique() == len(column) >= _ROWS_TO_SHOW_AN_ID
        and column.head(_ROWS_TO_SHOW_AN_ID).str.contains(r"^[\w-]*[A-Za-z][\w-]*$").all()
    ]
    return candidates[0] if len(candidates) == 1 else None


def _holds_cards(column: pl.Series) -> bool:
    sample = cells.keys(column.drop_nulls().head(50)).drop_nulls()
    return sum(map(is_card_number, sample)) > 0.8 * len(sample)


def _listing(columns: Sequence[str]) -> str:
    more = ", ..." if len(columns) > _COLUMNS_LISTED else ""
    return f"The columns are {', '.join(columns[:_COLUMNS_LISTED])}{more}."
