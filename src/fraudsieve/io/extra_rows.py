"""Finding the rows that people and reports put among the payments: totals, units and headers."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from fraudsieve.io import cell_rules, cells
from fraudsieve.io.cell_rules import RuleError
from fraudsieve.io.tables import SetAside

_TOTAL = (
    r"(?i)^\s*(?:(?:grand|sub|sous)[ -]?)?"
    r"(?:totals?|totale|totaal|totaux|totais|sum|suma|soma|somme|summe|gesamt\w*|zwischensumme)\b"
)
_SENTENCE = re.compile(r"[^\W\d_]{2}.* \S|.* [^\W\d_]{2}")
_AROUND_NAME = '\ufeff" '  # where files were joined, each brings its byte-order mark
_SAMPLE = 200  # rows that show what a payment looks like
_FOOTER = 5  # rows

Row = Sequence[str | None]


def find_extra_rows(frame: pl.DataFrame) -> dict[int, SetAside | None]:
    """Find the places of the rows that are no payments, and why. An empty row needs no reason."""
    extra: dict[int, SetAside | None] = dict.fromkeys(_empty_rows(frame))
    if len(frame) - len(extra) < 2:
        return extra
    first_column = frame.to_series().cast(pl.String)
    name = first_column.name or frame.columns[-1]
    is_name = frame[name].cast(pl.String).str.strip_chars(_AROUND_NAME) == name
    for place in is_name.arg_true():
        if _is_header(frame, place):
            extra[place] = SetAside.REPEATED_HEADER

    places = pl.int_range(len(frame), eager=True)
    if extra:
        places = places.filter(~places.is_in(list(extra)))
    if len(places) < 4:
        return extra
    body = _Body(frame, places)
    if body.is_units(_row(frame, places[0])):
        extra[places[0]] = SetAside.UNITS
    for place in reversed(places.tail(_FOOTER).to_list()):
        row = _row(frame, place)
        if body.is_labelled_total(row) or body.is_sum_of_rows_above(row, place):
            extra[place] = SetAside.TOTALS
        elif body.is_note(row):
            extra[place] = SetAside.NOTE
        else:
            break
    if body.holds_values[0]:
        for place in first_column.str.contains(_TOTAL).arg_true():
            if body.is_labelled_total(_row(frame, place)):
                extra[place] = SetAside.TOTALS
    return extra


class _Body:
    """What the rows in the middle of a table have in common, which an extra row lacks."""

    def __init__(self, frame: pl.DataFrame, places: pl.Series) -> None:
        self.frame = frame
        footer = min(_FOOTER, len(places) // 3)
        middle = places.slice(1, len(places) - 1 - footer)
        self.sample = frame[middle.gather_every(len(middle) // _SAMPLE + 1)].cast(pl.String)

    @cached_property
    def holds_values(self) -> Sequence[bool]:
        """For each column, whether it holds numbers, dates or ids."""
        return self._nearly_all(pl.all().str.contains(r"\d"))

    @cached_property
    def is_always_filled(self) -> Sequence[bool]:
        return self._nearly_all(pl.all().fill_null("").str.strip_chars() != "")

    def is_units(self, row: Row) -> bool:
        """Tell whether a row has words where the others have values, and nothing that they have."""
        filled = {place: cell for place, cell in enumerate(row) if cell}
        if any(_number(cell) is not None or re.search(r"\d\d", cell) for cell in filled.values()):
            return False
        if any((self.sample.to_series(place) == cell).any() for place, cell in filled.items()):
            return False
        return len(row) > 1 and any(self.holds_values[place] for place in filled)

    def is_labelled_total(self, row: Row) -> bool:
        """Tell whether a row starts with a word like Total, and is no payment at such a shop."""
        filled = [place for place, cell in enumerate(row) if cell]
        if not filled or not re.match(_TOTAL, row[filled[0]] or ""):
            return False
        if any(self._is_date_or_id(row, place) for place in filled[1:]):
            return False
        return self.holds_values[filled[0]] or self._has_gap(row)

    def is_sum_of_rows_above(self, row: Row, place: int) -> bool:
        if not self._has_gap(row) or any(self._is_date_or_id(row, at) for at in range(len(row))):
            return False
        for column, cell in zip(self.frame.head(place), row, strict=True):
            if _number(cell) is not None:
                mark = cells.decimal_mark(column)
                above = cells.try_numbers(column, mark)
                total = cells.try_numbers(pl.Series([cell]), mark).item() or 0
                if total > (above > 0).sum() > 1 and math.isclose(total, above.sum(), abs_tol=0.5):
                    return True
        return False

    def is_note(self, row: Row) -> bool:
        """Tell whether a row is one sentence, such as "Exported on 3 March"."""
        filled = [cell for cell in row if cell]
        if len(filled) != 1 or not _SENTENCE.match(filled[0]):
            return False
        return sum(self.is_always_filled) > 2

    def _is_date_or_id(self, row: Row, place: int) -> bool:
        cell = row[place]
        if cell is None or not re.search(r"\d\d", cell):
            return False
        return _number(cell) is None and not _SENTENCE.match(cell)

    def _has_gap(self, row: Row) -> bool:
        pairs = zip(row, self.is_always_filled, strict=True)
        return any(cell is None and is_always_filled for cell, is_always_filled in pairs)

    def _nearly_all(self, condition: pl.Expr) -> Sequence[bool]:
        return self.sample.select((condition.mean() >= 0.75).fill_null(False)).row(0)


def is_empty(column: pl.Series) -> pl.Series:
    """Tell for each cell whether it holds nothing but spaces."""
    return column.cast(pl.String).str.strip_chars().fill_null("") == ""


def _empty_rows(frame: pl.DataFrame) -> list[int]:
    places = pl.int_range(len(frame), eager=True)
    for column in frame:
        places = places.filter(is_empty(column.gather(places)))
        if places.is_empty():
            break
    return places.to_list()


def _is_header(frame: pl.DataFrame, place: int) -> bool:
    pairs = zip(frame.row(place), frame.columns, strict=True)
    named = [(cell, name) for cell, name in pairs if name and not name.startswith("Unnamed: ")]
    is_same = all(str(cell).strip(_AROUND_NAME) == name for cell, name in named)
    return is_same and not all(name.isdigit() for _, name in named)


def _row(frame: pl.DataFrame, place: int) -> Row:
    return [None if cell is None else cell_rules.text(str(cell)) for cell in frame.row(place)]


def _number(cell: str | None) -> float | None:
    try:
        return cell_rules.lone_number(cell or "", ".")
    except RuleError:
        return None
