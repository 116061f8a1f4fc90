"""One file of a log, which may stand in an archive or be one sheet of a workbook."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from fraudsieve.errors import InputError
from fraudsieve.io.limits import FREE_GROWTH, check_size

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GZIP_START = b"\x1f\x8b"
_ZSTD_START = b"\x28\xb5"
_COMPRESSED_SUFFIXES = (".gz", ".zst")

# What `zipfile` raises depends on which field of the archive is damaged.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class DataFile:
    """A file that holds one table. As a string, it is what messages call it."""

    path: Path
    member: str | None = None
    """Its name in the ZIP archive at `path`, if it stands in one."""
    sheet: str | None = None
    """The sheet to read, if it is a workbook and the user has named one."""

    def __str__(self) -> str:
        return str(self.full_path)

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def full_path(self) -> Path:
        """The path that it would have if its archive were a folder."""
        return self.path / self.member.lstrip("/") if self.member else self.path

    def read_bytes(self) -> bytes:
        """Read the content, unpacked and decompressed."""
        if self.member is None:
            with self.path.open("rb", buffering=0) as file:  # a buffer would cost a copy
                check_size(self.path, self.path.stat().st_size)
                return self._decompressed(file)
        with self.path.open("rb") as packed, open_zip(self, packed, "a ZIP archive") as archive:
            return self._decompressed(io.BytesIO(archive.read(self.member)))

    def _decompressed(self, file: IO[bytes]) -> bytes:
        start = file.read(2)
        file.seek(0)
        if start not in (_GZIP_START, _ZSTD_START):
            return file.read()
        content = io.BytesIO()
        try:
            with gzip.open(file) if start == _GZIP_START else zstd.open(file) as stream:
                while content.write(stream.read(FREE_GROWTH)):
                    check_size(self.path, content.tell())
        except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError):
            raise InputError(
                f"Cannot read {self}: its compressed data is damaged or cut short."
            ) from None
        return content.getvalue()


def content_suffix(path: Path) -> str:
    """Give the suffix of what a file holds: `.csv` for both `A.CSV` and `a.csv.gz`."""
    name = PurePosixPath(path.name.lower())
    return PurePosixPath(name.stem).suffix if name.suffix in _COMPRESSED_SUFFIXES else name.suffix


@contextmanager
def open_zip(file: DataFile, content: IO[bytes], kind: str) -> Iterator[zipfile.ZipFile]:
    """Open a ZIP archive, and refuse one that is damaged or unpacks to too much.

    `kind` is what the file should be, such as "an Excel workbook".
    """
    try:
        with zipfile.ZipFile(content) as archive:
            check_size(file.path, sum(part.file_size for part in archive.infolist()))
            yield archive
    except InputError:
        raise
    except _ZIP_ERRORS:
        raise damaged(file, kind) from None


def damaged(file: DataFile, kind: str) -> InputError:
    """Make the error for an archive or a workbook that cannot be opened."""
    return InputError(f"Cannot read {file}: it is damaged or has a password, or is not {kind}.")
