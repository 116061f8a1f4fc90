"""Spending aggregates with exhaustive selection on PaySim: the paper's Tables 6 and 8."""

import logging
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fraudsieve.arrays import Flags, Floats
from fraudsieve.balance import TomekBCBSMOTE
from fraudsieve.durations import DAY
from fraudsieve.evaluation.reproduction import Figures, PaperRow, PaperTable, Reproduction
from fraudsieve.evaluation.split import Split, split_by_group
from fraudsieve.features.families import FeatureGroup
from fraudsieve.features.plan import Plan
from fraudsieve.io.tables import Table
from fraudsieve.messages import Message
from fraudsieve.models import DeepClassifier
from fraudsieve.papers.data_sets import DataSet, label_encode
from fraudsieve.papers.measuring import ignoring_convergence, measure_subsets
from fraudsieve.papers.run_settings import QUICK_TREES, RunSettings
from fraudsieve.papers.splits import (
    LabelledMatrix,
    SplitLog,
    SplitMatrix,
    sample_by_class,
    split_as_in_training,
)
from fraudsieve.payments.entities import EntityCodes
from fraudsieve.payments.log import Log
from fraudsieve.select import ExhaustiveSelector
from fraudsieve.select.subset_scorer import Subset

TITLE = (
    "Hybrid Feature Engineering Based on Customer Spending Behavior for Credit Card Anomaly and "
    "Fraud Detection"
)
_ACCOUNTS = ("nameOrig", "nameDest")
_RAW = (
    "type",
    "amount",
    "oldbalanceOrg",
    "newbalanceOrig",
    "oldbalanceDest",
    "newbalanceDest",
    *_ACCOUNTS,
)
_AGGREGATES = ("changeInBalance", "averageAmount")
_PAYSIM = DataSet("PaySim", "isFraud", ("step", *_RAW), shape=(6_362_620, 11))
_FIGURES = ["F1", "accuracy", "precision", "recall", "AUPR of hard labels", "average precision"]
_MODELS = ("forest", "tree", "logistic", "deep")
_CUSTOMER = ("nameOrig",)
_PAPER_SEED = 42  # of the scikit-learn models
_QUICK_EPOCHS = 10
# The sample that the network's searches use, and in a quick run every search.
_SAMPLE_OF_EACH_CLASS = 1000
_SAMPLE_TO_VALIDATE = 11_000

# Table 6: the raw columns, with the aggregates, the best raw subset, and the best of all.
_PUBLISHED: dict[str, dict[str, Figures]] = {
    "raw": {
        "forest": [85.20, 99.95, 81.27, 89.53, 72.77],
        "tree": [86.27, 99.96, 80.81, 93.36, 74.87],
        "logistic": [12.41, 98.43, 6.69, 86.12, 5.78],
        "deep": [75.81, 99.94, 79.74, 72.25, 57.65],
    },
    "aggregated": {
        "forest": [87.74, 99.96, 89.96, 85.63, 77.05],
        "tree": [82.41, 99.95, 79.85, 85.14, 68.01],
        "logistic": [9.72, 97.97, 5.15, 84.29, 4.36],
        "deep": [77.89, 99.94, 76.58, 79.24, 60.71],
    },
    "selected": {
        "forest": [84.90, 99.96, 93.11, 78.03, 72.68],
        "tree": [86.58, 99.96, 77.94, 97.36, 75.90],
        "logistic": [18.14, 99.04, 10.20, 81.83, 8.37],
        "deep": [57.45, 99.88, 53.47, 62.07, 33.24],
    },
    "both": {
        "forest": [87.43, 99.96, 85.00, 90.01, 76.52],
        "tree": [90.21, 99.97, 82.52, 99.48, 82.10],
        "logistic": [10.14, 98.11, 5.40, 82.56, 4.48],
        "deep": [76.06, 99.94, 78.51, 73.77, 57.95],
    },
}
# Table 8: what each model's best subset has besides these four.
_IN_EVERY_SUBSET = "type amount oldbalanceOrg newbalanceOrig"
_PUBLISHED_SUBSETS = {
    "forest": "newbalanceDest nameDest changeInBalance averageAmount",
    "tree": "changeInBalance averageAmount",
    "logistic": "oldbalanceDest newbalanceDest averageAmount",
    "deep": "oldbalanceDest newbalanceDest nameDest changeInBalance",
}

logger = logging.getLogger(__name__)


class _Results(NamedTuple):
    """Our results under one protocol."""

    figures: dict[tuple[str, str], Figures]
    """By the names of the subset and the model."""
    best_subsets: dict[str, str]
    """For each model, the names in its best subset of all the columns."""


def reproduce(tables: Sequence[Table], settings: RunSettings) -> Reproduction:
    """Measure four models with and without the aggregates and the selection."""
    frame = _PAYSIM.require(tables)
    needed = frame.select(*_PAYSIM.required_columns, _PAYSIM.label)
    split_log = split_as_in_training(needed, _PAYSIM.label, settings.seed)
    fraud = split_log.log.is_fraud
    in_log_order = frame[np.argsort(split_log.places)]
    columns = {name: label_encode(in_log_order[name]) for name in _RAW}
    columns["changeInBalance"] = np.abs(columns["newbalanceOrig"] - columns["oldbalanceOrg"])

    paper_columns = columns | {"averageAmount": _average_of_all_payments(columns)}
    by_customer = _split_by_customer(split_log, settings.seed)
    as_published = _measure_models(paper_columns, fraud, by_customer, settings)

    closed_columns = {name: values for name, values in columns.items() if name not in _ACCOUNTS}
    closed_columns["averageAmount"] = _average_of_earlier_payments(split_log.log)
    leaks_closed = _measure_models(closed_columns, fraud, split_log.split, settings)

    paper_tables = [
        _figures_table(as_published, leaks_closed),
        _subsets_table(as_published, leaks_closed),
    ]
    emptied = columns["amount"] == columns["oldbalanceOrg"]
    notes = [
        "The paper's protocol is a stratified 60/20/20 split by customer, with both names as "
        "inputs and each payment inside its customer's average.",
        "With the leaks closed, the split follows time, the names are left out, and the average "
        "is of earlier payments only.",
        "The new balances stay in both, although they exist only after a payment.",
        f"amount == oldbalanceOrg by itself finds {emptied[fraud].mean():.1%} of these "
        f"frauds, with {emptied[~fraud].sum():,} false alarms.",
        *_PAYSIM.notes(frame),
    ]
    return Reproduction(
        TITLE, _how_shortened(settings), paper_tables, [Message(note) for note in notes]
    )


def _average_of_all_payments(columns: dict[str, Floats]) -> Floats:
    """Average each customer's amounts over the whole data set, later payments included."""
    return pl.DataFrame(columns).select(pl.mean("amount").over(_CUSTOMER)).to_series().to_numpy()


def _average_of_earlier_payments(log: Log) -> Floats:
    """Average each customer's amounts over the 31 days before each payment: all of PaySim."""
    plan = Plan(row_features=[], groups=[FeatureGroup("velocity", _CUSTOMER, (31 * DAY,))])
    matrix = plan.compute_in_log(log, np.arange(len(log)))
    return matrix[:, plan.names.index("nameOrig.average_amount_31d")].astype(np.float64)


def _split_by_customer(split_log: SplitLog, seed: int) -> Split:
    log = split_log.log
    customers = EntityCodes(log.frame, log.schema)(_CUSTOMER)
    return split_by_group(log, split_log.usable, {"nameOrig": customers}, seed)


def _measure_models(
    columns: dict[str, Floats], fraud: Flags, split: Split, settings: RunSettings
) -> _Results:
    """Balance the rows to fit on, then search and measure each model. The aggregates come last."""
    names = list(columns)
    matrix = np.column_stack(list(columns.values()))
    data = SplitMatrix(matrix, fraud, split.fit, split.validation, split.test).with_blanks_filled()
    logger.info("Balancing")
    fit = _balanced(data.take(data.fit), names, settings.seed)
    validation = data.take(data.validation)
    test = data.take(data.test)

    every_column = tuple(range(len(names)))
    raw_columns = every_column[: -len(_AGGREGATES)]
    figures = {}
    best_subsets = {}
    with ignoring_convergence():
        for model in _MODELS:
            logger.info("Searching subsets for the %s model", model)
            subsets = {
                "raw": raw_columns,
                "aggregated": every_column,
                "selected": _best_subset(model, fit, validation, len(raw_columns), settings),
                "both": _best_subset(model, fit, validation, len(every_column), settings),
            }
            logger.info("Fitting the %s model", model)
            classifier = _classifier(model, settings)
            by_subset = measure_subsets(classifier, fit, test, list(subsets.values()), _FIGURES)
            for subset, subset_figures in zip(subsets, by_subset, strict=True):
                figures[subset, model] = subset_figures
            best_subsets[model] = " ".join(names[column] for column in subsets["both"])
    return _Results(figures, best_subsets)


def _balanced(examples: LabelledMatrix, names: list[str], seed: int) -> LabelledMatrix:
    sampler = TomekBCBSMOTE(categorical_features=[names.index("type")], random_state=seed)
    matrix, fraud = sampler.fit_resample(examples.matrix, examples.fraud)
    return LabelledMatrix(matrix, fraud)


def _classifier(model: str, settings: RunSettings) -> Any:
    if model != "deep":
        return settings._replace(seed=_PAPER_SEED).classifier(model, max_depth=60)
    if settings.quick:
        return DeepClassifier(learning_rate=0.01, epochs=_QUICK_EPOCHS, random_state=settings.seed)
    return DeepClassifier(random_state=settings.seed)


def _best_subset(
    model: str, fit: LabelledMatrix, validation: LabelledMatrix, width: int, settings: RunSettings
) -> Subset:
    """Try every subset of the first `width` columns, and give the best on the validation rows."""
    classifier = _classifier(model, settings)
    if model == "deep":
        classifier.set_params(learning_rate=0.1, epochs=2)
    if settings.quick or model == "deep":
        fit = _sample_to_fit(fit, settings.seed)
        validation = _sample_to_validate(validation, settings.seed)
    matrix = np.concatenate([fit.matrix, validation.matrix])
    fraud = np.concatenate([fit.fraud, validation.fraud])
    one_fold = [np.split(np.arange(len(fraud)), [len(fit.fraud)])]
    selector = ExhaustiveSelector(classifier, cv=one_fold).fit(matrix[:, :width], fraud)
    return selector.best_subsets_[0]


def _sample_to_fit(examples: LabelledMatrix, seed: int) -> LabelledMatrix:
    rows = sample_by_class(
        np.arange(len(examples.fraud)),
        examples.fraud,
        most_frauds=_SAMPLE_OF_EACH_CLASS,
        most_genuine=_SAMPLE_OF_EACH_CLASS,
        seed=seed,
    )
    return examples.take(rows)


def _sample_to_validate(examples: LabelledMatrix, seed: int) -> LabelledMatrix:
    shuffled = np.random.default_rng(seed).permutation(len(examples.fraud))
    return examples.take(shuffled[:_SAMPLE_TO_VALIDATE])


def _figures_table(as_published: _Results, leaks_closed: _Results) -> PaperTable:
    rows = [
        PaperRow(
            f"{model}, {subset}",
            published=[*_PUBLISHED[subset][model], None],  # it has no average precision
            protocol=as_published.figures[subset, model],
            closed=leaks_closed.figures[subset, model],
        )
        for subset, model in product(_PUBLISHED, _MODELS)
    ]
    return PaperTable("Table 6", _FIGURES, rows)


def _subsets_table(as_published: _Results, leaks_closed: _Results) -> PaperTable:
    rows = [
        PaperRow(
            model,
            published=f"{_IN_EVERY_SUBSET} {_PUBLISHED_SUBSETS[model]}",
            protocol=as_published.best_subsets[model],
            closed=leaks_closed.best_subsets[model],
        )
        for model in _MODELS
    ]
    return PaperTable("Table 8: the best subsets", figures=[], lines=rows)


def _how_shortened(settings: RunSettings) -> str:
    searches = (
        "the network's searches train for two epochs at a rate of 0.1, fit on "
        f"{2 * _SAMPLE_OF_EACH_CLASS:,} rows and judge on {_SAMPLE_TO_VALIDATE:,}"
    )
    if not settings.quick:
        return searches
    return (
        f"{searches}, as do the others; forests of {QUICK_TREES} trees; {_QUICK_EPOCHS} epochs "
        "at ten times the learning rate"
    )
