"""The service's state on disk: one SQLite database of payments, a key, and a lock."""

import os
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import polars as pl

from fraudsieve.detector.migrations import schema_from_format_1
from fraudsieve.durations import NEVER
from fraudsieve.errors import InputError
from fraudsieve.io.atomic import replacing
from fraudsieve.kernels import batches
from fraudsieve.payments.tokens import KEY_FILE, KEY_VARIABLE, Key
from fraudsieve.schema.roles import Column
from fraudsieve.serve.requests import StateSchema

FORMAT = 1
DATABASE = "state.sqlite"
REPEAT = "\x1f"
"""Stands between an id and a count, where one file of history gave the id several times."""

_LOCK = "lock"
_TABLES = f"""
begin;
create table facts (name text primary key, value text not null);
create table payments (
    row integer primary key,
    id text not null unique,
    time integer not null,
    cells text not null,  -- a JSON object
    label integer,
    reported integer,
    posted integer not null default 0,  -- whether the label came through the service
    score real,
    decision text,  -- null for history
    reasons text,
    model text
);
create index by_time on payments (time);
pragma user_version = {FORMAT};
commit;
"""
TYPES: dict[str, Any] = {"row": pl.Int64, "id": pl.String, "time": pl.Int64, "cells": pl.String}
TYPES |= {"label": pl.Int8, "reported": pl.Int64, "posted": pl.Int8, "score": pl.Float64}
TYPES |= dict.fromkeys(["decision", "reasons", "model"], pl.String)
_CELL_TYPES: dict[str, Any] = {"number": pl.Float64, "date": pl.Int64}
_CHUNK = 100_000
_ROWS_A_STATEMENT = 64


class Row(NamedTuple):
    row: int
    id: str
    time: int
    cells: str
    label: int | None = None
    reported: int | None = None
    posted: int = 0
    score: float | None = None
    decision: str | None = None
    reasons: str | None = None
    model: str | None = None


class Store:
    """One connection. Any number may read, beside the one that `own` opens to write."""

    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / DATABASE
        if not path.is_file():
            raise InputError(f"{folder} is not the state of a service: it has no {DATABASE}.")
        self._lock: sqlite3.Connection | None = None
        self.db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        with self.reported():
            self.version = self.value("pragma user_version")
        if self.version > FORMAT:
            self.close()
            raise InputError(f"{path} has format {self.version}, not {FORMAT}. Upgrade fraudsieve.")

    @classmethod
    def own(cls, folder: Path) -> "Store":
        """Open a state, or start one, for this process alone."""
        ours = (KEY_FILE, f".{KEY_FILE}.", _LOCK, "lost+found")
        if folder.exists() and not (folder / DATABASE).exists():  # noqa: SIM102
            if folder.is_file() or not all(file.name.startswith(ours) for file in folder.iterdir()):
                raise InputError(f"{folder} exists and is not a service's state. Choose another.")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        lock = sqlite3.connect(folder / _LOCK, 0, isolation_level=None, check_same_thread=False)
        try:
            lock.executescript("pragma journal_mode = off; begin exclusive")
        except sqlite3.OperationalError:
            lock.close()
            raise InputError(f"Another service is running on {folder}. Stop it first.") from None
        if not (folder / DATABASE).exists():
            (folder / DATABASE).touch(0o600)
        store = cls(folder)
        store._lock = lock
        with store.reported():
            settings = "pragma journal_mode = wal; pragma synchronous = full;"
            store.db.executescript(
                f"{settings} pragma cache_size = -32000; pragma temp_store = memory;"
            )
            if store.version == 0:
                store.db.executescript(_TABLES)
        return store

    def close(self) -> None:
        self.db.close()
        if self._lock:
            self._lock.close()

    @contextmanager
    def reported(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(f"Cannot use {self.folder / DATABASE}: {error}.") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """On disk at the end of the block, or not at all."""
        with self.db:
            self.db.execute("begin")
            yield

    def key(self) -> Key:
        """The state's own key. The first one that it is given, or makes, stays."""
        known, key = self._fact("key"), Key.find(self.folder)
        if known is None and key is None:
            with replacing(self.folder / KEY_FILE) as file:
                os.fchmod(file.fileno(), 0o600)
                file.write(f"{secrets.token_hex(32)}\n".encode())
            key = Key.find(self.folder)
        if key is None or known not in (None, key.fingerprint):
            raise InputError(
                f"{self.folder} was written with {'another' if key else 'a'} key. "
                f"Set {KEY_VARIABLE} to it, or put it back in {self.folder / KEY_FILE}."
            )
        self.db.execute("insert or ignore into facts values ('key', ?)", [key.fingerprint])
        return key

    @property
    def state_schema(self) -> StateSchema | None:
        text = self._fact("schema")
        if text is None:
            return None
        stored = msgspec.json.decode(text)
        if "roles" in stored:
            stored["schema"] = schema_from_format_1(stored["roles"])
        return msgspec.convert(stored, StateSchema)

    @state_schema.setter
    def state_schema(self, state_schema: StateSchema) -> None:
        text = msgspec.json.encode(state_schema).decode()
        self.db.execute("replace into facts values ('schema', ?)", [text])

    def value(self, query: str, *parameters: Any) -> Any:
        return next(iter(self.db.execute(query, parameters).fetchone() or [None]))

    def find(self, ids: Sequence[str]) -> dict[str, Row]:
        query = f"select * from payments where id in ({','.join('?' * len(ids))})"
        return {row[1]: Row(*row) for row in self.db.execute(query, ids)}

    def put(self, rows: Sequence[Row]) -> None:
        self.write_many("replace into payments values {}", [*chain(*rows)], len(TYPES))

    def write_many(self, statement: str, values: Sequence[Any], width: int) -> None:
        """For rows of this many values. One statement for many is quicker than one for each."""
        for part in batches(len(values), _ROWS_A_STATEMENT * width):
            some = values[part]
            places = ",".join([f"({','.join('?' * width)})"] * (len(some) // width))
            self.db.execute(statement.format(places), some)

    def latest_times(self, count: int) -> list[int]:
        """In rising order, of the last payments that were served and the newest of the history."""
        served = (
            "select row, time from payments where decision is not null order by row desc limit :n"
        )
        newest = "select row, time from payments where time <= :end order by time desc limit :n"
        query = f"select time from (select * from ({served}) union select * from ({newest}))"
        found = self.db.execute(query, {"n": count, "end": self.history_end})
        return sorted(time for (time,) in found)[-count:]

    @property
    def history_end(self) -> int | None:
        end = self._fact("history_end")
        return None if end is None else int(end)

    def note_history_until(self, time: int) -> None:
        end = max(time, self.history_end or time)
        self.db.execute("replace into facts values ('history_end', ?)", [str(end)])

    def frames(
        self, columns: Sequence[str], where: str, *parameters: int
    ) -> Iterator[pl.DataFrame]:
        """The chosen payments, a part at a time. There is always one frame."""
        query = f"select {', '.join(columns)} from payments where {where}"
        with closing(self.db.execute(query, parameters)) as cursor:
            while True:
                rows = cursor.fetchmany(_CHUNK)
                lists = list(zip(*rows, strict=True)) or [()] * len(columns)
                pairs = zip(columns, lists, strict=True)
                yield pl.DataFrame([pl.Series(name, cells, TYPES[name]) for name, cells in pairs])
                if len(rows) < _CHUNK:
                    return

    def recall(self, forms: dict[str, Column], since: int, after: int) -> Iterator[pl.DataFrame]:
        """In order of time from `since`, the rows after this one, with some of their `cells`.

        SQLite joins them into JSON Lines, which is quicker than fetching each.
        """
        numbers = {name: TYPES[name] for name in ("row", "time", "label", "reported")}
        line = "".join(f"'\"{name}\":' || coalesce({name}, 'null') || ',' || " for name in numbers)
        line = f"'{{' || {line} '\"cells\":' || cells || '}}'"
        lines = f"select cast(group_concat({line}, char(10)) as blob)"
        where = (
            "+time >= ? and +time < ? and row > ?"
            if after
            else "time >= ? and time < ? and +row > ?"
        )
        edge = f"select time from payments where time > ? order by time limit 1 offset {_CHUNK}"
        while since < NEVER:
            until = NEVER if after or (found := self.value(edge, since)) is None else found
            if text := self.value(f"{lines} from payments where {where}", since, until, after):
                yield pl.read_ndjson(text, schema=numbers | {"cells": _struct(forms)}).sort("time")
            since = until

    def _fact(self, name: str) -> Any:
        return self.value("select value from facts where name = ?", name)


def unpacked(cells: pl.Series, forms: dict[str, Column]) -> pl.DataFrame:
    """Some of the stored columns."""
    return cells.str.json_decode(_struct(forms)).struct.unnest()


def _struct(forms: dict[str, Column]) -> pl.Struct:
    return pl.Struct({name: _CELL_TYPES.get(form.kind, pl.String) for name, form in forms.items()})
