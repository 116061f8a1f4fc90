"""The log of events in one table of an SQLite database."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from fraudsieve.kernels import batches
from fraudsieve.payments.typed_frame import ID, TIME
from fraudsieve.schema.schema import Column
from fraudsieve.store.events import KINDS, Cells, Decision, Event, Payment, Supplement
from fraudsieve.store.interface import CELLS, SEQUENCE, IdTakenError, Kind, StoreError

_PAYMENT = KINDS[Payment]

TABLE = """
create table events (
    sequence integer primary key,  -- SQLite gives each row the greatest one plus 1
    kind integer not null,
    payment integer,               -- the payment that the event is about, if any
    id text,                       -- only payments have an id and a time
    time integer,
    body text not null             -- JSON: a payment's cells, or any other event whole
)
"""
INDEXES = (
    "create unique index events_by_id on events (id) where id is not null",
    "create index events_by_time on events (time) where time is not null",
    "create index events_by_payment on events (kind, payment) where id is null",
)

# Nulls stand in the statement, since Python is slow to bind None.
_INSERT = "insert into events (kind, payment, id, time, body) values "
_PAYMENT_ROW = f"({_PAYMENT}, null, ?, ?, ?)"
_OTHER_ROW = "(?, ?, null, null, ?)"

# The cells of the payment `paid`. The first subquery runs once, and mostly spares the second.
_SUPPLEMENTS = f"from events where id is null and kind = {KINDS[Supplement]}"
_LATEST_CELLS = f"""
iif(
    exists (select 1 {_SUPPLEMENTS}),
    coalesce(
        (
            select json_extract(body, '$.cells') {_SUPPLEMENTS} and payment = paid.sequence
            order by sequence desc limit 1
        ),
        paid.body
    ),
    paid.body
)
"""

_ROWS_IN_STATEMENT = 256
_COLUMNS_IN_STATEMENT = 500  # SQLite limits the depth of an expression
_PAYMENTS_IN_FRAME = 50_000
_CELL_TYPES = {"number": pl.Float64, "date": pl.Int64}
_KIND_OF_NUMBER: dict[int, Any] = {number: kind for kind, number in KINDS.items()}

_encode = msgspec.json.Encoder().encode
_decode_cells = msgspec.json.Decoder(Cells).decode


class SqliteStore:
    """A `Store` on one connection, whose methods that protocol describes.

    `path` names the database in errors. A `lock` is held until the store is closed.
    """

    def __init__(
        self, connection: sqlite3.Connection, path: Path, lock: sqlite3.Connection | None = None
    ) -> None:
        self.connection = connection
        self._path = path
        self._lock = lock

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("begin")

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("begin immediate")

    def another_connection(self) -> "SqliteStore":
        with translating_errors(self._path):
            return SqliteStore(connect(self._path), self._path)

    def close(self) -> None:
        self.connection.close()
        if self._lock:
            self._lock.close()

    def head(self) -> int:
        return self._value("select max(sequence) from events") or 0

    def append(self, events: Sequence[Event]) -> None:
        rows = []
        values: list[Any] = []
        for event in events:
            if isinstance(event, Payment):
                rows.append(_PAYMENT_ROW)
                values += (event.id, event.time, _encode(event.cells).decode())
            else:
                rows.append(_OTHER_ROW)
                payment = getattr(event, "payment", None)
                values += (KINDS[type(event)], payment, _encode(event).decode())
        self._insert(rows, values)

    def append_payments(self, payments: pl.DataFrame) -> None:
        values: list[Any] = [None] * (3 * len(payments))
        values[0::3] = payments[ID].to_list()
        values[1::3] = payments[TIME].to_list()
        values[2::3] = payments[CELLS].to_list()
        self._insert([_PAYMENT_ROW] * len(payments), values)

    def events_after(self, position: int) -> dict[int, Event]:
        query = "select sequence, kind, id, time, body from events where sequence > ? order by 1"
        events: dict[int, Event] = {}
        for sequence, kind, payment_id, time, body in self._rows(query, position):
            if kind == _PAYMENT:
                events[sequence] = Payment(sequence, payment_id, time, _decode_cells(body))
            else:
                events[sequence] = msgspec.json.decode(body, type=_KIND_OF_NUMBER[kind])
        return events

    def first(self, kind: type[Kind]) -> Kind | None:
        events = self._events(kind, "payment is null order by sequence limit 1")
        return next(iter(events.values()), None)

    def latest(self, kind: type[Kind]) -> dict[int, Kind]:
        return self._events(kind, "payment is null order by sequence desc limit 1")

    def every(self, kind: type[Kind]) -> list[Kind]:
        events = self._events(kind, "payment is null")
        return [events[sequence] for sequence in sorted(events)]

    def about(self, kind: type[Kind], first: int, last: int) -> dict[int, Kind]:
        return self._events(kind, "payment between ? and ?", first, last)

    def payments_by_id(self, ids: Sequence[str]) -> dict[str, Payment]:
        return {payment.id: payment for payment in self._payments_by("id", ids)}

    def payments_by_sequence(self, sequences: Sequence[int]) -> list[Payment]:
        return self._payments_by("sequence", sequences)

    def latest_served(self, count: int) -> list[Payment]:
        query = f"""
            select paid.sequence, paid.id, paid.time, paid.body
            from events as decided cross join events as paid on paid.sequence = decided.payment
            where decided.id is null and decided.kind = {KINDS[Decision]}
            order by decided.payment desc limit ?
        """
        return self._payments(query, count)

    def latest_times(self, count: int, after: int) -> list[int]:
        query = f"""
            select time from events where sequence > ? and kind = {_PAYMENT}
            order by sequence desc limit ?
        """
        return [time for (time,) in reversed(self._rows(query, after, count))]

    def last_time(self, until: int) -> int | None:
        query = "select time from events where time <= ? order by time desc limit 1"
        time: int | None = self._value(query, until)
        return time

    def payment_frames(
        self, columns: Mapping[str, Column], since: int, until: int, *, with_ids: bool = False
    ) -> Iterator[pl.DataFrame]:
        # SQLite joins each column into one text, which is far quicker than fetching the rows.
        query = f"""
            select
                json_group_array(sequence),
                json_group_array(time),
                {"json_group_array(id)" if with_ids else "null"},
                cast(group_concat(cells, char(10)) as blob)
            from (
                select
                    sequence,
                    time,
                    {"id" if with_ids else "null"},
                    {_LATEST_CELLS if columns else "null"} as cells
                from events as paid
                where time between :since and :until and (time > :since or sequence > :after)
                order by time, sequence limit {_PAYMENTS_IN_FRAME}
            )
        """
        types = {name: _CELL_TYPES.get(form.kind, pl.String) for name, form in columns.items()}
        span = {"since": since, "until": until, "after": 0}
        while True:
            sequences, times, ids, lines = self.connection.execute(query, span).fetchall()[0]
            cells = pl.read_ndjson(lines, schema=types) if lines else pl.DataFrame(schema=types)
            series = [_series(SEQUENCE, sequences, pl.Int64), _series(TIME, times, pl.Int64)]
            if with_ids:
                series.append(_series(ID, ids, pl.String))
            frame = pl.DataFrame([*series, *cells]).sort(TIME, SEQUENCE)
            yield frame
            if len(frame) < _PAYMENTS_IN_FRAME:
                return
            span |= {"since": frame[TIME][-1], "after": frame[SEQUENCE][-1]}

    def lacking(self, names: Sequence[str], since: int, until: int) -> list[int]:
        # Within a JSON string every quotation mark is escaped, so only a key matches.
        keys = [_encode(name).decode() + ":" for name in names]
        lacking: list[tuple[int, int]] = []
        for part in batches(len(keys), _COLUMNS_IN_STATEMENT):
            has_all = " and ".join("instr(cells, ?)" for _ in keys[part])
            query = f"""
                select time, sequence from (
                    select time, sequence, {_LATEST_CELLS} as cells
                    from events as paid where time between ? and ?
                )
                where not ({has_all})
            """
            lacking += self._rows(query, since, until, *keys[part])
        return [sequence for _, sequence in sorted(set(lacking))]

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with translating_errors(self._path), self.connection:
            self.connection.execute(begin)
            yield

    def _insert(self, rows: list[str], values: list[Any]) -> None:
        """Insert many rows with each statement. Each row takes three of the values."""
        for part in batches(len(rows), _ROWS_IN_STATEMENT):
            statement = _INSERT + ",".join(rows[part])
            try:
                self.connection.execute(statement, values[3 * part.start : 3 * part.stop])
            except sqlite3.IntegrityError:
                raise IdTakenError(str(self._path), "two payments have one id") from None

    def _events(self, kind: type[Kind], condition: str, *parameters: int) -> dict[int, Kind]:
        query = f"""
            select json_group_array(sequence), group_concat(body, char(10)) from (
                select sequence, body from events indexed by events_by_payment
                where id is null and kind = {KINDS[kind]} and {condition}
            )
        """
        ((sequences, lines),) = self._rows(query, *parameters)
        events = msgspec.json.Decoder(kind).decode_lines(lines or "")
        return dict(zip(msgspec.json.decode(sequences), events, strict=True))

    def _payments_by(self, column: str, wanted: Sequence[str | int]) -> list[Payment]:
        query = f"""
            select paid.sequence, paid.id, paid.time, {_LATEST_CELLS}
            from json_each(?) as wanted cross join events as paid on paid.{column} = wanted.value
            where paid.kind = {_PAYMENT}
        """
        return self._payments(query, _encode(wanted).decode())

    def _payments(self, query: str, parameter: str | int) -> list[Payment]:
        return [
            Payment(sequence, payment_id, time, _decode_cells(cells))
            for sequence, payment_id, time, cells in self._rows(query, parameter)
        ]

    def _rows(self, query: str, *parameters: str | int) -> list[Any]:
        return self.connection.execute(query, parameters).fetchall()

    def _value(self, query: str, *parameters: int) -> Any:
        rows = self._rows(query, *parameters)
        return rows[0][0] if rows else None


def connect(database: Path | str) -> sqlite3.Connection:
    """Connect to a file or a URI, with no transaction but those that are asked for."""
    return sqlite3.connect(
        database,
        uri=isinstance(database, str),
        isolation_level=None,
        check_same_thread=False,
        cached_statements=2 * _ROWS_IN_STATEMENT,
    )


@contextmanager
def translating_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's errors, and those of a damaged event, into `StoreError`."""
    try:
        yield
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise StoreError(str(path), str(error)) from None


def _series(name: str, json_array: str, dtype: type[pl.DataType]) -> pl.Series:
    return pl.Series(name, msgspec.json.decode(json_array), dtype)
