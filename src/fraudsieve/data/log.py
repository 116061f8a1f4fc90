"""The typed log: every payment once, in order of time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraudsieve.arrays import Floats, Ints
from fraudsieve.data import cells, times, tokens
from fraudsieve.data.read import Table
from fraudsieve.data.roles import Column, Roles
from fraudsieve.durations import DAY, MINUTE, NEVER
from fraudsieve.errors import InputError

MAX_AMOUNT = 1e12  # sums are kept in 64 bits, in ten-thousandths

# Working columns. Names from files are trimmed, so none can start with a space.
TIME, LABEL, REPORTED, ID, FILE = " time", " label", " reported", " id", " file"


@dataclass(frozen=True)
class Log:
    """Payments sorted by time, in an order that does not depend on the order they came in."""

    frame: pl.DataFrame
    """The columns of `Roles.columns`: floats, text, or dates as microseconds."""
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

    def numbers(self, name: str | None) -> Floats:
        if name is None:
            return np.full(len(self), np.nan)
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
    tables: Sequence[Table], roles: Roles, chargebacks: pl.DataFrame | None = None
) -> tuple[Log, Ints]:
    """The log of these tables, and for each of their rows, in order, its place in the log."""
    frame, places = read_payments(tables, roles, chargebacks)
    content = frame.select(TIME, LABEL, *sorted(roles.columns)).hash_rows()
    order = frame.select(pl.arg_sort_by(TIME, content)).to_series().to_numpy()
    frame = frame[order]
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order))
    log = Log(
        frame=frame.select(pl.col(FILE), *(frame[name] for name in roles.columns)),
        time=frame[TIME].to_numpy(writable=True) if roles.time else None,
        label=frame[LABEL].fill_null(-1).to_numpy(),
        reported=frame[REPORTED].fill_null(NEVER).to_numpy(),
        delay=roles.delay,
    )
    return log, rank[places]


def read_payments(
    tables: Sequence[Table],
    roles: Roles,
    chargebacks: pl.DataFrame | None,
    key: tokens.Key | None = None,
) -> tuple[pl.DataFrame, Ints]:
    """Each payment once, typed and with its label, and each row's place among them.

    With a `key`, or beside the service's tokens, ids become tokens.
    """
    hashed, key = tokens.plan_hashing(tables, roles, key)
    roles = msgspec.structs.replace(
        roles, columns=roles.columns | dict.fromkeys(hashed, Column("identifier"))
    )
    frames = []
    for table in tables:
        with cells.located(table):
            frames.append(_typed(table, roles, listed_frauds=chargebacks is not None))
    frame = pl.concat(f.with_columns(pl.lit(i).alias(FILE)) for i, f in enumerate(frames))
    if key:
        frame = frame.with_columns(key.payment_ids(frame[ID]), *(key.all(frame[n]) for n in hashed))
    places = np.arange(len(frame))
    if len(frames) > 1:
        frame, places = _count_once(frame, [table.name for table in tables], roles)
    if chargebacks is not None:
        if key:
            chargebacks = chargebacks.with_columns(key.payment_ids(chargebacks[ID]))
        listed = frame.select(ID, TIME).join(chargebacks, on=ID)
        if repeats_payment_time(listed[TIME], listed[REPORTED]):
            chargebacks = chargebacks.drop(REPORTED)
        frame = frame.update(chargebacks, on=ID, maintain_order="left")
    # A label dated before its payment is a placeholder, so the delay applies.
    return frame.with_columns(pl.when(pl.col(REPORTED) >= pl.col(TIME)).then(REPORTED)), places


def repeats_payment_time(time: pl.Series, reported: pl.Series) -> bool:
    """Whether supposed label times are the payments' own, which would make labels known at once."""
    same = ((reported - time).abs() < MINUTE) | (reported == time // DAY * DAY + DAY - 1)
    return 2 * same.sum() > same.count()


def _typed(table: Table, roles: Roles, *, listed_frauds: bool) -> pl.DataFrame:
    frame = table.frame
    needed = [*(roles.time.columns if roles.time else ()), *roles.columns]
    if missing := [repr(name) for name in needed if name not in frame.columns]:
        raise InputError(
            f"{table.name} lacks the column{'s' * (len(missing) > 1)} {', '.join(missing[:10])}. "
            "Add it, or train with --ignore."
        )
    typed = {name: read_column(frame, name, column) for name, column in roles.columns.items()}
    if roles.amount:
        problem = f"is beyond the largest amount, {MAX_AMOUNT:,.0f}."
        cells.refuse(frame[roles.amount], typed[roles.amount].abs() > MAX_AMOUNT, problem)

    def constant(value: int | None, dtype: type[pl.DataType]) -> pl.Series:
        return pl.repeat(value, len(frame), dtype=dtype, eager=True)

    typed[TIME] = times.read_times(frame, roles.time) if roles.time else constant(0, pl.Int64)
    if roles.time:
        cells.refuse(
            times.joined(frame, roles.time),
            typed[TIME].is_null(),
            "is not a time. Every payment needs one.",
        )
    typed[ID] = constant(None, pl.String)
    if roles.id and roles.id in frame:
        typed[ID] = cells.keys(frame[roles.id])
    typed[LABEL] = constant(0 if listed_frauds else None, pl.Int8)
    if roles.label and roles.label in frame:
        typed[LABEL] = cells.labels(frame[roles.label])
    typed[REPORTED] = constant(None, pl.Int64)
    if roles.label_time and roles.label_time.name in frame:
        typed[REPORTED] = times.read_deadlines(frame, roles.label_time)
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
            return times.read_times(frame, times.Clock((name,), format=column.format))


def _count_once(frame: pl.DataFrame, files: list[str], roles: Roles) -> tuple[pl.DataFrame, Ints]:
    """Merge payments that stand in several files. Repeats within one file stay apart."""
    key = frame[ID].hash()
    if frame[ID].has_nulls():
        key = frame.select(TIME, *roles.columns).hash_rows()
    if key.n_unique() == len(frame):
        return frame, np.arange(len(frame))

    # The newer label is the one dated later, else the one in the file that reaches further.
    same = [" key", " repeat"]
    frame = frame.with_columns(key.alias(" key")).with_row_index(" row")
    frame = frame.with_columns(
        pl.int_range(pl.len()).over(" key", FILE, order_by=TIME).alias(" repeat")
    )
    newness = [pl.col(LABEL).is_not_null(), REPORTED, pl.col(TIME).max().over(FILE), LABEL]
    frame = frame.sort(newness, maintain_order=True)
    frame = frame.with_columns(pl.col(" row").last().over(same).alias(" kept")).sort(" row")
    kept = frame[" kept"].to_numpy()
    if len(clashes := (frame[TIME] != frame[TIME].gather(kept)).arg_true()):
        one, other = frame.row(clashes[0], named=True), frame.row(kept[clashes[0]], named=True)
        raise InputError(
            f"{files[one[FILE]]} and {files[other[FILE]]} give the payment {one[ID]!r} different "
            f"times. If ids start again in each file, remove the column {roles.id!r}."
        )
    is_kept = kept == np.arange(len(frame))
    return frame.filter(is_kept), (np.cumsum(is_kept) - 1)[kept]
