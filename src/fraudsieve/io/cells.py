"""Reading a column as text, numbers, labels or entity keys, however it was stored."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import polars as pl

from fraudsieve.errors import InputError

BLANKS = ["", "-", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", r"\n"]
_FRAUD = ["1", "1.0", "true", "t", "yes", "y", "fraud", "fraudulent", "chargeback"]
_GENUINE = ["0", "0.0", "false", "f", "no", "n", "legit", "legitimate", "genuine", "normal", "ok"]
_GENUINE += ["valid", "not fraud", "not_fraud", "non-fraud", "non_fraud", "no fraud", "nonfraud"]
_LABELS = dict.fromkeys(_FRAUD, 1) | dict.fromkeys(_GENUINE, 0)

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3}\s|\s[A-Z]{3}|kr\.?|zł|Kč|Fr\.)"
_GROUPED = {
    ".": r"^[-+]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?$",
    ",": r"^[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?$",
}


class Table(NamedTuple):
    """One file or frame. `name` is what messages call it."""

    name: str
    frame: pl.DataFrame
    rows: pl.Series | None = None
    """Which of the file's rows these are, unless they are all."""
    reach: int | None = None
    """The file's last time, where later rows were not read."""
    times: pl.Series | None = None
    """The payments' times, once read. Only the whole file can settle how they are written."""

    def where(self, wanted: pl.Series) -> "Table":
        if wanted.all():
            return self
        rows = wanted.arg_true() if self.rows is None else self.rows.filter(wanted)
        times = None if self.times is None else self.times.filter(wanted)
        return self._replace(frame=self.frame.filter(wanted), rows=rows, times=times)

    def part(self, start: int, length: int) -> "Table":
        frame = self.frame.slice(start, length)
        rows = pl.int_range(start, start + len(frame), eager=True)
        rows = rows if self.rows is None else self.rows.slice(start, length)
        times = None if self.times is None else self.times.slice(start, length)
        return self._replace(frame=frame, rows=rows, times=times)

    def require(self, names: Iterable[str]) -> None:
        if missing := [repr(name) for name in names if name not in self.frame.columns]:
            raise InputError(
                f"{self.name} lacks the column{'s' * (len(missing) > 1)} "
                f"{', '.join(missing[:10])}. Add it, or train with --ignore."
            )


class CellError(Exception):
    """A cell that cannot be read. `located` adds the file's name."""

    def __init__(self, column: pl.Series, row: int, problem: str) -> None:
        self.column, self.row, self.problem = column, row, problem


@contextmanager
def located(*parts: Table) -> Iterator[None]:
    """Report a bad cell of these tables, taken one under another, by file, column and row."""
    try:
        yield
    except CellError as error:
        row = error.row
        for name, frame, rows, *_ in parts:
            if row < len(frame):
                value = error.column[error.row]
                cell = "a blank" if value is None else repr(str(value)[:60])
                number = row if rows is None else rows[row]
                place = f"{name}, column {error.column.name!r}, row {number + 1:,}"
                raise InputError(f"{place}: {cell} {error.problem}") from None
            row -= len(frame)
        raise


def refuse(column: pl.Series, bad: pl.Series, problem: str) -> None:
    """Raise for the first cell that is marked bad."""
    if bad.any():
        raise CellError(column, bad.arg_true()[0], problem)


def where(keep: pl.Series, column: pl.Series) -> pl.Series:
    """The column, blank wherever `keep` is not true."""
    return pl.select(pl.when(keep).then(column)).to_series()


def text(column: pl.Series) -> pl.Series:
    """Trimmed text, with every spelling of "no value" as null."""
    trimmed = column.cast(pl.String).str.strip_chars()
    short = where(trimmed.str.len_bytes() <= 4, trimmed)
    return where(~short.str.to_lowercase().is_in(BLANKS).fill_null(False), trimmed)


def categories(column: pl.Series) -> pl.Series:
    """Text in which 5411 and 5411.0 are one value, and so are True and TRUE."""
    written = text(column).str.normalize("NFKC").str.to_lowercase()
    return written.str.replace(r"^(-?\d+)\.0+$", "${1}")


def keys(column: pl.Series) -> pl.Series:
    """The entity key of each id: the same text whether it came as a number or as text."""
    if column.dtype.is_integer():
        return column.cast(pl.String)
    lost = "has lost digits, as long numbers do in a spreadsheet. Export the column as text."
    if column.dtype.is_float():
        exact = 2**24 if column.dtype == pl.Float32 else 2**53
        refuse(column, column.fill_nan(None).abs() > exact, lost)
    key = text(column)
    if not key.str.contains(r"^\d+[-., ][\d ]|^\d[eE]\+").any():
        return key
    refuse(column, key.str.contains(r"^\d(?:[.,]\d{0,13})?[eE]\+[1-9]\d$"), lost)
    rounded = where(key.str.contains(r"^\d(?:\.\d+)?[eE]\+0?\d$"), key).cast(pl.Float64)
    spaced = where(key.str.contains(r"^\d{4}(?:[ -]\d{3,6}){2,4}$"), key)
    return (
        rounded.cast(pl.String)
        .fill_null(spaced.str.replace_all(r"[ -]", ""))
        .fill_null(key)
        .str.replace(r"^(\d+)\.0+$", "${1}")
    )


def try_labels(column: pl.Series) -> pl.Series:
    """1 for fraud and 0 for genuine; null for a blank or any other value."""
    return text(column).str.to_lowercase().replace_strict(_LABELS, default=None).cast(pl.Int8)


def labels(column: pl.Series) -> pl.Series:
    """1 for fraud, 0 for genuine and null for unknown."""
    values = column.unique()
    parsed = try_labels(values)
    strange = values.filter(parsed.is_null() & text(values).is_not_null())
    problem = "is not a label. Use 1/0, true/false, yes/no or fraud/legit, and blank for unknown."
    refuse(column, column.is_in(strange.implode()), problem)
    if column.is_empty():
        return column.cast(pl.Int8)
    return column.replace_strict(values, parsed, return_dtype=pl.Int8)


def decimal_mark(column: pl.Series) -> str | None:
    """The decimal mark that most cells settle, or None where no cell does."""
    if column.dtype != pl.String:
        return None
    if _plain(column) is not None:
        return "." if column.str.contains(r"\.(?:\d{1,2}|\d{4,})$|^-?0\.").any() else None
    bare = _bare(column)
    point, comma = (bare.str.contains(_GROUPED[mark]) for mark in ".,")
    lead = int(point.sum()) - int(comma.sum())
    return None if lead == 0 else "." if lead > 0 else ","


def looks_numeric(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    sample = text(column.drop_nulls().head(200)).drop_nulls()
    return 2 * try_numbers(sample, decimal_mark(sample)).count() > len(sample)


def try_numbers(column: pl.Series, mark: str | None) -> pl.Series:
    """Numbers, with null for a blank or any other value."""
    if column.dtype != pl.String:
        return column.cast(pl.Float64).fill_nan(None)
    if mark != "," and (plain := _plain(column)) is not None:
        return plain.fill_nan(None)
    bare = _bare(column)
    digits = where(bare.str.contains(_GROUPED[mark or "."]), bare)
    digits = digits.str.replace_all("." if mark == "," else ",", "", literal=True)
    return digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def numbers(column: pl.Series, usual_mark: str | None = None) -> pl.Series:
    """Numbers such as `1e+05`, `$1,234.50`, `1.234,50 €` and `(12.00)`.

    `usual_mark` is the decimal mark to take where no cell settles it.
    """
    if column.dtype != pl.String:
        return try_numbers(column, None)
    if usual_mark != "," and (plain := _plain(column)) is not None:
        return plain.fill_nan(None)
    mark = decimal_mark(column) or usual_mark
    parsed = try_numbers(column, mark)
    problem = "is not a number like the others. Correct the cell, or leave it blank."
    refuse(column, parsed.is_null() & text(column).is_not_null(), problem)
    if mark is None:
        problem = "may hold thousands or decimals. Save the column without thousands separators."
        refuse(column, column.str.contains(r",|\.\d{3}\b"), problem)
    return parsed


def _plain(column: pl.Series) -> pl.Series | None:
    """The column as floats if every cell is a plain number, which is the quick and usual case."""
    parsed = column.cast(pl.Float64, strict=False)
    return parsed if parsed.null_count() == column.null_count() else None


def _bare(column: pl.Series) -> pl.Series:
    """Number text without currency and spaces, and with its minus sign in front."""
    bare = text(column).str.replace_all(_CURRENCY + r"|[\s'\u2019]", "").str.replace("\u2212", "-")
    return bare.str.replace(r"^\((.*)\)$|^(.*)-$", "-${1}${2}")
