"""Whether early disputes run higher than the scores expect, and in which segment.

Three things keep ordinary months quiet. Disputes that crowd on one card, device or merchant count
as one attack. The scores may be off by a factor, which is taken to be gamma-distributed. And the
chance of a false alarm is shared out among the columns, their values and the starting times.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import polars as pl

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.evaluation.early import HighSegment
from fraudsieve.features.feature import number
from fraudsieve.io.times import show
from fraudsieve.payments.entities import NOBODY, EntityCodes, column_keys, dense_codes
from fraudsieve.payments.log import Log
from fraudsieve.payments.privacy import may_stand_in_model
from fraudsieve.schema.exports import TOKEN_PREFIX
from fraudsieve.schema.normal_forms import is_digest
from fraudsieve.schema.schema import Entity

_FALSE_ALARMS = 0.005  # the chance for all payments together, and again for all segments
_LEAST_ATTACKS = 5
_SEGMENTS_NAMED = 3
# Most expected disputes are those of the oldest payments, and would drown an attack that began
# later. So a segment is also tried from the times by which these shares of them have gone by.
_SHARES_BEFORE_START = np.array([0, 0.5, 0.8])
_TRACE = 0.1  # of a dispute, added to those expected before dividing by them

# The factor by which the scores may be off has this mean, and these shapes: a standard deviation
# of 29% for all payments, and of 50% for a segment.
_MEAN_ERROR = 1.25
_SHAPE_OVERALL = 12
_SHAPE_IN_SEGMENT = 4
_EVEN_SHARE = 0.2  # of the expected disputes, spread evenly: no payment is as safe as it may score

_CROWDING_CHANCE = 0.01
_FRAUDS_TO_KNOW_HABITS = 30
_BAND_QUANTILES = np.array([0.01, 0.1, 0.5, 0.9, 0.99])
_NARROW_BAND_QUANTILES = np.linspace(0, 1, 41)[1:-1]
_MOST_EXACT_NUMBERS = 12
_SAMPLE = 20_000


class HighDisputes(NamedTuple):
    run_high: bool
    segments: list[HighSegment]


class _Suspect(NamedTuple):
    chance: float
    """Of as many attacks, times the number of values and starts that were tried."""
    segment: HighSegment
    value: str | int
    start: int
    excess: float
    """Its attacks over those expected."""


_BY_CHANCE = attrgetter("chance")


class DisputeScan:
    """The allowed payments at some sorted rows of a log, with their disputes so far."""

    def __init__(
        self, log: Log, rows: Ints, is_disputed: Flags, expected: Floats, bins: Sequence[pl.Series]
    ) -> None:
        self._log = log
        self._rows = rows
        self._payments = log[rows]
        self._is_disputed = is_disputed
        self._expected = expected
        self._smoothed = (1 - _EVEN_SHARE) * expected + _EVEN_SHARE * expected.mean()
        self._bins = bins
        codes_of = EntityCodes(self._payments.frame, log.schema)
        self._entities = {entity: codes_of(entity) for entity in log.schema.entities}
        for column in bins:
            keys = column_keys(column).fill_null(NOBODY).to_numpy(writable=True)
            self._entities[column.name,] = dense_codes(keys)
        self._crowds = self._crowds_under(self._smoothed)
        so_far = np.cumsum(expected)
        self._starts = np.unique(
            np.searchsorted(so_far, so_far[-1] * _SHARES_BEFORE_START)
        ).tolist()

    def run(self, most_expected: float) -> HighDisputes:
        """Test all payments together against this many disputes, and each segment."""
        if self._is_disputed.sum() < _LEAST_ATTACKS:
            return HighDisputes(False, [])
        attacks = len(np.unique(self._attacks(self._crowds, apart_from=None)))
        overall = _chance_of(np.array([attacks]), np.array([most_expected]), _SHAPE_OVERALL)
        run_high = attacks >= _LEAST_ATTACKS and bool(overall[0] < _FALSE_ALARMS)

        clearest = [self._clearest_in(column) for column in self._columns()]
        limit = _FALSE_ALARMS / max(len(clearest), 1)
        by_column: dict[str, HighSegment] = {}
        for chance, segment, *_ in sorted(filter(None, clearest), key=_BY_CHANCE):
            if chance < limit and not self._is_usual_target(segment.column):
                by_column.setdefault(segment.column, segment)
        return HighDisputes(run_high, list(by_column.values())[:_SEGMENTS_NAMED])

    def _crowds_under(self, expected: Floats) -> dict[Entity, Codes]:
        """Give each dispute its entities' codes where more crowd there than chance explains."""
        crowds = {}
        for entity, codes in self._entities.items():
            is_crowded = _is_crowded(codes, self._is_disputed, expected, _CROWDING_CHANCE)
            crowds[entity] = np.where(is_crowded, codes, NOBODY)[self._is_disputed].astype(np.int32)
        return crowds

    def _attacks(self, crowds: dict[Entity, Codes], apart_from: str | None) -> Ints:
        """Number the disputes' attacks, by the entities that do not have this column."""
        attack = np.arange(self._is_disputed.sum())
        for entity, crowd in crowds.items():
            if apart_from not in entity:
                members = np.flatnonzero(crowd != NOBODY)
                first = np.full(crowd.max() + 1, len(attack))
                np.minimum.at(first, crowd[members], attack[members])
                attack[members] = first[crowd[members]]
        return attack

    def _columns(self) -> Iterator[pl.Series]:
        """Give each payment's segment: in words for an input, and as a code for an entity."""
        schema = self._log.schema
        bin_names = {column.name for column in self._bins}
        yield from (column.fill_null("(blank)") for column in self._bins)
        for name, column in schema.columns.items():
            if column.kind == "category":
                yield self._payments.frame[name].cast(pl.String).fill_null("(blank)")
            elif name == schema.amount:
                amount = np.abs(self._payments.amount)
                yield _bands(name, amount, _BAND_QUANTILES)
                yield _bands(name, amount, _NARROW_BAND_QUANTILES)  # attacks often have one price
            elif column.kind == "number":
                yield _bands(name, self._payments.numbers(name), _BAND_QUANTILES)
            elif (name,) in self._entities and name not in {*bin_names, *(schema.payer or ())}:
                yield pl.Series(name, self._entities[name,]).replace(NOBODY, None)

    def _clearest_in(self, column: pl.Series) -> _Suspect | None:
        """Find the value of this column, and the start, whose disputes are the least likely.

        Where a whole segment is under attack, two or three disputes at one merchant are no crowd.
        So the crowds are found again at the suspect's own rate, until that stops rising.
        """
        suspect = self._clearest_under(self._crowds, column)
        while suspect and suspect.chance < 1:
            is_member = column.eq_missing(suspect.value).to_numpy(writable=True)
            is_member[: suspect.start] = False
            expected = self._smoothed * np.where(is_member, suspect.excess, 1)
            again = self._clearest_under(self._crowds_under(expected), column)
            if again is None or again.chance >= suspect.chance:
                break
            suspect = again
        return suspect

    def _clearest_under(self, crowds: dict[Entity, Codes], column: pl.Series) -> _Suspect | None:
        attack = pl.repeat(None, len(column), dtype=pl.Int64, eager=True)
        attack.scatter(np.flatnonzero(self._is_disputed), self._attacks(crowds, column.name))
        rows = pl.DataFrame({
            "value": column,
            "attack": attack,
            "expected": self._expected,
            "smoothed": self._smoothed,
        })  # fmt: skip
        suspects = (self._clearest_from(start, rows, column.name) for start in self._starts)
        return min(filter(None, suspects), key=_BY_CHANCE, default=None)

    def _clearest_from(self, start: int, rows: pl.DataFrame, column: str) -> _Suspect | None:
        rows = rows[start:]
        values = (
            rows.drop_nulls("value")
            .group_by("value", maintain_order=True)
            .agg(
                pl.col("expected", "smoothed").sum(),
                payments=pl.len(),
                disputes=pl.col("attack").count(),
                attacks=pl.col("attack").drop_nulls().n_unique(),
            )
        )
        candidates = values.filter(pl.col("attacks") >= _LEAST_ATTACKS)
        if candidates.is_empty() or len(values) == 1:
            return None
        counts = candidates["attacks"].to_numpy().astype(np.int64)
        expected = candidates["smoothed"].to_numpy()
        # A segment stands out only by more than the rest runs high.
        attacks_elsewhere = rows["attack"].drop_nulls().n_unique() - counts
        elsewhere = attacks_elsewhere / (self._smoothed[start:].sum() - expected + _TRACE)
        chance = _chance_of(counts, expected * np.maximum(elsewhere, 1), _SHAPE_IN_SEGMENT)

        clearest = candidates.row(int(chance.argmin()), named=True)
        assert self._payments.time is not None
        segment = HighSegment(
            column=column,
            value=_shown(clearest["value"]),
            since=show(self._payments.time[start]),
            payments=clearest["payments"],
            disputes=clearest["disputes"],
            expected=clearest["expected"],
        )
        excess = max(clearest["attacks"] / (clearest["smoothed"] + _TRACE), 1)
        tests = len(values) * len(self._starts)
        return _Suspect(float(chance.min()) * tests, segment, clearest["value"], start, excess)

    def _is_usual_target(self, column: str) -> bool:
        """Tell whether earlier frauds crowded on one such entity too, so that it is no news."""
        entity: Entity = (column,)
        is_bin = any(column == bins.name for bins in self._bins)
        if is_bin or entity not in self._entities:
            return False
        earlier = self._log[: self._rows[0]]
        if earlier.is_fraud.sum() < _FRAUDS_TO_KNOW_HABITS:
            return True
        codes = EntityCodes(earlier.frame, earlier.schema)(entity)
        expected = np.full(len(earlier), earlier.is_fraud.mean())
        limit = _CROWDING_CHANCE / (max(codes.max(), 0) + 1)
        return bool(_is_crowded(codes, earlier.is_fraud, expected, limit).any())


def _is_crowded(codes: Codes, is_fraud: Flags, expected: Floats, limit: float) -> Flags:
    """Mark the frauds whose entity has several, which chance gives less often than the limit."""
    from scipy.special import gammainc  # slow to import, and scoring does without it

    member = codes.astype(np.int64) + 1
    frauds = np.bincount(member, is_fraud)
    is_crowded = (frauds >= 2) & (gammainc(frauds, np.bincount(member, expected)) < limit)
    return np.asarray(is_fraud & (codes != NOBODY) & is_crowded[member])


def _chance_of(counts: Ints, expected: Floats, shape: float) -> Floats:
    """Compute the chance of at least these counts, under the negative binomial distribution."""
    from scipy.special import betainc  # slow to import, and scoring does without it

    mean = _MEAN_ERROR * expected
    return np.asarray(betainc(counts, shape, mean / (mean + shape)))


def _bands(name: str, values: Floats, quantiles: Floats) -> pl.Series:
    """Name each number's band. A column with few values keeps them apart."""
    sample = values[:: len(values) // _SAMPLE + 1]
    edges = np.unique(sample[~np.isnan(sample)])
    if len(edges) <= _MOST_EXACT_NUMBERS:
        return pl.Series(name, values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    edges = np.unique(np.nanquantile(sample, quantiles, method="lower"))
    words = [number(float(edge)) for edge in edges]
    between = [f"{low} to {high}" for low, high in pairwise(words)]
    names = [f"under {words[0]}", *between, f"{words[-1]} or more", "(blank)"]
    band = np.where(np.isnan(values), len(names) - 1, np.searchsorted(edges, values, "right"))
    return pl.Series(name, names).gather(band)


def _shown(value: str | int) -> str | None:
    if isinstance(value, int) or value.startswith(TOKEN_PREFIX) or is_digest(value):
        return None
    return value if may_stand_in_model(value) else None
