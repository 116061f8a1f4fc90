"""Questions about the log that any `Store` answers alike, and verdicts as `Label` events."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.payments import labels
from fraudsieve.payments.labels import LabelSource, Verdicts
from fraudsieve.store.events import LONGEST_RUN, Decision, Deployment, Label, Outcome
from fraudsieve.store.interface import Kind, Store


def latest_deployment(store: Store) -> Deployment | None:
    """Get the deployment of the model that served last."""
    return next(iter(store.latest(Deployment).values()), None)


def decisions_on(store: Store, payments: Ints) -> dict[int, Decision]:
    """Get the decisions that these payments have, by payment."""
    decisions = _events_near(store, Decision, payments, before=0).values()
    wanted = set(payments.tolist()) if decisions else set()
    return {decision.payment: decision for decision in decisions if decision.payment in wanted}


def outcomes_of(store: Store, payments: Ints) -> dict[int, bool]:
    """Get whether payments failed, for those of these that have an outcome and maybe a few more."""
    outcomes = sorted(_events_near(store, Outcome, payments, before=0).items())
    return {outcome.payment: outcome.failed for _, outcome in outcomes}


def have_failed(store: Store, payments: Ints) -> Flags:
    """Mark those of these payments that are known not to have gone through."""
    outcomes = outcomes_of(store, payments)
    return np.isin(payments, [payment for payment, failed in outcomes.items() if failed])


def verdicts_on(store: Store, payments: Ints) -> Verdicts:
    """Get the verdicts on these payments that no history has replaced.

    Their `recency` is the sequence number.
    """
    return _verdicts_and_reach(store, payments)[0]


def history_labels(store: Store, payments: Ints) -> Verdicts:
    """Get the labels that histories have left these payments with. `recency` is their reach."""
    verdicts, reach = _verdicts_and_reach(store, payments)
    return verdicts._replace(recency=reach).take(~verdicts.is_report)


def as_labels(verdicts: Verdicts) -> list[Label]:
    """Make the events for these verdicts, whose `recency` is the reach of their history.

    Consecutive payments with the same verdict share an event.
    """
    payment = verdicts.payment
    if len(payment) == 0:
        return []
    goes_on = np.diff(payment) == 1
    for field in (*verdicts[1:], payment // LONGEST_RUN):
        goes_on &= field[1:] == field[:-1]
    starts = np.flatnonzero(np.append(True, ~goes_on))
    runs = np.diff(starts, append=len(payment)).tolist()
    rows = zip(*(field.tolist() for field in verdicts.take(starts)), runs, strict=True)
    return [
        Label(first, fraud, LabelSource(source), run, reach, given_at, label_time)
        for first, fraud, source, given_at, label_time, reach, run in rows
    ]


def _verdicts_and_reach(store: Store, payments: Ints) -> tuple[Verdicts, Ints]:
    by_sequence = _events_near(store, Label, payments, before=LONGEST_RUN - 1)
    events = by_sequence.values()
    runs = np.array([label.run for label in events], np.int64)

    def for_each_payment(values: Iterable[int], dtype: type[np.generic]) -> Any:
        return np.fromiter(values, dtype).repeat(runs)

    place_in_run = np.arange(runs.sum()) - (np.cumsum(runs) - runs).repeat(runs)
    verdicts = Verdicts(
        payment=for_each_payment((label.payment for label in events), np.int64) + place_in_run,
        fraud=for_each_payment((label.fraud for label in events), np.bool_),
        source=for_each_payment((label.source for label in events), np.int8),
        given_at=for_each_payment((label.given_at for label in events), np.int64),
        label_time=for_each_payment((label.label_time for label in events), np.int64),
        recency=for_each_payment(by_sequence, np.int64),
    )
    reach = for_each_payment((label.reach for label in events), np.int64)
    kept = labels.unreplaced(verdicts)
    kept = kept[np.isin(verdicts.payment[kept], payments)]
    return verdicts.take(kept), reach[kept]


def _events_near(store: Store, kind: type[Kind], payments: Ints, before: int) -> dict[int, Kind]:
    """Get the events about these payments and the ones `before` each, and maybe a few more."""
    events: dict[int, Kind] = {}
    if len(payments) == 0:
        return events
    payments = np.sort(payments)
    for neighbours in np.split(payments, np.flatnonzero(np.diff(payments) > LONGEST_RUN) + 1):
        events |= store.about(kind, int(neighbours[0]) - before, int(neighbours[-1]))
    return events
