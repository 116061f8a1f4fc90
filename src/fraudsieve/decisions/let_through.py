"""Allowing a random share of would-be blocks, whose labels then speak for all that were blocked."""

import hashlib
from typing import NamedTuple, Self

import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.decisions.decisions import NO_RULE, Action, Decisions
from fraudsieve.durations import DAY
from fraudsieve.errors import InputError
from fraudsieve.messages import Option
from fraudsieve.payments.batch import Batch
from fraudsieve.payments.entities import NOBODY, entity_keys
from fraudsieve.payments.tokens import Key
from fraudsieve.schema.schema import Schema

_DRAW_BYTES = 6  # which a float holds exactly


def check_share(share: float | None) -> None:
    """Refuse a share with which the draw would decide nothing."""
    if share is not None and not 0 < share < 1:
        problem = f" takes a share above 0 and below 1, such as 0.05; got {share!r}."
        raise InputError(Option("let_through"), problem)


class LetThrough(NamedTuple):
    """The step that gives each of the model's blocks a chance of being allowed.

    The draw is a keyed hash of the payer and the day. So a payer who tries again that day meets the
    same answer, and the order of payments does not matter.
    """

    share: float
    secret: bytes
    schema: Schema

    @classmethod
    def of(cls, share: float, key: Key, schema: Schema) -> Self:
        return cls(float(share), key.secret_for_draws, schema)

    def apply(self, decisions: Decisions, batch: Batch) -> Decisions:
        """Allow the blocks that win their draw, and record every payment's chance.

        A block by a rule has no draw, and no chance.
        """
        is_blocked = decisions.is_blocked
        has_draw = (
            is_blocked if decisions.rule is None else is_blocked & (decisions.rule == NO_RULE)
        )
        blocks = has_draw.nonzero()[0]
        action = decisions.action.copy()
        chance = np.where(is_blocked, 0.0, 1.0)
        if len(blocks):
            chance[blocks] = self.share
            action[blocks[self._draws(batch, blocks) < self.share]] = Action.ALLOW
        return decisions._replace(action=action, chance=chance)

    def _draws(self, batch: Batch, rows: Ints) -> Floats:
        """Give each of these payments a number that is uniform from 0 to 1."""
        days = np.zeros(len(rows), np.int64)
        payers = np.full(len(rows), NOBODY)
        if self.schema.time and batch.time is not None:
            days = batch.time[rows] // DAY
            if self.schema.payer:
                payers = entity_keys(self.schema.payer, self.schema, batch.keys)[rows]

        has_payer = payers != NOBODY
        draws = np.empty(len(rows))
        draws[has_payer] = self._hashed([days[has_payer], payers[has_payer]])
        if not has_payer.all():
            content = self._content(batch, rows[~has_payer])
            draws[~has_payer] = self._hashed([days[~has_payer], *content])
        return draws

    def _content(self, batch: Batch, rows: Ints) -> list[Ints | Floats]:
        """Take the columns that the model reads. A retry's id and time are new, and stay out."""
        return [
            (batch.numbers(name) if column.kind in ("number", "date") else batch.keys(name))[rows]
            for name, column in sorted(self.schema.columns.items())
        ]

    def _hashed(self, columns: list[Ints | Floats]) -> Floats:
        digests = [
            hashlib.blake2s(repr(row).encode(), key=self.secret, digest_size=_DRAW_BYTES).digest()
            for row in zip(*(column.tolist() for column in columns), strict=True)
        ]
        return np.array([int.from_bytes(digest) / 256**_DRAW_BYTES for digest in digests])
