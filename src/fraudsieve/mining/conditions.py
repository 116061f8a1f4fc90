"""The conditions that a mined rule may use, and how many payments each is true of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.kernels import bare_kernel

MOST_VALUES = 60
"""How many values a column may be compared with."""

# With k values below a cell, its bin is 2k, or 2k + 1 if it equals the next value.
_BLANK_BIN = 2 * MOST_VALUES + 1
_ROWS_FOR_QUANTILES = 10_000
_FRAUD_QUANTILES = np.linspace(0, 1, 42)[1:-1]
_TAIL = np.array([0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4])
_GENUINE_QUANTILES = np.concatenate([_TAIL, [0.5], 1 - _TAIL])


class Operator(IntEnum):
    """How a condition tests a cell. As in SQL, no comparison is true of a blank."""

    AT_LEAST = 0
    AT_MOST = 1
    ABOVE = 2
    BELOW = 3
    EQUALS = 4
    DIFFERS = 5
    IS_BLANK = 6
    IS_FILLED = 7


class SimpleCondition(NamedTuple):
    """A test of one column of the matrix."""

    column: int
    operator: Operator
    value: float
    """Without meaning in a test for blanks."""

    def holds(self, cells: Matrix) -> Flags:
        """Test cells of the condition's column."""
        value = np.float32(self.value)
        match self.operator:
            case Operator.AT_LEAST:
                return cells >= value
            case Operator.AT_MOST:
                return cells <= value
            case Operator.ABOVE:
                return cells > value
            case Operator.BELOW:
                return cells < value
            case Operator.EQUALS:
                return np.asarray(cells == value)
            case Operator.DIFFERS:
                return (cells < value) | (cells > value)
            case Operator.IS_BLANK:
                return np.isnan(cells)
            case Operator.IS_FILLED:
                return ~np.isnan(cells)


Conjunction = tuple[SimpleCondition, ...]
"""A mined rule, which is true where all of its conditions are."""


def matching_rows(rule: Conjunction, features: Matrix, rows: Ints) -> Ints:
    """Keep those of the rows that the rule is true of."""
    for condition in rule:
        rows = rows[condition.holds(features[:, condition.column][rows])]
    return rows


class ConditionCounts(NamedTuple):
    """The summed weights of the rows that each possible condition is true of."""

    frauds: Floats
    alerts: Floats


@dataclass(frozen=True)
class BinnedExamples:
    """Labelled payments, binned so that one pass over them counts every possible condition."""

    features: Matrix
    fraud: Flags
    weight: Floats
    """How many payments each row stands for."""
    bins: NDArray[np.uint8]
    values: Floats
    """For each column, the rising values that it may be compared with, then NaN."""
    possible: Ints
    """The conditions, as flat places in an array of columns by operators by values."""

    @classmethod
    def of(
        cls,
        features: Matrix,
        fraud: Flags,
        weight: Floats,
        categories: Mapping[int, Sequence[float]],
    ) -> "BinnedExamples":
        """Bin the features of both classes.

        `categories` gives the columns that have no order, each with the codes that a rule may name.
        """
        width = features.shape[1]
        values = np.full((width, MOST_VALUES), np.nan)
        is_possible = np.zeros((width, len(Operator), MOST_VALUES), np.bool_)
        is_possible[:, [Operator.IS_BLANK, Operator.IS_FILLED], 0] = True
        frauds = _spread(features, np.flatnonzero(fraud))
        genuine = _spread(features, np.flatnonzero(~fraud))
        for column in range(width):
            if column in categories:
                chosen = _commonest(categories[column], frauds[:, column])
                operators = [Operator.EQUALS, Operator.DIFFERS]
            else:
                chosen = _round_thresholds(frauds[:, column], genuine[:, column])
                operators = [Operator.AT_LEAST, Operator.AT_MOST, Operator.ABOVE, Operator.BELOW]
            values[column, : len(chosen)] = chosen
            is_possible[column, operators, : len(chosen)] = True
        # A lower limit that every filled cell meets is more plainly a test for blanks.
        least = np.fmin.reduce(features)[:, None]
        is_possible[:, Operator.AT_LEAST] &= values.astype(np.float32) > least
        is_possible[:, Operator.ABOVE] &= values.astype(np.float32) >= least
        bins = np.empty(features.shape, np.uint8)
        _fill_bins(features, values.astype(np.float32), bins)
        by_column = np.asfortranarray(features)  # as conditions read them
        return cls(by_column, fraud, weight, bins, values, np.flatnonzero(is_possible))

    @cached_property
    def fraud_rate(self) -> float:
        return self.precision(())

    @cached_property
    def columns(self) -> Ints:
        """The column of each possible condition."""
        return self.possible // (len(Operator) * MOST_VALUES)

    def condition(self, number: int) -> SimpleCondition:
        """Get one of the possible conditions, in the order of `count`."""
        shape = (len(self.values), len(Operator), MOST_VALUES)
        column, operator, place = map(int, np.unravel_index(self.possible[number], shape))
        value = 0.0 if operator >= Operator.IS_BLANK else float(self.values[column, place])
        return SimpleCondition(column, Operator(operator), value)

    def totals(self, rows: Ints) -> tuple[float, float]:
        """Count the frauds and all payments that these rows stand for."""
        weight = self.weight[rows]
        return float(weight[self.fraud[rows]].sum()), float(weight.sum())

    def precision(self, rule: Conjunction) -> float:
        """Work out the share of fraud among the payments that a rule is true of."""
        frauds, alerts = self.totals(matching_rows(rule, self.features, np.arange(len(self.fraud))))
        return frauds / alerts

    def count(self, rows: Ints) -> ConditionCounts:
        """Count, among these rows, the frauds and all payments that each condition is true of."""
        histograms = np.zeros((2, len(self.values), _BLANK_BIN + 1))
        _fill_histograms(self.bins, self.fraud, self.weight, rows, histograms)
        genuine, frauds = histograms
        return ConditionCounts(self._by_condition(frauds), self._by_condition(frauds + genuine))

    def _by_condition(self, histogram: Floats) -> Floats:
        running = np.cumsum(histogram[:, :_BLANK_BIN], axis=1)
        filled = running[:, -1:]
        below = running[:, :-1:2]
        equal = histogram[:, 1:_BLANK_BIN:2]
        totals = np.empty((len(histogram), len(Operator), MOST_VALUES))
        totals[:, Operator.AT_LEAST] = filled - below
        totals[:, Operator.AT_MOST] = below + equal
        totals[:, Operator.ABOVE] = filled - below - equal
        totals[:, Operator.BELOW] = below
        totals[:, Operator.EQUALS] = equal
        totals[:, Operator.DIFFERS] = filled - equal
        totals[:, Operator.IS_BLANK] = histogram[:, _BLANK_BIN:]
        totals[:, Operator.IS_FILLED] = filled
        return totals.take(self.possible)


def _spread(features: Matrix, rows: Ints) -> Matrix:
    return features[rows[:: len(rows) // _ROWS_FOR_QUANTILES + 1]]


def _commonest(codes: Sequence[float], frauds: Matrix) -> list[float]:
    """Choose the codes that most frauds have."""
    by_frauds = sorted(codes, key=lambda code: -np.count_nonzero(frauds == code))
    return sorted(by_frauds[:MOST_VALUES])


def _round_thresholds(frauds: Matrix, genuine: Matrix) -> list[float]:
    """Round quantiles of both classes to two digits. Zero is always among the thresholds."""
    thresholds = {0.0}
    for cells, shares in ((frauds, _FRAUD_QUANTILES), (genuine, _GENUINE_QUANTILES)):
        filled = np.sort(cells[np.isfinite(cells)])
        if len(filled):
            quantiles = filled[(shares * len(filled)).astype(np.int64)]
            thresholds.update(float(f"{quantile:.2g}") for quantile in quantiles)
    return sorted(thresholds)


@bare_kernel
def _fill_bins(features: Matrix, values: Matrix, bins: NDArray[np.uint8]) -> None:
    for row in range(len(features)):
        for column in range(len(values)):
            cell = features[row, column]
            number = 0
            for place in range(MOST_VALUES):
                number += (cell > values[column, place]) + (cell >= values[column, place])
            bins[row, column] = _BLANK_BIN if np.isnan(cell) else number


@bare_kernel
def _fill_histograms(
    bins: NDArray[np.uint8], fraud: Flags, weight: Floats, rows: Ints, histograms: Floats
) -> None:
    for row in rows:
        histogram = histograms[int(fraud[row])]
        row_weight = weight[row]
        for column in range(bins.shape[1]):
            histogram[column, bins[row, column]] += row_weight
