"""The typed log: every payment once, in order of time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraudsieve.arrays import Floats, Ints
from fraudsieve.durations import DAY, MINUTE, NEVER
from fraudsieve.errors import InputError
from fraudsieve.io import cells, periods, times
from fraudsieve.io.read import Table
from fraudsieve.payments import tokens
from fraudsieve.schema.roles import Column, Schema

MAX_AMOUNT = 1e12  # sums are kept in 64 bits, in ten-thousandths

SMALL = 2_000_000  # payments that are not worth cutting up or sampling

T = TypeVar("T")

# Working columns. Names from files are trimmed, so none can start with a space.
TIME, LABEL, REPORTED, ID = " time", " label", " reported", " id"
_STATED = " stated"  # 2 for a label that was stated, 1 for one that was assumed, and 0 for none


@dataclass(frozen=True)
class Log:
    """Payments sorted by time, in an order that does not depend on the order they came in."""

    frame: pl.DataFrame
    """The columns of `Roles.columns`: floats, text, dates as microseconds, and ids as hashes."""
    time: Ints | None
    label: NDArray[np.int8]
    """1 for fraud, 0 for genuine, -1 for unknown."""
    reported: Ints
    """When the label arrived, or NEVER if the log does not say."""
    delay: int

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: slice | Ints) -> "Log":
        return replace(
            self,
            frame=self.frame[rows],
            time=None if self.time is None else self.time[rows],
            label=self.label[rows],
            reported=self.reported[rows],
        )

    def parts(self, rows: Ints, most: int) -> list[Ints]:
        """Sorted rows, in parts of at most this many to work on one by one."""
        return np.array_split(rows, max(-(-len(rows) // most), 1))

    def each(
        self, work: Callable[["Log", Ints], T], parts: Sequence[Ints], look_back: int
    ) -> Iterator[T]:
        """For each part: the work on a stretch that holds it and its look-back, and its rows there.

        All that needs more than times, labels and amounts goes through here, since a log on a
        cluster has only those at hand.
        """
        for rows in parts:
            if len(self) <= SMALL and len(parts) == 1:
                yield work(self, rows)
            else:
                start, end = self.around(rows, look_back)
                yield work(self[start:end], rows - start)

    def around(self, rows: Ints, look_back: int) -> tuple[int, int]:
        """Where the stretch for these sorted rows starts and ends. It cuts no timestamp."""
        if self.time is None or len(rows) == 0:
            return (int(rows[0]), int(rows[-1]) + 1) if len(rows) else (0, 0)
        start, end = np.searchsorted(self.time, self.time[rows[[0, -1]]] + [-look_back, 1])
        return int(start), int(end)

    def numbers(self, name: str | None) -> Floats:
        if name is None:
            return np.broadcast_to(np.nan, len(self))
        return self.frame[name].cast(pl.Float64).to_numpy()

    def looked_up(self, name: str, known: dict[str, float], other: float) -> Floats:
        column = self.frame[name]
        codes = column.replace_strict(known, default=other, return_dtype=pl.Float64)
        return np.where(column.is_null(), np.nan, codes)

    @cached_property
    def known_at(self) -> Ints:
        """When each fraud became known. NEVER for every other payment."""
        assert self.time is not None
        known = np.where(self.reported == NEVER, self.time + self.delay, self.reported)
        return np.where(self.label == 1, known, NEVER)


def read_log(
    tables: list[Table], schema: Schema, chargebacks: pl.DataFrame | None = None
) -> tuple[Log, Ints]:
    """The log of these tables, and for each of their rows, in order, its place in the log.

    The list is emptied, so that a large table can be freed while it is read.
    """
    frame, places = read_payments(tables, schema, chargebacks, keep_ids=False)
    content = frame.select(TIME, LABEL, *sorted(schema.columns)).hash_rows()
    order = frame.select(pl.arg_sort_by(TIME, content)).to_series().to_numpy()
    columns = {name: frame.drop_in_place(name).gather(order) for name in frame.columns}
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order))
    log = Log(
        frame=pl.DataFrame([columns[name] for name in (LABEL, *schema.columns)]),
        time=columns[TIME].to_numpy(writable=True) if schema.time else None,
        label=columns[LABEL].fill_null(-1).to_numpy(),
        reported=columns[REPORTED].fill_null(NEVER).to_numpy(),
        delay=schema.delay,
    )
    return log, rank if places is None else rank[places]


def read_payments(
    tables: list[Table],
    schema: Schema,
    chargebacks: pl.DataFrame | None,
    key: tokens.Key | None = None,
    *,
    keep_ids: bool,
) -> tuple[pl.DataFrame, Ints | None]:
    """Each payment once, typed and with its label, and if some merged, each row's place.

    With a `key`, or beside the service's tokens, ids become tokens. Unless they are to be kept,
    they end as 64-bit hashes, which are all that tells entities apart.
    """
    hashed, key = tokens.plan_hashing(
        tables, schema, key, [] if chargebacks is None else [chargebacks[ID]]
    )
    kinds = schema.columns | dict.fromkeys(hashed, Column("identifier"))
    is_matched = keep_ids or len(tables) > 1 or chargebacks is not None
    schema = msgspec.structs.replace(schema, columns=kinds, id=schema.id if is_matched else None)

    def finish(column: pl.Series) -> pl.Series:
        column = key.all(column) if key and column.name in hashed else column
        is_hashed = not keep_ids and kinds[column.name].kind == "identifier"
        return cells.where(column.is_not_null(), column.hash()) if is_hashed else column

    files, frames = [(table.name, table.reach) for table in tables], []
    while tables:
        frames.append(_typed(tables.pop(0), schema, finish, listed_frauds=chargebacks is not None))
    frame, places = pl.concat(frames), None
    if key and schema.id:
        frame = frame.with_columns(key.payment_ids(frame[ID]))
    if len(frames) > 1:
        frame, places = _count_once(frame, files, list(map(len, frames)), schema)
    if chargebacks is not None:
        if key:
            chargebacks = chargebacks.with_columns(key.payment_ids(chargebacks[ID]))
        labels = frame.select(ID, LABEL, REPORTED).update(chargebacks, on=ID, maintain_order="left")
        frame = frame.with_columns(labels)
    # A label dated before its payment is a placeholder, so the delay applies.
    frame = frame.with_columns(pl.when(pl.col(REPORTED) >= pl.col(TIME)).then(REPORTED))
    return frame if keep_ids else frame.drop(ID), places


def repeats_payment_time(time: pl.Series, reported: pl.Series) -> bool:
    """Whether supposed label times are the payments' own, which would make labels known at once."""
    same = ((reported - time).abs() < MINUTE) | (reported == time // DAY * DAY + DAY - 1)
    return 2 * same.sum() > same.count()


def _typed(
    table: Table, schema: Schema, finish: Callable[[pl.Series], pl.Series], *, listed_frauds: bool
) -> pl.DataFrame:
    table.require([*(schema.time.columns if schema.time else ()), *schema.columns])
    table = periods.timed(table, schema.time) if schema.time else table
    size, parts = len(table.frame), []
    for start in range(0, max(size, 1), SMALL):  # which bounds what the steps in between take
        part = table.part(start, SMALL)
        with cells.located(part):
            parts.append(_typed_part(part, schema, finish, listed_frauds))
    return pl.concat(parts)


def _typed_part(
    table: Table, schema: Schema, finish: Callable[[pl.Series], pl.Series], listed_frauds: bool
) -> pl.DataFrame:
    frame = table.frame
    if tokens.STATE_COLUMN in frame:
        schema = tokens.as_exported(schema, has_label_times="label_time" in frame)
    typed = {
        n: finish(read_column(frame, n, column).alias(n)) for n, column in schema.columns.items()
    }
    if schema.amount:
        problem = f"is beyond the largest amount, {MAX_AMOUNT:,.0f}."
        cells.refuse(frame[schema.amount], typed[schema.amount].abs() > MAX_AMOUNT, problem)

    def constant(value: int | None, dtype: type[pl.DataType]) -> pl.Series:
        return pl.repeat(value, len(frame), dtype=dtype, eager=True)

    typed[TIME] = (
        periods.payment_times(table, schema.time) if schema.time else constant(0, pl.Int64)
    )
    typed[ID] = constant(None, pl.String)
    if schema.id and schema.id in frame:
        typed[ID] = cells.keys(frame[schema.id])
    typed[LABEL] = constant(0 if listed_frauds else None, pl.Int8)
    if schema.label and schema.label in frame:
        typed[LABEL] = cells.labels(frame[schema.label])
    typed[_STATED] = typed[LABEL].is_not_null().cast(pl.Int8) * 2
    if tokens.ASSUMED_COLUMN in frame:
        typed[_STATED] -= cells.labels(frame[tokens.ASSUMED_COLUMN]).fill_null(0)
    if listed_frauds and not (schema.label and schema.label in frame):
        typed[_STATED] //= 2
    typed[REPORTED] = constant(None, pl.Int64)
    if schema.label_time and schema.label_time.name in frame:
        typed[REPORTED] = times.read_deadlines(frame, schema.label_time)
    return pl.DataFrame(typed)


def read_column(frame: pl.DataFrame, name: str, column: Column) -> pl.Series:
    match column.kind:
        case "number":
            return cells.numbers(frame[name], column.format) + 0.0  # -0.0 and 0.0 are one value
        case "category":
            return cells.categories(frame[name])
        case "text":
            return cells.text(frame[name])
        case "identifier":
            return cells.keys(frame[name])
        case "date":
            return times.read_times(frame, times.TimeColumn((name,), format=column.format))


def _count_once(
    frame: pl.DataFrame, files: list[tuple[str, int | None]], sizes: list[int], schema: Schema
) -> tuple[pl.DataFrame, Ints | None]:
    """Merge payments that stand in several files. Repeats within one file stay apart."""
    key, starts = frame[ID].hash(), np.cumsum([0, *sizes])
    if frame[ID].has_nulls():  # a blank id is matched by content, and so is a file with none
        content = frame.select(TIME, *schema.columns).hash_rows()
        all_have_ids = all(frame[ID][a:b].count() for a, b in pairwise(starts) if a < b)
        key = key.zip_with(frame[ID].is_not_null(), content) if all_have_ids else content
    if not ((ordered := key.sort()) == ordered.shift()).any():
        return frame, None

    # The newer label is the one dated later, else the one in the file that reaches further.
    file = np.repeat(np.arange(len(sizes)), sizes)
    reach = [
        known or frame[TIME][a:b].max()
        for (_, known), a, b in zip(files, starts, starts[1:], strict=False)
    ]
    rows = frame.select(TIME, LABEL, REPORTED, _STATED, key=key, file=file).with_row_index("row")
    rows = rows.filter(key.is_duplicated())
    rows = rows.with_columns(repeat=pl.int_range(pl.len()).over("key", "file", order_by=TIME))
    further = pl.lit(pl.Series(reach, dtype=pl.Int64)).gather(pl.col("file"))
    rows = rows.sort(_STATED, REPORTED, further, LABEL, maintain_order=True)
    kept = np.arange(len(frame))
    kept[rows["row"]] = rows.select(pl.col("row").last().over("key", "repeat")).to_series()
    if len(clashes := (frame[TIME] != frame[TIME].gather(kept)).arg_true()):
        one, other = (files[file[row]][0] for row in (clashes[0], kept[clashes[0]]))
        raise InputError(
            f"{one} and {other} give the payment {frame[ID][clashes[0]]!r} different times. "
            f"If ids start again in each file, remove the column {schema.id!r}."
        )
    is_kept = kept == np.arange(len(frame))
    return frame.filter(is_kept), (np.cumsum(is_kept) - 1)[kept]
