"""What the reproductions share: their data sets, their splits and their figures."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn import metrics
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.errors import InputError
from fraudsieve.evaluation.reproduction import Figures
from fraudsieve.evaluation.split import Split, split_rows
from fraudsieve.io import cells
from fraudsieve.io.read import scan_tables, stack
from fraudsieve.io.tables import Table, located
from fraudsieve.kernels import in_parallel
from fraudsieve.models.baselines import baseline
from fraudsieve.payments.loading import LoadedLog, load_scans
from fraudsieve.payments.log import Log
from fraudsieve.select.shortcuts import find_shortcut, prepare_shortcut
from fraudsieve.select.subset_scorer import Subset
from fraudsieve.settings import Hints

QUICK_TREES = 10
Rows = tuple[Floats, Flags]


class Run(NamedTuple):
    quick: bool
    seed: int

    def classifier(self, name: str, **forest: Any) -> Any:
        return baseline(
            name, self.seed, **({"n_estimators": QUICK_TREES if self.quick else 100} | forest)
        )


class DataSet(NamedTuple):
    """A data set as a paper used it."""

    name: str
    label: str
    marks: tuple[str, ...]
    """Other columns by which it is known."""
    rows: int
    columns: int

    def find(self, tables: Sequence[Table]) -> pl.DataFrame | None:
        frames = [t.frame for t in tables if {self.label, *self.marks} <= set(t.frame.columns)]
        if not frames:
            return None
        frame = stack(frames)
        with located(Table(f"The {self.name} data", frame)):
            return frame.filter(cells.labels(frame[self.label]).is_not_null())

    def require(self, tables: Sequence[Table]) -> pl.DataFrame:
        if (frame := self.find(tables)) is None:
            columns = ", ".join([*self.marks, self.label])
            raise InputError(
                f"This paper needs the {self.name} data set, with the columns {columns}."
            )
        return frame

    def notes(self, frame: pl.DataFrame) -> list[str]:
        if frame.shape == (self.rows, self.columns):
            return []
        return [
            f"This is not the paper's whole {self.name} data set: it has {len(frame):,} rows and "
            f"{frame.width} columns, not {self.rows:,} and {self.columns}."
        ]


class Parts(NamedTuple):
    """A matrix with its rows to fit on, to choose subsets on, and to report."""

    matrix: Floats
    fraud: Flags
    fit: Ints
    choose: Ints
    test: Ints

    def take(self, rows: Ints) -> Rows:
        return self.matrix[rows], self.fraud[rows]

    def filled(self) -> "Parts":
        """With each blank as its column's median over the rows to fit on."""
        medians = (
            pl.from_numpy(self.matrix[self.fit], orient="row").fill_nan(None).median().fill_null(0)
        )
        return self._replace(
            matrix=np.where(np.isnan(self.matrix), medians.to_numpy(), self.matrix)
        )


def honestly(frame: pl.DataFrame, label: str, seed: int) -> tuple[LoadedLog[Log], Ints, Split]:
    """The data set as `train` would read and split it."""
    loaded, places = load_scans(scan_tables(frame), Hints(label=label))
    return loaded, places, split_rows(loaded.log, loaded.usable, seed)


def encoded(column: pl.Series) -> Floats:
    """Numbers as they are, and text by its place in the alphabet, as the papers do."""
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.count() < cells.text(column).count():
        numbers = column.rank("dense") - 1.0
    return numbers.to_numpy()


def some(rows: Ints, fraud: Flags, frauds: int, genuine: int, seed: int) -> Ints:
    """At most so many of each class among the rows."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    kinds = shuffled[fraud[shuffled]][:frauds], shuffled[~fraud[shuffled]][:genuine]
    return np.sort(np.concatenate(kinds))


def unconverged() -> AbstractContextManager[None]:
    """The papers leave logistic regression at its default 100 steps, converged or not."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def measure(classifier: Any, fit: Rows, held: Rows, names: Sequence[str]) -> Figures:
    """Fit the classifier, and give the named figures on the held-out rows, in percent."""
    fitted, score = clone(classifier).fit(*fit), None
    if "average precision" in names:
        score = fitted.decision_function(held[0])
    return _figures(fitted.predict(held[0]), score, held[1], names)


def measure_subsets(
    classifier: Any, fit: Rows, held: Rows, subsets: Sequence[Subset], names: Sequence[str]
) -> list[Figures]:
    """As `measure`, for each subset of the columns. Trees are grown as the selectors grow them."""
    kind = find_shortcut(classifier)
    trees = prepare_shortcut(classifier, *fit, held[0]) if kind and kind.is_exact else None

    def figures(subset: Subset) -> Figures:
        if trees is None:
            return measure(
                classifier, (fit[0][:, subset], fit[1]), (held[0][:, subset], held[1]), names
            )
        share = trees.predict([subset])[0]
        return _figures(share > trees.cutoff, share, held[1], names)

    distinct = dict.fromkeys(subsets)
    found = dict(zip(distinct, in_parallel(figures, distinct), strict=True))
    return [found[subset] for subset in subsets]


def _figures(said: Flags, score: Floats | None, fraud: Flags, names: Sequence[str]) -> Figures:
    figures = {
        "accuracy": lambda: metrics.accuracy_score(fraud, said),
        "precision": lambda: metrics.precision_score(fraud, said, zero_division=0),
        "recall": lambda: metrics.recall_score(fraud, said),
        "F1": lambda: metrics.f1_score(fraud, said),
        "AUPR of hard labels": lambda: metrics.average_precision_score(fraud, said),
        "average precision": lambda: metrics.average_precision_score(fraud, score),
    }
    return [100 * float(figures[name]()) for name in names]
