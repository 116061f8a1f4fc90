"""Gradient-boosted trees: LightGBM, with parameters that follow from the number of frauds."""

import logging
from typing import TYPE_CHECKING, Any

import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.kernels import CORES
from fraudsieve.models.tree_conversion import from_lightgbm
from fraudsieve.models.trees import TreeEnsemble

if TYPE_CHECKING:
    import lightgbm

_LEARNING_RATE = 0.05
_STRIDE = 3  # a rough tree takes the step of this many
_MIN_TREES = 201
_MAX_TREES = 500
_PATIENCE = 50
_QUICK_TREES = 20
_CROSS_FIT_TREES = 50
_TREES_BETWEEN_REPORTS = 200
_MAX_GENUINE = 2_000_000

logger = logging.getLogger(__name__)


def genuine_share(fraud: Flags, *, per_fraud: int, at_least: int) -> float:
    """Work out what share of the genuine rows to keep, since each adds little.

    That is about `per_fraud` of them for each fraud, or `at_least` if that is more.
    """
    n_frauds = int(fraud.sum())
    n_wanted = np.clip(per_fraud * n_frauds, at_least, _MAX_GENUINE)
    return float(min(n_wanted / max(len(fraud) - n_frauds, 1), 1))


def undersample(fraud: Flags, seed: int, *, per_fraud: int, at_least: int) -> Ints:
    """Keep every fraud and the `genuine_share` of the other rows, and return their positions."""
    share = genuine_share(fraud, per_fraud=per_fraud, at_least=at_least)
    draws = np.random.default_rng(seed).random(len(fraud))
    return np.flatnonzero(fraud | (draws < share))


def fit(matrix: Matrix, fraud: Flags, seed: int, n_rough: int, *, is_rough: bool) -> TreeEnsemble:
    """Fit this many rough trees, or go as far in finer steps."""
    params = _rough_params(fraud, seed) if is_rough else _params(fraud, seed)
    n_trees = n_rough if is_rough else _STRIDE * n_rough
    return from_lightgbm(_train(matrix, fraud, params, n_trees), n_trees)


def fit_with_early_stopping(
    matrix: Matrix, fraud: Flags, seed: int, validation_matrix: Matrix, validation_fraud: Flags
) -> TreeEnsemble:
    """Add rough trees for as long as the loss on the validation rows falls."""
    booster = _new_booster(matrix, fraud, _rough_params(fraud, seed))
    training = booster.train_set
    validation = training.create_valid(validation_matrix, validation_fraud, params=training.params)
    booster.add_valid(validation, "validation")
    best_loss = np.inf
    best_n_trees = _MIN_TREES // _STRIDE
    for n_trees in range(1, _MAX_TREES // _STRIDE + 1):
        _add_tree(booster, n_trees - 1)
        if n_trees >= _MIN_TREES // _STRIDE:
            _rows_name, _metric_name, loss, *_ = booster.eval_valid()[0]
            if loss < best_loss:
                best_loss = loss
                best_n_trees = n_trees
        if n_trees > best_n_trees + _PATIENCE // _STRIDE:
            break
    return from_lightgbm(booster, best_n_trees)


def fit_quickly(matrix: Matrix, fraud: Flags, seed: int) -> TreeEnsemble:
    """Fit a few small trees, on one core."""
    params = _params(fraud, seed) | {
        "learning_rate": 0.3,
        "num_leaves": 12,
        "max_bin": 31,
        "num_threads": 1,
        "feature_fraction": 1.0,
    }
    return from_lightgbm(_train(matrix, fraud, params, _QUICK_TREES), _QUICK_TREES)


def cross_fit(matrix: Matrix, fraud: Flags, folds: int, seed: int) -> tuple[Floats, Floats]:
    """Return out-of-fold margins from small models, and each feature's total gain in them.

    Each fold is a stretch of consecutive rows.
    """
    params = _params(fraud, seed) | {"learning_rate": 0.2, "max_bin": 63}
    fold_of_row = np.arange(len(fraud)) * folds // len(fraud)
    margins = np.empty(len(fraud))
    gains = np.zeros(matrix.shape[1])
    for fold in range(folds):
        held_out = fold_of_row == fold
        booster = _train(matrix[~held_out], fraud[~held_out], params, _CROSS_FIT_TREES)
        margins[held_out] = from_lightgbm(booster, _CROSS_FIT_TREES).predict(matrix[held_out])
        gains += booster.feature_importance("gain")
    return margins, gains


def _params(fraud: Flags, seed: int) -> dict[str, Any]:
    n_frauds = int(fraud.sum())
    return {
        "objective": "binary",
        "learning_rate": _LEARNING_RATE,
        "num_leaves": int(np.clip(np.sqrt(n_frauds) / 2.5, 16, 127)),
        "min_data_in_leaf": int(np.clip(len(fraud) // 100, 3, 30)),
        "lambda_l2": float(np.clip(n_frauds / 50, 1, 10)),
        "max_delta_step": 4.0,
        "feature_fraction": 0.3,
        "feature_pre_filter": False,
        "force_row_wise": True,
        "is_enable_sparse": False,
        "enable_bundle": False,
        "deterministic": True,
        "num_threads": CORES,
        "seed": seed,
        "verbose": -1,
    }


def _rough_params(fraud: Flags, seed: int) -> dict[str, Any]:
    return _params(fraud, seed) | {"learning_rate": _STRIDE * _LEARNING_RATE}


def _train(
    matrix: Matrix, fraud: Flags, params: dict[str, Any], n_trees: int
) -> "lightgbm.Booster":
    booster = _new_booster(matrix, fraud, params)
    for n_earlier in range(n_trees):
        _add_tree(booster, n_earlier)
    return booster


def _new_booster(matrix: Matrix, fraud: Flags, params: dict[str, Any]) -> "lightgbm.Booster":
    import lightgbm  # slow to import, and scoring does without it

    if matrix.shape[1] < 10:
        params = params | {"feature_fraction": 1.0}
    # Bins drawn from all rows would be coarsest in the tails, which is where the frauds are.
    enriched = undersample(fraud, params["seed"], per_fraud=2, at_least=10_000)
    bins = lightgbm.Dataset(matrix[enriched], fraud[enriched], params=params)
    return lightgbm.Booster(params, lightgbm.Dataset(matrix, fraud, reference=bins, params=params))


def _add_tree(booster: "lightgbm.Booster", n_earlier: int) -> None:
    booster.update()
    if n_earlier and n_earlier % _TREES_BETWEEN_REPORTS == 0:
        logger.info("  %d trees", n_earlier)
