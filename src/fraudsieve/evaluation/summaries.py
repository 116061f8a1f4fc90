"""Putting a summary together."""

import msgspec
import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.decisions.policy import Policy
from fraudsieve.durations import DAY
from fraudsieve.evaluation.data_profile import Portrait
from fraudsieve.evaluation.drift import Drift
from fraudsieve.evaluation.split import Split
from fraudsieve.features.plan import Plan
from fraudsieve.io.times import show
from fraudsieve.payments.loading import Survey
from fraudsieve.payments.log import Log
from fraudsieve.report.summary import Checkup, Duel, Layout, Learnt, Part, Summary, Verdict
from fraudsieve.schema.roles import Roles
from fraudsieve.settings import Goal

_FEW_FRAUDS = 50


def in_a_line(roles: Roles) -> str:
    found = [f"{role}={column}" for role, column in _role_names(roles).items() if column]
    return ", ".join(found + [f"entity={'+'.join(entity)}" for entity in roles.entities])


def layout(found: Survey) -> Layout:
    log, roles = found.log, found.roles
    return Layout(
        log=_part("log", log, np.arange(len(log))),
        unlabelled=int((log.label < 0).sum()),
        roles=_role_names(roles),
        time_read_as=(roles.time.unit or roles.time.format) if roles.time else None,
        label_delay_days=roles.delay / DAY if roles.time else None,
        label_delay_source=roles.delay_source if roles.time else None,
        entities=["+".join(entity) for entity in roles.entities],
        inputs=roles.inputs("number", "category", "date"),
        left_out=dict(sorted(roles.left_out.items())),
        notes=found.notes,
    )


def parts(log: Log, split: Split) -> list[Part]:
    names = ("fit", "validation", "test")
    return [_part(name, log, rows) for name, rows in zip(names, split[:3], strict=True)]


def training(
    found: Survey,
    split: Split,
    plan: Plan,
    learnt: Learnt,
    policy: Policy,
    verdict: Verdict,
    portrait: Portrait,
    goal: Goal,
) -> Summary:
    return Summary(
        command="train",
        **msgspec.structs.asdict(verdict),
        policy=policy,
        learnt=learnt,
        portrait=portrait,
        parts=parts(found.log, split),
        refitted=not goal.is_promise,
        features=len(plan.features()),
        look_back_days=plan.look_back(found.log.delay) / DAY,
        layout=layout(found),
        notes=found.notes + split.notes + _caveats(verdict),
    )


def evaluation(
    trained: Summary,
    log: Log,
    rows: Ints,
    verdict: Verdict,
    drift: Drift,
    duel: Duel | None,
    notes: list[str],
) -> Summary:
    return msgspec.structs.replace(
        trained,
        command="evaluate",
        **msgspec.structs.asdict(verdict),
        parts=[_part("evaluated", log, rows)],
        drift=drift,
        against=duel,
        notes=notes + _caveats(verdict),
    )


def checkup(log: Log, rows: Ints, drift: Drift, notes: list[str]) -> Checkup:
    return Checkup(drift, [_part("checked", log, rows)], notes)


def revised(trained: Summary, policy: Policy, verdict: Verdict) -> Summary:
    return msgspec.structs.replace(trained, policy=policy, **msgspec.structs.asdict(verdict))


def _caveats(verdict: Verdict) -> list[str]:
    metrics, notes = verdict.metrics, []
    if metrics.frauds < _FEW_FRAUDS:
        notes.append(f"The figures rest on only {metrics.frauds} frauds, so they are rough.")
    if metrics.average_precision_interval[0] <= metrics.frauds / metrics.payments:
        notes.append("The detector is not shown to be better than chance. Do not rely on it.")
    return notes


def _part(name: str, log: Log, rows: Ints) -> Part:
    start, end = (None, None) if log.time is None else map(show, log.time[rows[[0, -1]]])
    return Part(name, len(rows), int((log.label[rows] == 1).sum()), start, end)


def _role_names(roles: Roles) -> dict[str, str | None]:
    return {
        "label": roles.label,
        "time": roles.time.name if roles.time else None,
        "amount": roles.amount,
        "id": roles.id,
        "label_time": roles.label_time.name if roles.label_time else None,
    }
