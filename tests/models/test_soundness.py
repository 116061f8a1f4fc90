"""A model's arrays come from a file, so damage to them must be found before a kernel reads them."""

import numpy as np
import pytest
from sklearn.datasets import make_classification

from fraudsieve.models.methods import METHODS, FitContext, TrainingSet
from fraudsieve.models.predictor import PREDICTOR_TYPES, FittedModel, InputTransform

WIDTH = 6
METHOD_OF_KIND = {
    "boosted_trees": "boosted",
    "forest": "forest",
    "linear": "lda",
    "neighbours": "knn",
    "recall_rule": "recall-rule",
    "network": "deep",
}
WRONG_LAYOUTS = {
    "none": lambda array: None,
    "list": lambda array: array.tolist(),
    "text": lambda array: np.full(array.shape, "1"),
    "complex": lambda array: array.astype(complex),
    "narrow": lambda array: np.zeros(array.shape, np.float16),
    "unsigned": lambda array: np.zeros(array.shape, np.uint64),
    "records": lambda array: np.zeros(array.shape, [("value", array.dtype)]),
    "one more axis": lambda array: array[..., None],
    "other axes": lambda array: np.zeros(() if array.ndim else 1, array.dtype),
    "empty": lambda array: array.ravel()[:0],
}


@pytest.fixture(scope="module")
def rows():
    matrix, labels = make_classification(300, WIDTH, random_state=0)
    return TrainingSet(matrix.astype(np.float32), labels == 1)


@pytest.fixture(scope="module")
def models(rows):
    inputs = InputTransform.fit(rows.matrix, np.array([0, 2, 3, 5]), scaled=True)
    training = TrainingSet(inputs.transform(rows.matrix), rows.fraud)
    return {
        kind: FittedModel(inputs, METHODS[method].fit(training, FitContext(seed=0, quick=True)))
        for kind, method in METHOD_OF_KIND.items()
    }


def edited_models(fitted, edit):
    """Yield the model with each of its arrays edited in turn, and that array's name."""
    for part_name, part in fitted._asdict().items():
        for name, array in part._asdict().items():
            yield name, fitted._replace(**{part_name: part._replace(**{name: edit(array)})})


@pytest.mark.parametrize("kind", PREDICTOR_TYPES)
def test_a_fitted_model_is_sound_unless_features_are_missing(models, kind):
    assert type(models[kind].predictor) is PREDICTOR_TYPES[kind]
    assert models[kind].is_sound(WIDTH) is True
    assert models[kind].is_sound(WIDTH - 1) is False
    assert models[kind].predictor.is_sound(0) is False


@pytest.mark.parametrize("kind", PREDICTOR_TYPES)
@pytest.mark.parametrize("damage", WRONG_LAYOUTS)
def test_an_array_of_another_type_or_shape_is_unsound(models, kind, damage):
    for name, edited in edited_models(models[kind], WRONG_LAYOUTS[damage]):
        assert edited.is_sound(WIDTH) is False, name


@pytest.mark.parametrize("kind", PREDICTOR_TYPES)
def test_an_edited_value_is_unsound_or_still_gives_scores(models, rows, kind):
    rng = np.random.default_rng(0)

    def edit(array):
        values = [-1, 0, 1, 3, array.size - 1, array.size, 2**31 - 1]
        if array.dtype.kind == "f":
            values = [-1, 0, 1e6, np.nan, np.inf, -np.inf]
        edited = array.copy()
        edited.flat[rng.choice([0, -1, rng.integers(array.size)])] = rng.choice(values)
        return edited

    verdicts = set()
    for _ in range(25):
        for name, edited in edited_models(models[kind], edit):
            is_sound = edited.is_sound(WIDTH)
            verdicts.add(is_sound)
            if is_sound:
                assert np.isfinite(edited.predict(rows.matrix[:20])).all(), name
                assert edited.contributions(rows.matrix[:20]).shape == (20, WIDTH), name
    assert verdicts == {False, True}


@pytest.mark.parametrize(
    "arrays",
    [
        {"columns": np.array([0, 2, 2, 5])},
        {"columns": np.array([2, 0, 3, 5])},
        {"columns": np.array([-1, 2, 3, 5])},
        {"median": np.zeros(3), "spread": np.ones(3)},
        {"median": np.full(4, np.nan)},
        {"spread": np.zeros(4)},
    ],
)
def test_inputs_need_rising_columns_and_a_usable_scale(models, arrays):
    assert not models["linear"].inputs._replace(**arrays).is_sound(WIDTH)


def test_the_two_classes_of_neighbours_must_have_one_type(models):
    neighbours = models["neighbours"].predictor
    assert not neighbours._replace(frauds=neighbours.frauds.astype(np.float64)).is_sound(4)
