"""A paper's data as a matrix, with its rows to fit on, to choose subsets on, and to test on."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.evaluation.split import Split, split_rows
from fraudsieve.payments.loading import load_rows
from fraudsieve.payments.log import Log
from fraudsieve.schema import names
from fraudsieve.select.subset_scorer import Subset
from fraudsieve.settings import Hints


class LabelledMatrix(NamedTuple):
    """Rows of features, with their labels."""

    matrix: Floats
    fraud: Flags

    def take(self, rows: Ints) -> "LabelledMatrix":
        return LabelledMatrix(self.matrix[rows], self.fraud[rows])

    def with_columns(self, subset: Subset) -> "LabelledMatrix":
        return LabelledMatrix(self.matrix[:, subset], self.fraud)


class SplitMatrix(NamedTuple):
    """A matrix with its labels, and the rows of each part of a split."""

    matrix: Floats
    fraud: Flags
    fit: Ints
    validation: Ints
    """The rows that subsets of the columns are chosen on. A paper may use its test rows."""
    test: Ints

    def take(self, rows: Ints) -> LabelledMatrix:
        return LabelledMatrix(self.matrix[rows], self.fraud[rows])

    def with_blanks_filled(self) -> Self:
        """Replace each blank by its column's median over the rows to fit on."""
        to_fit = pl.from_numpy(self.matrix[self.fit], orient="row")
        medians = to_fit.fill_nan(None).median().fill_null(0).to_numpy()
        return self._replace(matrix=np.where(np.isnan(self.matrix), medians, self.matrix))


class SplitLog(NamedTuple):
    """A data set as `train` reads and splits it."""

    log: Log
    usable: Ints
    """The rows whose labels may be learnt from and judged."""
    places: Ints
    """For each row of the data set, its place in the log."""
    split: Split


def split_as_in_training(frame: pl.DataFrame, label: str, seed: int) -> SplitLog:
    """Read and split a data set as `train` would, by time, but keep the papers' new balances."""
    hints = Hints(label=label, use=names.matching(frame.columns, "new_balance"))
    loaded, places, _ = load_rows(frame, hints)
    split = split_rows(loaded.log, loaded.usable, seed)
    return SplitLog(loaded.log, loaded.usable, places, split)


def sample_by_class(
    rows: Ints, fraud: Flags, *, most_frauds: int, most_genuine: int, seed: int
) -> Ints:
    """Draw at most so many of the rows from each class, and sort them."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    fraud_rows = shuffled[fraud[shuffled]]
    genuine_rows = shuffled[~fraud[shuffled]]
    return np.sort(np.concatenate([fraud_rows[:most_frauds], genuine_rows[:most_genuine]]))
