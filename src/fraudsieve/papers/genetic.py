"""Genetic feature selection with SMOTE on the ULB data: the paper's Tables 5 to 8."""

import logging
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler

from fraudsieve.durations import SECOND
from fraudsieve.evaluation.reproduction import Figures, PaperRow, PaperTable, Reproduction
from fraudsieve.io.tables import Table
from fraudsieve.messages import Message
from fraudsieve.papers.protocol import (
    QUICK_TREES,
    DataSet,
    Parts,
    Run,
    honestly,
    measure_subsets,
    some,
    unconverged,
)
from fraudsieve.select import GeneticSelector

TITLE = (
    "Optimizing Credit Card Fraud Detection: A Genetic Algorithm Approach with Multiple Feature "
    "Selection Methods"
)
_COLUMNS = ["Time", *(f"V{number}" for number in range(1, 29)), "Amount"]
_ULB = DataSet("ULB", "Class", tuple(_COLUMNS), 284_807, 31)
_FIGURES = ["accuracy", "precision", "recall", "F1"]
_MODELS = ("logistic", "tree", "forest")
_QUICK_GENUINE = 20_000

# Positions in _COLUMNS: the paper's A7 is V7.
_SUBSETS = {
    "all": tuple(range(30)),
    "a1": (1, 5, 7, 8, 11, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 29),
    "a2": (1, 6, 13, 16, 17, 22, 23, 28, 29),
    "a3": (2, 11, 12, 13, 15, 16, 17, 18, 20, 21, 24, 26, 29),
    "a4": (2, 7, 10, 13, 15, 17, 19, 28, 29),
    "a5": (0, 1, 7, 8, 9, 11, 12, 14, 15, 22, 27, 28, 29),
}
# Table 7, for each of _MODELS. It repeats Table 8, and Table 6 but for the cells in _DISAGREEMENT.
_PUBLISHED: dict[str, list[Figures]] = {
    "all": [
        [99.89, 73.40, 68.31, 70.76],
        [99.93, 86.51, 76.23, 81.05],
        [99.93, 90.78, 68.31, 77.96],
    ],
    "a1": [
        [99.91, 82.27, 57.20, 67.70],
        [99.92, 75.22, 75.22, 75.22],
        [99.94, 89.69, 76.99, 82.85],
    ],
    "a2": [
        [99.89, 79.41, 47.78, 59.66],
        [99.87, 60.62, 68.14, 64.16],
        [99.93, 82.69, 76.10, 79.26],
    ],
    "a3": [
        [99.90, 80.00, 53.09, 63.82],
        [99.90, 68.80, 76.10, 72.26],
        [99.94, 85.85, 75.22, 80.18],
    ],
    "a4": [
        [99.89, 77.94, 46.90, 58.56],
        [99.91, 72.26, 76.10, 74.13],
        [99.94, 83.80, 77.87, 80.73],
    ],
    "a5": [
        [99.77, 34.64, 46.90, 39.84],
        [99.89, 65.07, 72.56, 68.61],
        [99.98, 95.34, 72.56, 82.41],
    ],
}
_DISAGREEMENT = (
    "The published figures are Table 7's. Table 6 has instead: F1 82.25 for the forest on a1, "
    "recall 57.52 and 49.90 for logistic on a1 and a4, and precision 75.26 for the tree on a4."
)

logger = logging.getLogger(__name__)


def reproduce(tables: Sequence[Table], run: Run) -> Reproduction:
    frame = _ULB.require(tables)
    found, _, split = honestly(frame.select(*_COLUMNS, _ULB.label), _ULB.label, run.seed)
    log = found.log
    assert log.time is not None
    matrix = np.column_stack([log.time / SECOND, log.frame.select(_COLUMNS[1:]).to_numpy()])
    fraud = log.label == 1
    fit, test = train_test_split(
        found.usable, test_size=0.2, stratify=fraud[found.usable], random_state=run.seed
    )
    protocols = [
        Parts(matrix, fraud, fit, choose=test, test=test),
        Parts(matrix, fraud, split.known, choose=split.validation, test=split.test),
    ]
    protocols = [
        p._replace(matrix=MinMaxScaler().fit(matrix[p.fit]).transform(matrix)) for p in protocols
    ]
    searches = [_search(parts, run) for parts in protocols]
    subsets = [_SUBSETS | {f"ours {i}": s for i, s in enumerate(best, 1)} for best in searches]

    def names(subset: tuple[int, ...]) -> str:
        return " ".join(_COLUMNS[i] for i in subset)

    ranked = zip(list(_SUBSETS.values())[1:], *searches, strict=False)
    sheets = [
        PaperTable(
            "Table 5: the best subsets",
            [],
            [PaperRow(str(i), *map(names, row)) for i, row in enumerate(ranked, 1)],
        )
    ]
    for smote in (False, True):
        ours = [
            _grid(parts, chosen, run, smote=smote)
            for parts, chosen in zip(protocols, subsets, strict=True)
        ]
        lines = [
            PaperRow(
                f"{model}, {name}",
                _PUBLISHED[name][_MODELS.index(model)] if name in _PUBLISHED else None,
                figures,
                ours[1].get((name, model)),
            )
            for (name, model), figures in ours[0].items()
        ]
        sheets.append(
            PaperTable(f"Tables 6 to 8, {'with' if smote else 'without'} SMOTE", _FIGURES, lines)
        )
    notes = [
        "The paper's protocol is a stratified 80/20 split, with subsets chosen on the test rows.",
        "With the leaks closed, the split follows time and subsets are chosen on validation rows.",
        f"The test rows hold {fraud[test].sum()} and {fraud[split.test].sum()} frauds. With "
        "a hundred, recall is good to about 8 points either way.",
        "The paper does not say whether its figures are with SMOTE, so they stand in both tables.",
        _DISAGREEMENT,
        *_ULB.notes(frame),
    ]
    shortened = (
        f"forests of {QUICK_TREES} trees; a search of 6 generations of 16 on {_QUICK_GENUINE:,} "
        "genuine rows; SMOTE up to one fraud for ten genuine rows"
    )
    return Reproduction(TITLE, shortened if run.quick else None, sheets, [*map(Message, notes)])


def _search(parts: Parts, run: Run) -> list[tuple[int, ...]]:
    logger.info("Searching for subsets")
    fit, choose = parts.fit[~np.isin(parts.fit, parts.choose)], parts.choose
    size: dict[str, Any] = {"population": 16, "generations": 6} if run.quick else {}
    if run.quick:
        fit, choose = (
            some(r, parts.fraud, len(r), _QUICK_GENUINE // 2, run.seed) for r in (fit, choose)
        )
    forest = run.classifier("forest")
    selector = GeneticSelector(forest, cv=[(fit, choose)], random_state=run.seed, **size)
    return selector.fit(parts.matrix, parts.fraud).best_subsets_


def _grid(
    parts: Parts, subsets: dict[str, tuple[int, ...]], run: Run, *, smote: bool
) -> dict[tuple[str, str], Figures]:
    matrix, fraud = parts.take(parts.fit)
    if smote:
        share = max(0.1, 2 * fraud.mean()) if run.quick and fraud.mean() < 0.3 else "auto"
        matrix, fraud = SMOTE(sampling_strategy=share, random_state=run.seed).fit_resample(
            matrix, fraud
        )
    figures: dict[tuple[str, str], Figures] = {}
    for model in _MODELS:
        logger.info("Fitting the %s model%s", model, ", after SMOTE" * smote)
        with unconverged():
            found = measure_subsets(
                run.classifier(model),
                (matrix, fraud),
                parts.take(parts.test),
                [*subsets.values()],
                _FIGURES,
            )
        figures |= dict(zip(product(subsets, [model]), found, strict=True))
    return {cell: figures[cell] for cell in product(subsets, _MODELS)}
