"""A model on disk: `model.json`, one file of plain arrays, and `report.html`.

The arrays' file is named after its content and `model.json` names it, so replacing that one file
switches from the old model to the new one in a single step.
"""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np

from fraudsieve.detector import manifest, migrations
from fraudsieve.detector.manifest import Arrays, Json, SavedDetector
from fraudsieve.detector.soundness import flaws
from fraudsieve.errors import InputError
from fraudsieve.io.atomic import replacing

FORMAT = 3
MANIFEST = "model.json"
REPORT = "report.html"
_LOCK = ".fraudsieve-lock"
_ARRAYS = r"arrays-[0-9a-f]{16}\.npz"
_LEFT_BY_A_SAVE = rf"{_ARRAYS}|{_LOCK}|\.(?:{_ARRAYS}|{MANIFEST}|{REPORT})\.[0-9a-f]+"


def check_destination(folder: Path) -> None:
    """Refuse any place but a new or empty folder, or one that holds a model."""
    if not folder.exists():
        return
    if folder.is_dir():
        # Listed first, since another process may finish its save between the two checks.
        if all(re.fullmatch(_LEFT_BY_A_SAVE, file.name) for file in folder.iterdir()):
            return
        path = folder / MANIFEST
        if path.is_file() and re.match(rb'\{\s*"fraudsieve_format"', path.read_bytes()):
            return
    raise InputError(f"{folder} exists and is not a fraudsieve model. Choose another folder.")


def save(folder: Path, saved: SavedDetector, page: str) -> None:
    """Write a detector and its page. Processes that save to one folder take turns."""
    check_destination(folder)
    plain, arrays = manifest.encode(saved)
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    arrays_name = _name_for(archive.getvalue())
    plain = {"fraudsieve_format": FORMAT, "arrays": arrays_name, **plain}
    text = msgspec.json.format(msgspec.json.encode(plain | {"checksum": _checksum(plain)}))

    with _locked(folder):
        # The files move into place innermost first, and only once all three are written.
        with replacing(folder / REPORT) as page_file, replacing(folder / MANIFEST) as manifest_file:
            for file, content in ((page_file, page.encode()), (manifest_file, text)):
                file.write(content)
                file.flush()
            with replacing(folder / arrays_name) as arrays_file:
                arrays_file.write(archive.getvalue())
        for path in folder.iterdir():
            if re.fullmatch(_ARRAYS, path.name) and path.name != arrays_name:
                path.unlink(missing_ok=True)


def load(folder: Path) -> SavedDetector:
    """Read a detector of this format or an earlier one."""
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a fraudsieve model: it has no {MANIFEST}.")
    plain, arrays = _read_files(path)
    try:
        saved = manifest.decode(*migrations.migrate(plain, arrays, FORMAT))
        flaw = next(flaws(saved), None)
    except msgspec.ValidationError as error:
        flaw = str(error)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        flaw = f"a part is missing or misshapen ({error})"
    if flaw:
        raise _damaged(path, flaw)
    return saved


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock  # slow to import, and scoring does without it

    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK, mode=0o666).acquire()  # for whoever may write there
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror or error}.") from None
    with lock:
        yield


def _read_files(path: Path) -> tuple[Json, Arrays]:
    """Read the manifest and the arrays that it names, again if a save came between the two."""
    while True:
        opened = _identity(path)
        plain = _parse(_read(path), path)
        arrays_path = path.with_name(plain["arrays"])
        try:
            content = _read(arrays_path)
        except InputError:
            if _identity(path) == opened:
                raise
            continue
        if _name_for(content) != arrays_path.name:
            raise _damaged(arrays_path, "its content is not what its name says")
        return plain, dict(np.load(io.BytesIO(content), allow_pickle=False))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


class _Header(msgspec.Struct):
    fraudsieve_format: int


def _parse(text: bytes, path: Path) -> Json:
    try:
        plain = msgspec.json.decode(text, type=Json)
        version = msgspec.convert(plain, _Header).fraudsieve_format
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _damaged(path, str(error)) from None
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, not {FORMAT}. Upgrade fraudsieve.")
    if not re.fullmatch(_ARRAYS, str(plain.get("arrays"))):
        raise _damaged(path, "it does not name its arrays")
    checksum = plain.pop("checksum", None)
    if version != 1 and checksum != _checksum(plain):  # format 1 had none
        raise _damaged(path, "it was changed after it was saved")
    return plain


def _checksum(plain: Json) -> str:
    """Hash the manifest's values, whatever their layout in the file."""
    return hashlib.sha256(msgspec.json.encode(plain)).hexdigest()[:16]


def _name_for(content: bytes) -> str:
    return f"arrays-{hashlib.sha256(content).hexdigest()[:16]}.npz"


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is damaged: {cause}. Copy the model again, or retrain it.")
