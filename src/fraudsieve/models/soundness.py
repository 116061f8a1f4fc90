"""The check that an array from a model's file is one that a kernel can safely read."""

import numpy as np
from numpy.typing import DTypeLike


def is_array(value: object, dtype: DTypeLike, shape: tuple[int | None, ...]) -> bool:
    """Tell whether this is an array of exactly this type and shape. None allows any length.

    >>> is_array(np.zeros((3, 2)), np.float64, (None, 2))
    True
    >>> is_array(np.zeros((3, 2)), np.float32, (None, 2))
    False
    """
    if not isinstance(value, np.ndarray) or value.dtype != dtype or value.ndim != len(shape):
        return False
    return all(wanted in (None, length) for wanted, length in zip(shape, value.shape, strict=True))
