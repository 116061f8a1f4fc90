"""Whether early disputes run higher than the scores expect, and in which segment.

Three things keep ordinary months quiet. Disputes that crowd on one card, device or merchant count
as one attack. The scores may be off by a factor, which is taken to be gamma-distributed. And the
chance of a false alarm is shared out among the columns, and within each among its values.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.evaluation.early import HighSegment
from fraudsieve.features.feature import number
from fraudsieve.payments.entities import NOBODY, EntityCodes, column_keys, dense_codes
from fraudsieve.payments.log import Log
from fraudsieve.payments.privacy import may_stand_in_model
from fraudsieve.schema.exports import TOKEN_PREFIX
from fraudsieve.schema.normal_forms import is_digest
from fraudsieve.schema.schema import Entity

_FALSE_ALARMS = 0.005  # the chance for all payments together, and again for all segments
_LEAST_ATTACKS = 5
_SEGMENTS_NAMED = 3

# The factor by which the scores may be off has this mean, and these shapes: a standard deviation
# of 29% for all payments, and of 50% for a segment.
_MEAN_ERROR = 1.25
_SHAPE_OVERALL = 12
_SHAPE_IN_SEGMENT = 4
_EVEN_SHARE = 0.2  # of the expected disputes, spread evenly: no payment is as safe as it may score

_CROWDING_CHANCE = 0.01
_FRAUDS_TO_KNOW_HABITS = 30
_BAND_QUANTILES = (0.01, 0.1, 0.5, 0.9, 0.99)
_MOST_EXACT_NUMBERS = 12
_SAMPLE = 20_000


class HighDisputes(NamedTuple):
    run_high: bool
    segments: list[HighSegment]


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
        self._crowds = {entity: self._crowds_of(codes) for entity, codes in self._entities.items()}

    def run(self, most_expected: float) -> HighDisputes:
        """Test all payments together against this many disputes, and each segment."""
        if self._is_disputed.sum() < _LEAST_ATTACKS:
            return HighDisputes(False, [])
        attacks = len(np.unique(self._attacks(apart_from=None)))
        chance = _chance_of(np.array([attacks]), np.array([most_expected]), _SHAPE_OVERALL)
        run_high = attacks >= _LEAST_ATTACKS and bool(chance[0] < _FALSE_ALARMS)

        clearest = [self._clearest_value(column) for column in self._columns()]
        limit = _FALSE_ALARMS / max(len(clearest), 1)
        ranked = sorted(filter(None, clearest), key=lambda candidate: candidate[0])
        segments = [
            segment
            for chance, segment in ranked
            if chance < limit and not self._is_usual_target(segment.column)
        ]
        return HighDisputes(run_high, segments[:_SEGMENTS_NAMED])

    def _crowds_of(self, codes: Codes) -> Codes:
        """Give each dispute its entity's code if more crowd there than chance explains."""
        is_crowded = _is_crowded(codes, self._is_disputed, self._smoothed, _CROWDING_CHANCE)
        return np.where(is_crowded, codes, NOBODY)[self._is_disputed].astype(np.int32)

    def _attacks(self, apart_from: str | None) -> Ints:
        """Number the disputes' attacks, by the entities that do not have this column."""
        attack = np.arange(self._is_disputed.sum())
        for entity, crowd in self._crowds.items():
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
                yield _bands(name, np.abs(self._payments.amount))
            elif column.kind == "number":
                yield _bands(name, self._payments.numbers(name))
            elif (name,) in self._entities and name not in {*bin_names, *(schema.payer or ())}:
                yield pl.Series(name, self._entities[name,]).replace(NOBODY, None)

    def _clearest_value(self, column: pl.Series) -> tuple[float, HighSegment] | None:
        """Find the value whose disputes are the least likely, with that chance times the values."""
        attacks = self._attacks(apart_from=column.name)
        attack = pl.repeat(None, len(column), dtype=pl.Int64, eager=True)
        rows = pl.DataFrame({
            "value": column,
            "attack": attack.scatter(np.flatnonzero(self._is_disputed), attacks),
            "expected": self._expected,
            "smoothed": self._smoothed,
        })  # fmt: skip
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
        suspects = values.filter(pl.col("attacks") >= _LEAST_ATTACKS)
        if suspects.is_empty() or len(values) == 1:
            return None
        counts = suspects["attacks"].to_numpy().astype(np.int64)
        expected = suspects["smoothed"].to_numpy()
        # A segment stands out only by more than the rest runs high.
        elsewhere = (len(np.unique(attacks)) - counts) / (self._smoothed.sum() - expected + 0.1)
        chance = _chance_of(counts, expected * np.maximum(elsewhere, 1), _SHAPE_IN_SEGMENT)
        clearest = suspects.row(int(chance.argmin()), named=True)
        segment = HighSegment(
            column=column.name,
            value=_shown(clearest["value"]),
            payments=clearest["payments"],
            disputes=clearest["disputes"],
            expected=clearest["expected"],
        )
        return float(chance.min()) * len(values), segment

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


def _bands(name: str, values: Floats) -> pl.Series:
    """Name each number's band. A column with few values keeps them apart."""
    sample = values[:: len(values) // _SAMPLE + 1]
    edges = np.unique(sample[~np.isnan(sample)])
    if len(edges) <= _MOST_EXACT_NUMBERS:
        return pl.Series(name, values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    edges = np.unique(np.nanquantile(sample, _BAND_QUANTILES, method="lower"))
    words = [number(float(edge)) for edge in edges]
    between = [f"{low} to {high}" for low, high in pairwise(words)]
    names = [f"under {words[0]}", *between, f"{words[-1]} or more", "(blank)"]
    band = np.where(np.isnan(values), len(names) - 1, np.searchsorted(edges, values, "right"))
    return pl.Series(name, names).gather(band)


def _shown(value: str | int) -> str | None:
    if isinstance(value, int) or value.startswith(TOKEN_PREFIX) or is_digest(value):
        return None
    return value if may_stand_in_model(value) else None
