"""Putting a summary together."""

import msgspec
import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.decisions.policy import Policy
from fraudsieve.durations import DAY
from fraudsieve.evaluation.data_profile import DataProfile
from fraudsieve.evaluation.drift import Drift
from fraudsieve.evaluation.results import (
    DriftReport,
    FitSummary,
    Inspection,
    ModelComparison,
    Part,
    Performance,
    Summary,
)
from fraudsieve.evaluation.split import Split
from fraudsieve.features.plan import Plan
from fraudsieve.io.times import show
from fraudsieve.messages import Message
from fraudsieve.payments.loading import LoadedLog
from fraudsieve.payments.log import Log
from fraudsieve.schema.roles import Schema
from fraudsieve.settings import Goal

_FEW_FRAUDS = 50


def in_a_line(schema: Schema) -> str:
    found = [f"{role}={column}" for role, column in _role_names(schema).items() if column]
    return ", ".join(found + [f"entity={'+'.join(entity)}" for entity in schema.entities])


def layout(found: LoadedLog) -> Inspection:
    log, schema = found.log, found.schema
    return Inspection(
        log=_part("log", log, np.arange(len(log))),
        unlabelled=int((log.label < 0).sum()),
        roles=_role_names(schema),
        time_read_as=(schema.time.unit or schema.time.format) if schema.time else None,
        label_delay_days=schema.delay / DAY if schema.time else None,
        label_delay_source=schema.delay_source if schema.time else None,
        entities=["+".join(entity) for entity in schema.entities],
        inputs=schema.inputs("number", "category", "date"),
        left_out=dict(sorted(schema.left_out.items())),
        notes=[*map(Message, found.notes)],
    )


def parts(log: Log, split: Split) -> list[Part]:
    names = ("fit", "validation", "test")
    return [_part(name, log, rows) for name, rows in zip(names, split[:3], strict=True)]


def training(
    found: LoadedLog,
    split: Split,
    plan: Plan,
    learnt: FitSummary,
    policy: Policy,
    verdict: Performance,
    data_profile: DataProfile,
    goal: Goal,
) -> Summary:
    return Summary(
        command="train",
        **msgspec.structs.asdict(verdict),
        policy=policy,
        learnt=learnt,
        data_profile=data_profile,
        parts=parts(found.log, split),
        refitted=not goal.is_promise,
        features=len(plan.features()),
        look_back_days=plan.look_back(found.log.delay) / DAY,
        layout=layout(found),
        notes=[*map(Message, found.notes + split.notes + _caveats(verdict))],
    )


def evaluation(
    trained: Summary,
    log: Log,
    rows: Ints,
    verdict: Performance,
    drift: Drift,
    comparison: ModelComparison | None,
    notes: list[str],
) -> Summary:
    return msgspec.structs.replace(
        trained,
        command="evaluate",
        **msgspec.structs.asdict(verdict),
        parts=[_part("evaluated", log, rows)],
        drift=drift,
        against=comparison,
        notes=[*map(Message, notes + _caveats(verdict))],
    )


def drift_report(log: Log, rows: Ints, drift: Drift, notes: list[str]) -> DriftReport:
    return DriftReport(drift, [_part("checked", log, rows)], [*map(Message, notes)])


def revised(trained: Summary, policy: Policy, verdict: Performance) -> Summary:
    return msgspec.structs.replace(trained, policy=policy, **msgspec.structs.asdict(verdict))


def _caveats(verdict: Performance) -> list[str]:
    metrics, notes = verdict.metrics, []
    if metrics.frauds < _FEW_FRAUDS:
        notes.append(f"The figures rest on only {metrics.frauds} frauds, so they are rough.")
    if metrics.average_precision_interval[0] <= metrics.frauds / metrics.payments:
        notes.append("The detector is not shown to be better than chance. Do not rely on it.")
    return notes


def _part(name: str, log: Log, rows: Ints) -> Part:
    start, end = (None, None) if log.time is None else map(show, log.time[rows[[0, -1]]])
    return Part(name, len(rows), int((log.label[rows] == 1).sum()), start, end)


def _role_names(schema: Schema) -> dict[str, str | None]:
    return {
        "label": schema.label,
        "time": schema.time.name if schema.time else None,
        "amount": schema.amount,
        "id": schema.id,
        "label_time": schema.label_time.name if schema.label_time else None,
    }
