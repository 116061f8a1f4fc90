"""Which payments of a batch are repeats, which are refused, and which need a decision."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fraudsieve.io.times import show
from fraudsieve.serve.memory import Memory
from fraudsieve.serve.refusals import RequestError, in_field, in_item
from fraudsieve.serve.requests import PostedPayment
from fraudsieve.serve.stream_clock import is_too_late, tomorrow, wall_clock
from fraudsieve.store.events import Decision, Payment
from fraudsieve.store.interface import Store
from fraudsieve.store.queries import decisions_on
from fraudsieve.store.state_schema import StateSchema


class Admission:
    """Sorts the payments of these requests by id, into `decided` and `undecided`.

    The log's head must be locked, and memory must have followed to it.
    """

    def __init__(
        self,
        store: Store,
        memory: Memory,
        state_schema: StateSchema,
        requests: Sequence[Sequence[PostedPayment]],
    ) -> None:
        self._store = store
        self._memory = memory
        self._time_column = state_schema.schema.time
        self._earliest = memory.earliest
        self._tomorrow = tomorrow()
        ids = [payment.id for payments in requests for payment in payments]
        self._stored = store.payments_by_id(ids)
        self.decided = _decisions_by_id(store, [*self._stored.values()])
        self.undecided: dict[str, PostedPayment] = {}

    def admit(self, request: Any, payments: Sequence[PostedPayment]) -> None:
        """Take in all of a request's payments, or refuse it and take in none."""
        admitted: dict[str, PostedPayment] = {}
        for place, payment in enumerate(payments):
            twin = admitted.get(payment.id) or self.undecided.get(payment.id)
            earlier = twin or self._stored.get(payment.id)
            try:
                if earlier:
                    _check_same(payment, earlier)
                if not twin and payment.id not in self.decided:
                    self._check_time(payment.time)
                    admitted[payment.id] = payment
            except RequestError as error:
                raise in_item(error, request, place) from None
        self.undecided |= admitted

    def as_events(self) -> tuple[list[Payment], list[Payment]]:
        """Give each undecided payment's event, and those of them that are not history already."""
        payments = []
        new: list[Payment] = []
        next_sequence = self._memory.position + 1
        for posted in self.undecided.values():
            payment = self._stored.get(posted.id)
            if payment is None:
                time = wall_clock() if posted.time is None else posted.time
                payment = Payment(next_sequence + len(new), posted.id, time, posted.cells)
                new.append(payment)
            payments.append(payment)
        return payments, new

    def _check_time(self, time: int | None) -> None:
        if time is None or self._time_column is None or self._earliest <= time <= self._tomorrow:
            return
        if self._memory.clock.is_far_ahead(self._store, time):
            raise in_field(self._time_column.name, "lies far in the future.")
        if time < self._earliest and is_too_late(self._store, time):
            problem = f"is before {show(self._earliest)}, and so too late."
            raise in_field(self._time_column.name, problem)


def _decisions_by_id(store: Store, payments: Sequence[Payment]) -> dict[str, Decision]:
    if not payments:
        return {}
    ids = {payment.sequence: payment.id for payment in payments}
    decisions = decisions_on(store, np.array([*ids]))
    return {ids[sequence]: decision for sequence, decision in decisions.items()}


def _check_same(payment: PostedPayment, earlier: PostedPayment | Payment) -> None:
    for name, value in payment.cells.items():
        if earlier.cells.get(name, value) != value and name not in payment.worked_out:
            raise RequestError(f"A payment with this 'id' came before, with another {name!r}.", 409)
    if payment.time not in (None, earlier.time):
        raise RequestError("A payment with this 'id' came before, with another time.", 409)
