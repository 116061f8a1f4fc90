"""Whether a model can serve from a state, and the event that records that it does."""

import logging
from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from fraudsieve.detector.model import Model
from fraudsieve.durations import NEVER
from fraudsieve.errors import InputError
from fraudsieve.features.history.coverage import OR_COLD_START, Coverage
from fraudsieve.io.times import show
from fraudsieve.messages import Message, Option
from fraudsieve.payments.joins import Lookup
from fraudsieve.payments.tokens import Key
from fraudsieve.payments.typed_frame import TIME
from fraudsieve.serve.stream_clock import StreamClock, wall_clock
from fraudsieve.store.events import Deployment
from fraudsieve.store.interface import SEQUENCE, Store
from fraudsieve.store.queries import decisions_on, latest_deployment, verdicts_on
from fraudsieve.store.state_schema import StateSchema

_PAYMENTS_TO_JUDGE_CLIENTS_BY = 1000

logger = logging.getLogger(__name__)


def check_clients(
    store: Store, state_schema: StateSchema, serving: StateSchema, lookups: Sequence[Lookup]
) -> None:
    """Refuse to take over from the `serving` model if a client would lack a column.

    Before any client has sent a payment, the history stands in for them.
    """
    keys = {column: lookup.join.column for lookup in lookups for column in lookup.columns}
    sent = dict.fromkeys(keys.get(name, name) for name in state_schema.of_model.required_in(()))
    names = [name for name in sent if name not in serving.required]
    if not names:
        return
    served = store.latest_served(_PAYMENTS_TO_JUDGE_CLIENTS_BY)
    newest = store.last_time(NEVER)
    for name in names:
        without = sum(name not in payment.cells for payment in served)
        if without:
            cause = f"{without:,} of the last {len(served):,} requests lacked"
        elif not served and newest is not None and store.lacking([name], newest, newest):
            cause = "the state lacks"
        else:
            continue
        raise InputError(
            f"The model needs the column {name!r}, which {cause}. Restart with it in ",
            Option("history"),
            " and in the requests.",
        )


def check_tables(
    needed: Sequence[str], lookups: Sequence[Lookup], serving: Sequence[Lookup]
) -> None:
    """Refuse tables that have lost a needed column, which the `serving` ones give to requests."""
    lost = {name for lookup in serving for name in lookup.columns}
    lost -= {name for lookup in lookups for name in lookup.columns}
    for name in needed:
        if name in lost:
            cause = f"The model or a rule needs the column {name!r}, which is no longer in "
            raise InputError(cause, Option("join"), ".")


def check_look_back(store: Store, model: Model, state_schema: StateSchema, now: int) -> None:
    """Refuse a model whose look-back the state lacks, as far as no earlier one needed the same."""
    coverage = model.coverage
    if coverage is None:
        return
    names = state_schema.remembered
    earlier = latest_deployment(store)
    if earlier and coverage.look_back <= earlier.look_back:
        names = [name for name in names if name not in earlier.state_schema.remembered]
    if earlier and names:
        _check_columns(store, names, since=now - coverage.look_back)

    needs_labels = coverage.uses_labels and not state_schema.uses_labels
    if needs_labels or coverage.look_back > state_schema.look_back:
        _check_coverage(store, coverage, state_schema.schema.delay, now)


def warn_of_rule_entities(store: Store, model: Model, state_schema: StateSchema, now: int) -> None:
    """Log each column that rules count by, and that the state lacks within their windows."""
    groups = model.pipeline.full_plan.groups
    for name in state_schema.for_rules:
        delay = state_schema.schema.delay
        look_back = max(group.look_back(delay) for group in groups if name in group.entity)
        if store.lacking([name], now - look_back, NEVER):
            remedy = Message("To count them, restart with them in ", Option("history"), ".")
            cause = f"Some stored payments lack {name!r}, so the rules' features of it miss those."
            logger.warning("%s %s", cause, remedy)


def warn_of_spellings(state_schema: StateSchema) -> None:
    """Log the ids whose spellings the model takes for one, while the state keeps them apart."""
    for name in (*state_schema.remembered, *state_schema.for_rules):
        column = state_schema.schema.columns[name]
        stored_format = state_schema.forms[name].format
        if column.kind == "identifier" and column.format not in (None, stored_format):
            logger.warning(
                "The state keeps spellings of %r apart that the model takes for one, so scores may "
                "differ from those from files. Train on an export, or start a new state.",
                name,
            )


def accepted(state_schema: StateSchema, model: Model) -> StateSchema:
    """Note what a model that has been accepted needs, so that it is not asked for again."""
    return msgspec.structs.replace(
        state_schema,
        look_back=max(state_schema.look_back, model.look_back),
        uses_labels=state_schema.uses_labels or model.pipeline.full_plan.uses_labels,
    )


def record_deployment(
    store: Store, model: Model, state_schema: StateSchema, key: Key, clock: StreamClock
) -> None:
    """Append that this model serves with its rules, unless the log says so already."""
    earlier = latest_deployment(store)
    rules_version = model.pipeline.rules.version if model.pipeline.rules else None
    serving = (model.pipeline.name, rules_version, state_schema)
    if earlier and (earlier.model, earlier.rules_version, earlier.state_schema) == serving:
        return
    deployment = Deployment(
        model=model.pipeline.name,
        look_back=model.look_back,
        state_schema=state_schema,
        key_fingerprint=key.fingerprint,
        deployed_at=wall_clock(),
        stream_time=clock.usual(),
        rules_version=rules_version,
    )
    store.append([deployment])


def _check_columns(store: Store, names: Sequence[str], since: int) -> None:
    lacking = store.lacking(names, since, NEVER)
    if not lacking:
        return
    (last,) = store.payments_by_sequence(lacking[-1:])
    name = next(name for name in names if name not in last.cells)
    raise InputError(
        f"The model needs the column {name!r}, which the state lacks up to {show(last.time)}. "
        "Give it with ",
        Option("history"),
        OR_COLD_START,
    )


def _check_coverage(store: Store, coverage: Coverage, delay: int, now: int) -> None:
    since = now - coverage.look_back - coverage.allowed_gap
    frame = pl.concat(store.payment_frames({}, since, now))
    if frame.is_empty():
        raise InputError(
            "The model needs earlier payments, and the state has none. Give them with ",
            Option("history"),
            OR_COLD_START,
        )
    times = frame[TIME].to_numpy()
    coverage.check_payments(times, np.array([now]))
    # A served payment counts as labelled, since only frauds are posted.
    sequences = frame[SEQUENCE].to_numpy()
    is_labelled = np.isin(sequences, verdicts_on(store, sequences).payment)
    is_labelled[~is_labelled] = np.isin(
        sequences[~is_labelled], [*decisions_on(store, sequences[~is_labelled])]
    )
    coverage.check_labels(times[is_labelled], np.array([now]), delay)
