"""The kinds of event that a state's log holds.

Each event has a sequence number, from 1 and without gaps, and is never changed. An event that is
about a payment names it by that payment's sequence number.

To add a kind, write its class here, give it the next number in `KINDS`, and add it to `Event`. If
it changes scores, `serve.memory.Memory.follow` applies it. Kinds with `array_like` are stored as
JSON arrays, so a new field goes last, with a default.
"""

from typing import Any

import msgspec

from fraudsieve.decisions.decisions import Action
from fraudsieve.decisions.rules.entries import Spans
from fraudsieve.decisions.rules.lists import RangeSize
from fraudsieve.durations import NEVER
from fraudsieve.payments.labels import LabelSource
from fraudsieve.store.state_schema import StateSchema

Cells = dict[str, Any]
"""A payment's columns in their stored form. A blank is None, and what was not sent is absent."""

REPEAT_MARK = "\x1f"
"""Stands between an id and a count, where one file of history gave the id several times."""

LONGEST_RUN = 256
"""The most payments that one `Label` is about, which bounds the search for a payment's labels."""


class Payment(msgspec.Struct, frozen=True):
    """A payment, as a client sent it or a history gave it."""

    sequence: int
    id: str
    time: int
    cells: Cells


class Supplement(msgspec.Struct, frozen=True):
    """A payment's cells once more, with the columns that a later history added."""

    payment: int
    cells: Cells


class Reason(msgspec.Struct, frozen=True, array_like=True):
    """A feature that raised an alert's score."""

    feature: str
    value: float | None
    weight: float


class Decision(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """The answer that a payment got. A payment has at most one."""

    payment: int
    score: float
    action: Action
    model: str
    reasons_text: str | None = None
    reasons: tuple[Reason, ...] = ()
    chance: float | None = None
    """For a would-be block that had a draw, its chance of being let through."""
    rules_version: str | None = None
    """That of the rule file in force, if there was one."""
    rule: str | None = None
    """The name of the rule that decided, if one did."""


class Label(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """A verdict on a payment. `payments.labels.Verdicts` explains the fields."""

    payment: int
    fraud: bool
    source: LabelSource
    run: int = 1
    """How many consecutive payments it is about, since a history is mostly genuine payments."""
    reach: int = 0
    """For a label from a history, the time of that history's last payment."""
    given_at: int = NEVER
    label_time: int = NEVER


class Outcome(msgspec.Struct, frozen=True, array_like=True):
    """Whether a payment failed to go through. Of a payment's outcomes, the last stands."""

    payment: int
    failed: bool


class ListEdit(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """A value or a range was put on a list or, with no `spans`, taken off it."""

    list_name: str
    token: str
    edited_at: int
    """By the machine's clock."""
    spans: Spans = ()
    replaced: Spans = ()
    """The entries that the list's file had for it then."""
    size: RangeSize | None = None
    note: str | None = None
    """Masked."""


class HistoryImport(msgspec.Struct, frozen=True):
    """The end of the payments that a history added. Later payments were sent by clients."""

    latest_times: list[int]
    """The times of the newest payments so far, from which the stream's clock goes on."""


class Deployment(msgspec.Struct, frozen=True):
    """A model began to serve."""

    model: str
    look_back: int
    state_schema: StateSchema
    key_fingerprint: str
    deployed_at: int
    """By the machine's clock."""
    stream_time: int | None
    """When payments were arriving or, in an empty state, when the training log ended."""
    rules_version: str | None = None


Event = Payment | Supplement | Decision | Label | Outcome | HistoryImport | Deployment | ListEdit

KINDS: dict[type[msgspec.Struct], int] = {
    Payment: 0,
    Decision: 1,
    Label: 2,
    Supplement: 3,
    HistoryImport: 4,
    Deployment: 5,
    Outcome: 6,
    ListEdit: 7,
}
"""The number under which each kind is stored."""
