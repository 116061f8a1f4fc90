"""A state's folder: the SQLite database, the key, and the lock that keeps a second process out."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from fraudsieve.errors import InputError
from fraudsieve.io.atomic import replacing
from fraudsieve.payments.tokens import KEY_FILE, KEY_VARIABLE, Key
from fraudsieve.store.interface import Store
from fraudsieve.store.migrations import TABLES_OF_FORMAT_1, copy_from_format_1
from fraudsieve.store.sqlite import INDEXES, TABLE, SqliteStore, connect, translating_errors

FORMAT = 2
DATABASE = "state.sqlite"
_LOCK = "lock"

_WRITER_SETTINGS = """
pragma journal_mode = wal;
pragma synchronous = full;
pragma fullfsync = on;  -- without it, macOS leaves a commit in the drive's cache
pragma secure_delete = fast;  -- some builds would write every page of a dropped table again
pragma cache_size = -32000;
pragma temp_store = memory;
"""


@contextmanager
def starting(folder: Path) -> Iterator[Store]:
    """Open a state, or begin one, for this process alone. The store stays open after the block.

    The block is one transaction with the migration from an earlier format, so a start that is
    refused or killed leaves the database as it was.
    """
    path = folder / DATABASE
    _check_is_ours(folder)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with ExitStack() as on_failure, translating_errors(path):
        lock = on_failure.enter_context(closing(_locked(folder)))
        if not path.exists():
            path.touch(0o600)
        connection = on_failure.enter_context(closing(connect(path)))
        version = _format_of(connection, path)
        connection.executescript(_WRITER_SETTINGS)
        store = SqliteStore(connection, path, lock)
        with store.writing():
            if version < FORMAT:
                _create_log(store, version)
            if version == 1:
                for table in TABLES_OF_FORMAT_1:
                    connection.execute(f"drop table {table}")
            yield store
        _give_back_space(connection)
        on_failure.pop_all()


@contextmanager
def reading(folder: Path) -> Iterator[Store]:
    """See a state as it stands, without changing it. A service may be running on it."""
    path = folder / DATABASE
    if not path.is_file():
        raise InputError(f"{folder} is not the state of a service: it has no {DATABASE}.")
    address = _address_to_read(path)
    with translating_errors(path), closing(connect(address)) as connection:
        store = SqliteStore(connection, path)
        with store.reading():
            version = _format_of(connection, path)
            if version == FORMAT:
                yield store
                return
    # An earlier format is migrated into a temporary database, which has the empty name.
    with translating_errors(path), closing(connect("")) as connection:
        connection.execute("attach ? as earlier", [address])
        store = SqliteStore(connection, path)
        with store.reading():
            _create_log(store, version)
            yield store


def key_of(folder: Path, fingerprint: str | None) -> Key:
    """Find the key that a state was written with. For a new state, make one if none is given."""
    key = Key.find(folder)
    if key is None and fingerprint is None:
        with replacing(folder / KEY_FILE) as draft:
            Path(draft.name).chmod(0o600)
            draft.write(f"{secrets.token_hex(32)}\n".encode())
        key = Key.find(folder)
    if key is None or fingerprint not in (None, key.fingerprint):
        raise InputError(
            f"{folder} was written with {'another' if key else 'a'} key. "
            f"Set {KEY_VARIABLE} to it, or put it back in {folder / KEY_FILE}."
        )
    return key


def _check_is_ours(folder: Path) -> None:
    if not folder.exists() or (folder / DATABASE).exists():
        return
    expected = (KEY_FILE, f".{KEY_FILE}.", _LOCK, "lost+found")
    if folder.is_file() or not all(file.name.startswith(expected) for file in folder.iterdir()):
        raise InputError(f"{folder} exists and is not a service's state. Choose another.")


def _locked(folder: Path) -> sqlite3.Connection:
    """Take the lock: in every version an SQLite transaction, which ends with the process."""
    lock = sqlite3.connect(folder / _LOCK, timeout=0, isolation_level=None, check_same_thread=False)
    try:
        lock.executescript("pragma journal_mode = off; begin exclusive")
    except sqlite3.OperationalError:
        lock.close()
        raise InputError(f"Another service is running on {folder}. Stop it first.") from None
    return lock


def _address_to_read(path: Path) -> str:
    """Write the URI under which to read the database.

    A reader makes the write-ahead files if no service has. Where it cannot, SQLite must be told
    to do without them.
    """
    address = path.resolve().as_uri()
    has_writer = path.with_name(f"{DATABASE}-wal").exists()
    if has_writer or os.access(path.parent, os.W_OK):
        return address
    return f"{address}?immutable=1"


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    """Read the state's format, which is 0 for an empty database."""
    version: int = connection.execute("pragma user_version").fetchall()[0][0]
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, not {FORMAT}. Upgrade fraudsieve.")
    return version


def _create_log(store: SqliteStore, version: int) -> None:
    store.connection.execute(TABLE)
    if version == 1:
        copy_from_format_1(store)
    for index in INDEXES:  # quicker to build at the end than row by row
        store.connection.execute(index)
    store.connection.execute(f"pragma user_version = {FORMAT}")


def _give_back_space(connection: sqlite3.Connection) -> None:
    """Shrink the files after a migration or a large history."""
    query = "select 4 * freelist_count > page_count from pragma_freelist_count, pragma_page_count"
    with suppress(sqlite3.OperationalError):  # without room for a copy, the free pages are reused
        if connection.execute(query).fetchall()[0][0]:
            connection.execute("pragma temp_store = file")
            connection.execute("vacuum")
            connection.execute("pragma temp_store = memory")
    connection.execute("pragma wal_checkpoint(truncate)").fetchall()
