"""A model on disk: `model.json`, one file of plain arrays, and `report.html`.

The arrays' file is named after its content and `model.json` names it, so replacing that one file
switches from the old model to the new one in a single step.
"""

import hashlib
import io
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from fraudsieve.decisions.policy import Policy
from fraudsieve.detector import migrations
from fraudsieve.detector.model import Examples, Model, Pipeline, Seen
from fraudsieve.errors import InputError
from fraudsieve.evaluation.held_out import HeldOut
from fraudsieve.evaluation.histograms import Histograms
from fraudsieve.evaluation.results import Alert, Summary
from fraudsieve.features.history.coverage import Coverage
from fraudsieve.features.plan import Plan
from fraudsieve.io.atomic import replacing
from fraudsieve.messages import Message, Option
from fraudsieve.models.calibration import Calibration
from fraudsieve.models.predictor import KINDS, Fitted, Inputs
from fraudsieve.schema.roles import Schema

FORMAT = 2
MANIFEST = "model.json"
REPORT = "report.html"
_ARRAYS = r"arrays-[0-9a-f]{16}\.npz"
_OURS = rf"{_ARRAYS}|\.(?:{_ARRAYS}|{MANIFEST}|{REPORT})\.[0-9a-f]+"  # an unfinished save's files

T = TypeVar("T")


class _Header(msgspec.Struct):
    fraudsieve_format: int


class _Manifest(_Header):
    arrays: str
    settings: dict[str, Any]
    schema: Schema
    plan: Plan
    predictor: str
    calibration: Calibration
    policy: Policy
    coverage: Coverage | None
    summary: Summary
    cases: list[Alert] | None = None
    start: int | None = None
    categories: dict[str, list[str]] = {}
    """These three are the `Evidence`, with the array of that name."""


def check_destination(folder: Path) -> None:
    """Refuse any place but a new or empty folder, or one that holds a model."""
    if not folder.exists():
        return
    if folder.is_dir():
        manifest = folder / MANIFEST
        if manifest.is_file() and re.match(rb'\{\s*"fraudsieve_format"', manifest.read_bytes()):
            return
        if all(re.fullmatch(_OURS, file.name) for file in folder.iterdir()):
            return
    raise InputError(f"{folder} exists and is not a fraudsieve model. Choose another folder.")


def save(folder: Path, model: Model, summary: Summary, settings: dict[str, Any], page: str) -> None:
    check_destination(folder)
    pipeline = model.pipeline
    groups: dict[str, Any] = {
        "inputs": pipeline.fitted.inputs,
        "predictor": pipeline.fitted.core,
        "seen": model.seen,
        "validation": model.validation,
        "test": model.test,
        "histograms": model.histograms,
    }
    arrays = {
        f"{name}.{key}": a for name, group in groups.items() for key, a in group._asdict().items()
    }
    arrays["evidence"] = model.examples.codes
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    name = _name_for(buffer.getvalue())
    manifest = _Manifest(
        FORMAT,
        name,
        settings,
        model.schema,
        pipeline.plan,
        next(name for name, kind in KINDS.items() if kind is type(pipeline.fitted.core)),
        pipeline.calibration,
        pipeline.policy,
        model.coverage,
        summary,
        *model.examples[:3],
    )
    text = msgspec.json.format(
        msgspec.json.encode(
            manifest,
            enc_hook=lambda value: value.parts if isinstance(value, Message) else value.tolist(),
        )
    )

    # The files move into place innermost first, and only once all three are written.
    with replacing(folder / REPORT) as report, replacing(folder / MANIFEST) as index:
        for file, content in ((report, page.encode()), (index, text)):
            file.write(content)
            file.flush()
        with replacing(folder / name) as file:
            file.write(buffer.getvalue())
    for stale in folder.iterdir():
        if re.fullmatch(_ARRAYS, stale.name) and stale.name != name:
            stale.unlink(missing_ok=True)


def load(folder: Path) -> tuple[Model, Summary, dict[str, Any]]:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a fraudsieve model: it has no {MANIFEST}.")
    text = _read(path)
    version = _decode(text, _Header, path).fraudsieve_format
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, not {FORMAT}. Upgrade fraudsieve.")
    for earlier in range(version, FORMAT):
        text = msgspec.json.encode(migrations.STEPS[earlier](msgspec.json.decode(text)))
    manifest = _decode(text, _Manifest, path)
    if not re.fullmatch(_ARRAYS, manifest.arrays) or manifest.predictor not in KINDS:
        raise _damaged(path)
    content = _read(folder / manifest.arrays)
    if _name_for(content) != manifest.arrays:
        raise _damaged(folder / manifest.arrays)
    arrays = np.load(io.BytesIO(content), allow_pickle=False)

    def group(name: str, kind: Any) -> Any:
        return kind(**{k: arrays[f"{name}.{k}"] for k in kind._fields if f"{name}.{k}" in arrays})

    fitted = Fitted(group("inputs", Inputs), group("predictor", KINDS[manifest.predictor]))
    pipeline = Pipeline(manifest.plan, fitted, manifest.calibration, manifest.policy)
    if not fitted.is_sound(width=len(pipeline.plan.features())):
        raise _damaged(path)
    cases = manifest.summary.examples if manifest.cases is None else manifest.cases
    codes = arrays.get("evidence", np.empty((0, 0), np.int8))
    model = Model(
        manifest.schema,
        pipeline,
        manifest.coverage,
        group("seen", Seen),
        group("validation", HeldOut),
        group("test", HeldOut),
        Examples(cases, manifest.start, manifest.categories, codes),
        group("histograms", Histograms),
    )
    return model, manifest.summary, manifest.settings


def _name_for(content: bytes) -> str:
    return f"arrays-{hashlib.sha256(content).hexdigest()[:16]}.npz"


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _decode(text: bytes, kind: type[T], path: Path) -> T:
    try:
        return msgspec.json.decode(
            text,
            type=kind,
            dec_hook=lambda _, parts: (
                Message(parts)
                if isinstance(parts, str)
                else Message(*msgspec.convert(parts, list[str | Option]))
            ),
        )
    except msgspec.DecodeError:
        raise _damaged(path) from None


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged or cut short. Copy the model again, or retrain it.")
