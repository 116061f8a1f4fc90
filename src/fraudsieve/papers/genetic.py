"""Genetic feature selection with SMOTE on the ULB data: the paper's Tables 5 to 8."""

import logging
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler

from fraudsieve.arrays import Ints
from fraudsieve.durations import SECOND
from fraudsieve.evaluation.reproduction import Figures, PaperRow, PaperTable, Reproduction
from fraudsieve.io.tables import Table
from fraudsieve.messages import Message
from fraudsieve.papers.data_sets import DataSet
from fraudsieve.papers.measuring import ignoring_convergence, measure_subsets
from fraudsieve.papers.run_settings import QUICK_TREES, RunSettings
from fraudsieve.papers.splits import (
    LabelledMatrix,
    SplitMatrix,
    sample_by_class,
    split_as_in_training,
)
from fraudsieve.select import GeneticSelector
from fraudsieve.select.subset_scorer import Subset

TITLE = (
    "Optimizing Credit Card Fraud Detection: A Genetic Algorithm Approach with Multiple Feature "
    "Selection Methods"
)
_COLUMNS = ["Time", *(f"V{number}" for number in range(1, 29)), "Amount"]
_ULB = DataSet("ULB", "Class", tuple(_COLUMNS), shape=(284_807, 31))
_FIGURES = ["accuracy", "precision", "recall", "F1"]
_MODELS = ("logistic", "tree", "forest")
_QUICK_GENUINE = 20_000
_QUICK_POPULATION = 16
_QUICK_GENERATIONS = 6

# Table 5. The paper's A7 is V7.
_PUBLISHED_SUBSETS = {
    "a1": "V1 V5 V7 V8 V11 V13 V14 V15 V16 V17 V18 V19 V20 V21 V22 V23 V24 Amount",
    "a2": "V1 V6 V13 V16 V17 V22 V23 V28 Amount",
    "a3": "V2 V11 V12 V13 V15 V16 V17 V18 V20 V21 V24 V26 Amount",
    "a4": "V2 V7 V10 V13 V15 V17 V19 V28 Amount",
    "a5": "Time V1 V7 V8 V9 V11 V12 V14 V15 V22 V27 V28 Amount",
}
# Table 7. It repeats Table 8, and Table 6 but for the cells in _DISAGREEMENT.
_PUBLISHED: dict[str, dict[str, Figures]] = {
    "all": {
        "logistic": [99.89, 73.40, 68.31, 70.76],
        "tree": [99.93, 86.51, 76.23, 81.05],
        "forest": [99.93, 90.78, 68.31, 77.96],
    },
    "a1": {
        "logistic": [99.91, 82.27, 57.20, 67.70],
        "tree": [99.92, 75.22, 75.22, 75.22],
        "forest": [99.94, 89.69, 76.99, 82.85],
    },
    "a2": {
        "logistic": [99.89, 79.41, 47.78, 59.66],
        "tree": [99.87, 60.62, 68.14, 64.16],
        "forest": [99.93, 82.69, 76.10, 79.26],
    },
    "a3": {
        "logistic": [99.90, 80.00, 53.09, 63.82],
        "tree": [99.90, 68.80, 76.10, 72.26],
        "forest": [99.94, 85.85, 75.22, 80.18],
    },
    "a4": {
        "logistic": [99.89, 77.94, 46.90, 58.56],
        "tree": [99.91, 72.26, 76.10, 74.13],
        "forest": [99.94, 83.80, 77.87, 80.73],
    },
    "a5": {
        "logistic": [99.77, 34.64, 46.90, 39.84],
        "tree": [99.89, 65.07, 72.56, 68.61],
        "forest": [99.98, 95.34, 72.56, 82.41],
    },
}
_DISAGREEMENT = (
    "The published figures are Table 7's. Table 6 has instead: F1 82.25 for the forest on a1, "
    "recall 57.52 and 49.90 for logistic on a1 and a4, and precision 75.26 for the tree on a4."
)

logger = logging.getLogger(__name__)


class _Search(NamedTuple):
    """The data under one protocol, and the best subsets that the genetic search found in it."""

    data: SplitMatrix
    best_subsets: list[Subset]


def reproduce(tables: Sequence[Table], settings: RunSettings) -> Reproduction:
    """Search for subsets, then measure ours and the paper's, without SMOTE and with it."""
    frame = _ULB.require(tables)
    split_log = split_as_in_training(frame.select(*_COLUMNS, _ULB.label), _ULB.label, settings.seed)
    log = split_log.log
    assert log.time is not None
    matrix = np.column_stack([log.time / SECOND, log.frame.select(_COLUMNS[1:]).to_numpy()])
    fraud = log.is_fraud

    usable = split_log.usable
    fit, test = train_test_split(
        usable, test_size=0.2, stratify=fraud[usable], random_state=settings.seed
    )
    at_random = SplitMatrix(matrix, fraud, fit=fit, validation=test, test=test)
    split = split_log.split
    by_time = SplitMatrix(
        matrix, fraud, fit=split.known, validation=split.validation, test=split.test
    )
    as_published = _search(_scaled(at_random), settings)
    leaks_closed = _search(_scaled(by_time), settings)

    paper_tables = [
        _subsets_table(as_published, leaks_closed),
        _figures_table(as_published, leaks_closed, settings, smote=False),
        _figures_table(as_published, leaks_closed, settings, smote=True),
    ]
    notes = [
        "The paper's protocol is a stratified 80/20 split, with subsets chosen on the test rows.",
        "With the leaks closed, the split follows time and subsets are chosen on validation rows.",
        f"The test rows hold {fraud[test].sum()} and {fraud[split.test].sum()} frauds. With "
        "a hundred, recall is good to about 8 points either way.",
        "The paper does not say whether its figures are with SMOTE, so they stand in both tables.",
        _DISAGREEMENT,
        *_ULB.notes(frame),
    ]
    shortened = None
    if settings.quick:
        shortened = (
            f"forests of {QUICK_TREES} trees; a search of {_QUICK_GENERATIONS} generations of "
            f"{_QUICK_POPULATION} on {_QUICK_GENUINE:,} genuine rows; SMOTE up to one fraud for "
            "ten genuine rows"
        )
    return Reproduction(TITLE, shortened, paper_tables, [Message(note) for note in notes])


def _scaled(data: SplitMatrix) -> SplitMatrix:
    scaler = MinMaxScaler().fit(data.matrix[data.fit])
    return data._replace(matrix=scaler.transform(data.matrix))


def _search(data: SplitMatrix, settings: RunSettings) -> _Search:
    """Search for the subsets on which a forest does best on the validation rows."""
    logger.info("Searching for subsets")
    fit = data.fit[~np.isin(data.fit, data.validation)]
    validation = data.validation
    selector = GeneticSelector(settings.classifier("forest"), random_state=settings.seed)
    if settings.quick:
        fit = _with_fewer_genuine(fit, data, settings.seed)
        validation = _with_fewer_genuine(validation, data, settings.seed)
        selector.set_params(population=_QUICK_POPULATION, generations=_QUICK_GENERATIONS)
    selector.set_params(cv=[(fit, validation)])
    return _Search(data, selector.fit(data.matrix, data.fraud).best_subsets_)


def _with_fewer_genuine(rows: Ints, data: SplitMatrix, seed: int) -> Ints:
    return sample_by_class(
        rows, data.fraud, most_frauds=len(rows), most_genuine=_QUICK_GENUINE // 2, seed=seed
    )


def _subsets_table(as_published: _Search, leaks_closed: _Search) -> PaperTable:
    ranked = zip(
        _PUBLISHED_SUBSETS.values(),
        as_published.best_subsets,
        leaks_closed.best_subsets,
        strict=False,
    )
    rows = [
        PaperRow(str(rank), published, _column_names(protocol), _column_names(closed))
        for rank, (published, protocol, closed) in enumerate(ranked, start=1)
    ]
    return PaperTable("Table 5: the best subsets", figures=[], lines=rows)


def _column_names(subset: Subset) -> str:
    return " ".join(_COLUMNS[column] for column in subset)


def _figures_table(
    as_published: _Search, leaks_closed: _Search, settings: RunSettings, *, smote: bool
) -> PaperTable:
    protocol = _measure_models(as_published, settings, smote=smote)
    closed = _measure_models(leaks_closed, settings, smote=smote)
    rows = [
        PaperRow(
            f"{model}, {subset}",
            published=_PUBLISHED.get(subset, {}).get(model),
            protocol=protocol[subset, model],
            closed=closed.get((subset, model)),
        )
        for subset, model in product(_named_subsets(as_published), _MODELS)
    ]
    title = "Tables 6 to 8, with SMOTE" if smote else "Tables 6 to 8, without SMOTE"
    return PaperTable(title, _FIGURES, rows)


def _named_subsets(search: _Search) -> dict[str, Subset]:
    """List all columns, then the paper's subsets, then those of our search."""
    subsets = {"all": tuple(range(len(_COLUMNS)))}
    for name, columns in _PUBLISHED_SUBSETS.items():
        subsets[name] = tuple(_COLUMNS.index(column) for column in columns.split())
    for rank, subset in enumerate(search.best_subsets, start=1):
        subsets[f"ours {rank}"] = subset
    return subsets


def _measure_models(
    search: _Search, settings: RunSettings, *, smote: bool
) -> dict[tuple[str, str], Figures]:
    """Measure each model on each subset, and give the figures by the names of subset and model."""
    fit = search.data.take(search.data.fit)
    test = search.data.take(search.data.test)
    if smote:
        fit = _after_smote(fit, settings)
    subsets = _named_subsets(search)
    figures = {}
    for model in _MODELS:
        logger.info("Fitting the %s model%s", model, ", after SMOTE" if smote else "")
        classifier = settings.classifier(model)
        with ignoring_convergence():
            by_subset = measure_subsets(classifier, fit, test, list(subsets.values()), _FIGURES)
        for subset, subset_figures in zip(subsets, by_subset, strict=True):
            figures[subset, model] = subset_figures
    return figures


def _after_smote(examples: LabelledMatrix, settings: RunSettings) -> LabelledMatrix:
    """Balance the classes. A quick run adds fewer frauds, where they are rare."""
    smote = SMOTE(random_state=settings.seed)
    fraud_rate = examples.fraud.mean()
    if settings.quick and fraud_rate < 0.3:
        smote.set_params(sampling_strategy=max(0.1, 2 * fraud_rate))
    matrix, fraud = smote.fit_resample(examples.matrix, examples.fraud)
    return LabelledMatrix(matrix, fraud)
