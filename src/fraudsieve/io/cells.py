"""Reading a column as text, categories, entity keys, labels or numbers, however it was stored.

The rules stand in `cell_rules`, and run once for each distinct cell. Polars takes a shortcut only
for cells whose shape leaves nothing to decide.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

import polars as pl

from fraudsieve.io import cell_rules
from fraudsieve.io.cell_rules import Problem, RuleError
from fraudsieve.io.tables import CellError, refuse

_WORDING = {
    Problem.NOT_A_NUMBER: "is not a number like the others. Correct the cell, or leave it blank.",
    Problem.UNCLEAR_DECIMAL_MARK: (
        "may hold thousands or decimals. Save the column without thousands separators."
    ),
    Problem.LOST_DIGITS: (
        "has lost digits, as long numbers do in a spreadsheet. Export the column as text."
    ),
    Problem.NOT_A_LABEL: (
        "is not a label. Use 1/0, true/false, yes/no or fraud/legit, and blank for unknown."
    ),
}

_LARGEST_EXACT_FLOAT32 = 2**24
_ASCII_WITHOUT_POINT = r"^[ -\-/-~]*$"


def _clear_number(thousands: str, mark: str) -> str:
    """Make the pattern of numbers that show their decimal mark, such as -$1,234.50 or 12,50 €."""
    groups = f"(?:[{thousands}][0-9]{{3}})+|(?: [0-9]{{3}})+"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{groups}))"
    fraction = "(?:[0-9]{1,2}|[0-9]{4,})"
    return f"^-?(?:[$€£] ?|[A-Z]{{3}} )?{whole}[{mark}]{fraction}(?: ?[$€£]| [A-Z]{{3}})?$"


_CLEAR_NUMBERS = {".": _clear_number(",", "."), ",": _clear_number(".", ",")}


def where(keep: pl.Series, column: pl.Series) -> pl.Series:
    """Blank the column wherever `keep` is not true."""
    return pl.select(pl.when(keep).then(column)).to_series()


def apply_rule(
    rule: Callable[[str], object],
    column: pl.Series,
    shortcut: pl.Series,
    wording: Mapping[Problem, str] = _WORDING,
) -> pl.Series:
    """Fill the gaps that a shortcut has left, by applying a rule to each distinct cell there.

    Parameters
    ----------
    rule
        Reads one cell, or raises `RuleError`.
    column
        The cells, as text.
    shortcut
        The result so far, with null for each cell that is left to the rule.
    wording
        What a `CellError` says about each problem.
    """
    if shortcut.null_count() == column.null_count():
        return shortcut.alias(column.name)
    pending = where(shortcut.is_null(), column)
    distinct = pending.drop_nulls().unique(maintain_order=True)
    results = []
    for cell in distinct.to_list():
        try:
            results.append(rule(cell))
        except RuleError as error:
            row = (column == cell).arg_true()[0]
            raise CellError(column, row, wording[error.problem]) from None
    by_rule = pending.replace_strict(
        distinct, pl.Series(results, dtype=shortcut.dtype), default=None
    )
    return shortcut.fill_null(by_rule).alias(column.name)


def blanks(length: int, dtype: type[pl.DataType]) -> pl.Series:
    """Make a column that holds no value."""
    return pl.repeat(None, length, dtype=dtype, eager=True)


def text(column: pl.Series) -> pl.Series:
    """Read trimmed text, with every spelling of "no value" as null."""
    trimmed = column.cast(pl.String).str.strip_chars()
    short = trimmed.filter(trimmed.str.len_bytes() <= cell_rules.LONGEST_BLANK).unique()
    blank_spellings = [cell for cell in short.to_list() if cell_rules.text(cell) is None]
    if not blank_spellings:
        return trimmed
    return where(~trimmed.is_in(blank_spellings), trimmed)


def categories(column: pl.Series) -> pl.Series:
    """Read text in which 5411 and 5411.0 are one value, and so are True and TRUE."""
    written = text(column)
    simple = where(written.str.contains(_ASCII_WITHOUT_POINT), written)
    return apply_rule(cell_rules.category, written, simple.str.to_lowercase())


def keys(column: pl.Series) -> pl.Series:
    """Read the entity key of each id: the same text whether it came as a number or as text."""
    if column.dtype.is_integer():
        return column.cast(pl.String)
    if column.dtype.is_float():
        is_narrow = column.dtype == pl.Float32
        largest = _LARGEST_EXACT_FLOAT32 if is_narrow else cell_rules.LARGEST_EXACT_FLOAT
        refuse(column, column.fill_nan(None).abs() > largest, _WORDING[Problem.LOST_DIGITS])
    written = text(column)
    own_keys = where(~written.str.contains(cell_rules.RESPELT_ID), written)
    return apply_rule(cell_rules.key, written, own_keys)


def labels(column: pl.Series) -> pl.Series:
    """Read 1 for fraud, 0 for genuine and null for unknown."""
    if column.dtype.is_integer() and column.is_between(0, 1).all():
        return column.cast(pl.Int8)
    return apply_rule(cell_rules.label, column.cast(pl.String), blanks(len(column), pl.Int8))


def try_labels(column: pl.Series) -> pl.Series:
    """Read labels, with null for a blank or any other value."""
    written = text(column)
    return apply_rule(_or_blank(cell_rules.label), written, blanks(len(column), pl.Int8))


def numbers(column: pl.Series, usual_mark: str | None = None) -> pl.Series:
    """Read numbers such as `1e+05`, `$1,234.50`, `1.234,50 €` and `(12.00)`.

    `usual_mark` is the decimal mark to take where no cell settles it.
    """
    if column.dtype != pl.String:
        return column.cast(pl.Float64).fill_nan(None)
    if usual_mark != ",":
        plain = column.cast(pl.Float64, strict=False)
        if plain.null_count() == column.null_count():
            return plain.fill_nan(None)
    mark = decimal_mark(column) or usual_mark
    rule = partial(cell_rules.number, mark=mark)
    return apply_rule(rule, column, _clear_numbers(column, mark))


def try_numbers(column: pl.Series, mark: str | None) -> pl.Series:
    """Read numbers, with null for a blank or any other value."""
    if column.dtype != pl.String:
        return numbers(column)
    rule = partial(cell_rules.number, mark=mark or ".")
    return apply_rule(_or_blank(rule), column, _clear_numbers(column, mark or "."))


def decimal_mark(column: pl.Series) -> str | None:
    """Find the decimal mark that most cells show, or None where they settle none."""
    if column.dtype != pl.String:
        return None
    votes: Counter[str | None] = Counter()
    uncounted = column.drop_nulls()
    for mark, shape in _CLEAR_NUMBERS.items():
        is_clear = uncounted.str.contains(shape)
        votes[mark] = int(is_clear.sum())
        uncounted = uncounted.filter(~is_clear)
        if votes[mark] > len(column) / 2:
            return mark
    marked = uncounted.filter(uncounted.str.contains("[.,]"))
    for cell, count in marked.alias("cell").value_counts().iter_rows():
        votes[cell_rules.decimal_mark(cell)] += count
    if votes["."] == votes[","]:
        return None
    return "." if votes["."] > votes[","] else ","


def looks_numeric(column: pl.Series) -> bool:
    """Tell whether most of the first filled cells are numbers."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    sample = text(column.drop_nulls().head(200)).drop_nulls()
    return 2 * try_numbers(sample, decimal_mark(sample)).count() > len(sample)


def _clear_numbers(column: pl.Series, mark: str | None) -> pl.Series:
    """Read the cells that are plain numbers or that show this mark, and leave the rest null."""
    plain = column.cast(pl.Float64, strict=False).fill_nan(None)
    if mark == ",":
        plain = where(~column.str.contains(".", literal=True), plain)
    if mark is None or plain.null_count() == column.null_count():
        return plain
    clear = where(plain.is_null() & column.str.contains(_CLEAR_NUMBERS[mark]), column)
    digits = clear.str.replace_all(f"[^-0-9{mark}]", "").str.replace(",", ".", literal=True)
    return plain.fill_null(digits.cast(pl.Float64))


def _or_blank(rule: Callable[[str], object]) -> Callable[[str], object]:
    """Make a rule that gives a blank where this one raises."""

    def lenient_rule(cell: str) -> object:
        try:
            return rule(cell)
        except RuleError:
            return None

    return lenient_rule
