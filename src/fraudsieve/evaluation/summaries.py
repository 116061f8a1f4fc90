"""Putting the results of `inspect`, `train` and `evaluate` together."""

import msgspec
import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.decisions.policy import Policy
from fraudsieve.durations import DAY
from fraudsieve.evaluation.backtest import Backtest
from fraudsieve.evaluation.drift import Drift
from fraudsieve.evaluation.early import EarlyView
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.outcomes import HeldOut
from fraudsieve.evaluation.performance import Measurement
from fraudsieve.evaluation.results import (
    ColumnUse,
    Inspection,
    ModelComparison,
    Part,
    Performance,
    Summary,
)
from fraudsieve.evaluation.stretches import under_policy
from fraudsieve.io.times import show
from fraudsieve.messages import Message
from fraudsieve.payments.loading import LoadedLog
from fraudsieve.payments.log import BaseLog
from fraudsieve.schema.schema import Schema
from fraudsieve.settings import Costs

_FEW_FRAUDS = 50


def role_names(schema: Schema) -> dict[str, str | None]:
    """Name the column that has each role."""
    return {
        "label": schema.label,
        "time": schema.time.name if schema.time else None,
        "amount": schema.amount,
        "id": schema.id,
        "label_time": schema.label_time.name if schema.label_time else None,
    } | ({"status": schema.status} if schema.status else {})


def part(name: str, log: BaseLog, rows: Ints) -> Part:
    """Describe these sorted rows of the log."""
    return Part(
        name=name,
        payments=len(rows),
        frauds=int(log.is_fraud[rows].sum()),
        start=None if log.time is None else show(log.time[rows[0]]),
        end=None if log.time is None else show(log.time[rows[-1]]),
    )


def inspection(log: BaseLog, loaded: LoadedLog[BaseLog]) -> Inspection:
    """Describe how a log was read. `log` is the loaded one, perhaps with a finished schema."""
    schema = log.schema
    return Inspection(
        log=part("log", log, np.arange(len(log))),
        unlabelled=int((~log.is_labelled).sum()),
        roles=role_names(schema),
        time_read_as=(schema.time.unit or schema.time.format) if schema.time else None,
        label_delay_days=schema.delay / DAY if schema.time else None,
        label_delay_source=schema.delay_source if schema.time else None,
        entities=["+".join(entity) for entity in schema.entities],
        inputs=schema.inputs("number", "category", "date"),
        left_out=dict(sorted(schema.left_out.items())),
        notes=loaded.notes,
        columns=_column_uses(schema, loaded.header),
        rows=len(log) + sum(loaded.set_aside.values()),
        set_aside=loaded.set_aside,
        failed=int(log.failed.sum()),
        currency=schema.money.currency if schema.money else None,
        joins=schema.joins,
        dated_labels=schema.dated_chargebacks,
        unknown_blocks=int(log.is_unknown_block.sum()),
        arrival=loaded.arrival,
    )


def _column_uses(schema: Schema, header: list[str]) -> list[ColumnUse]:
    roles: dict[str, list[str]] = {}
    for role, name in role_names(schema).items():
        columns = schema.time_columns if role == "time" else filter(None, [name])
        for column in columns:
            roles.setdefault(column, []).append(role.replace("_", " "))
    if schema.money and schema.money.column:
        roles[schema.money.column] = ["currency"]
    derived = {
        name: column.derivation for name, column in schema.columns.items() if column.derivation
    }
    uses = []
    for name in dict.fromkeys([*header, *derived]):
        reading = schema.columns.get(name)
        use = ColumnUse(
            name=name,
            role=" and ".join(roles.get(name, ())) or None,
            kind=reading.kind if reading else None,
            meaning=reading.meaning.value if reading and reading.meaning else None,
            is_input=reading is not None and name not in schema.left_out,
            in_entities=any(name in entity for entity in schema.entities),
            derived_from=list(derived[name].sources) if name in derived else [],
            feeds=[other for other in derived if name in derived[other].sources],
        )
        uses.append(use)
    return uses


def of_evaluation(
    training: Summary,
    evaluated: Part,
    performance: Performance,
    drift: Drift,
    comparison: ModelComparison | None,
    early: EarlyView | None,
    backtest: Backtest | None,
    notes: list[Message],
) -> Summary:
    """Sum up a trained model on new payments."""
    return msgspec.structs.replace(
        training,
        command="evaluate",
        **msgspec.structs.asdict(performance),
        parts=[evaluated],
        stretches=[],
        drift=drift,
        against=comparison,
        early=early,
        backtest=backtest,
        notes=notes + caveats(performance.metrics),
    )


def with_policy(
    training: Summary, validation: HeldOut, test: Measurement, policy: Policy, costs: Costs
) -> Summary:
    """Sum up a training run again, after its threshold has moved or its costs have changed."""
    performance = test.performance(test.decided_by(policy), policy, costs)
    return msgspec.structs.replace(
        training,
        policy=policy,
        stretches=under_policy(training.stretches, validation, test.held_out, policy),
        **msgspec.structs.asdict(performance),
    )


def caveats(metrics: Metrics) -> list[Message]:
    """Write notes on figures that deserve little trust."""
    notes = []
    if metrics.frauds < _FEW_FRAUDS:
        known = "known " if metrics.ranges else ""
        notes.append(f"The figures rest on only {metrics.frauds} {known}frauds, so they are rough.")
    lowest_likely, _ = metrics.average_precision_interval
    if lowest_likely <= metrics.frauds / metrics.payments and not metrics.ranges:
        notes.append("The detector is not shown to be better than chance. Do not rely on it.")
    return list(map(Message, notes))
