"""Conditions as arrays of steps, and the one kernel that runs them on any number of payments.

Every value is a float, with NaN for a blank. True is 1 and false is 0, and text stands as a hash.
A step's result is known by the step's number, and rules share the steps that they have in common.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.decisions.decisions import NO_RULE
from fraudsieve.kernels import bare_kernel, batches, in_parallel, kernel

_BLOCK = 128  # payments that go through each step together, so that the results stay in the cache
_FOR_ONE_THREAD = 100_000  # payments


class Operation(IntEnum):
    """What a step does."""

    # These take a position: in the constants, in the inputs, or in the matrix of features.
    CONSTANT = auto()
    INPUT = auto()
    FEATURE = auto()
    # This takes a step, and the number of a set of constants.
    IS_IN = auto()
    # These take one step.
    NOT = auto()
    IS_BLANK = auto()
    ABS = auto()
    FLOOR = auto()
    # These take two.
    AND = auto()
    OR = auto()
    EQUAL = auto()
    LESS = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    REMAINDER = auto()
    COALESCE = auto()
    NULL_IF = auto()


class Program(NamedTuple):
    """The steps of all rules, each after those that it takes."""

    steps: Ints
    """For each step, its operation and its two operands."""
    constants: Floats
    set_members: Floats
    """The sets of constants one after another, each sorted."""
    set_edges: Ints
    conditions: Ints
    """For each rule, the step that gives its truth."""

    def first_true(self, inputs: Floats, features: Matrix) -> NDArray[np.int16]:
        """Find each payment's first true condition, or NO_RULE. `inputs` has a row an input."""
        return self._run(inputs, features, np.empty((0, 0), np.bool_))

    def all_true(self, inputs: Floats, features: Matrix) -> Flags:
        """Mark, in a row for each condition, the payments of which it is true."""
        is_true = np.empty((len(self.conditions), len(features)), np.bool_)
        self._run(inputs, features, is_true)
        return is_true

    def _run(self, inputs: Floats, features: Matrix, is_true: Flags) -> NDArray[np.int16]:
        count = len(features)
        first = np.empty(count, np.int16)
        features = np.ascontiguousarray(features)

        def run_part(part: slice) -> None:
            _run(*self, inputs, features, part.start, min(part.stop, count), first, is_true)

        in_parallel(run_part, batches(count, _FOR_ONE_THREAD))
        return first


class ProgramBuilder:
    """Collects steps. Asking for a step again gives the earlier one."""

    def __init__(self) -> None:
        self._steps: dict[tuple[Operation, int, int], int] = {}
        self._constants: dict[str, int] = {}  # by their spelling, since NaN differs from itself
        self._sets: dict[tuple[float, ...], int] = {}

    def __len__(self) -> int:
        return len(self._steps)

    def step(self, operation: Operation, left: int, right: int = 0) -> int:
        return self._steps.setdefault((operation, left, right), len(self._steps))

    def constant(self, value: float) -> int:
        position = self._constants.setdefault(float(value).hex(), len(self._constants))
        return self.step(Operation.CONSTANT, position)

    def negation(self, flag: int) -> int:
        return self.step(Operation.NOT, flag)

    def negative(self, number: int) -> int:
        return self.step(Operation.SUBTRACT, self.constant(0), number)

    def less(self, left: int, right: int) -> int:
        return self.step(Operation.LESS, left, right)

    def is_blank(self, value: int) -> int:
        return self.step(Operation.IS_BLANK, value)

    def is_in(self, step: int, members: Iterable[float]) -> int:
        number = self._sets.setdefault(tuple(sorted(set(members))), len(self._sets))
        return self.step(Operation.IS_IN, step, number)

    def finish(self, conditions: Sequence[int]) -> Program:
        return Program(
            steps=np.array(list(self._steps), np.int64).reshape(-1, 3),
            constants=np.array([float.fromhex(text) for text in self._constants], np.float64),
            set_members=np.array([member for members in self._sets for member in members], float),
            set_edges=np.cumsum([0, *map(len, self._sets)], dtype=np.int64),
            conditions=np.array(conditions, np.int64),
        )


@kernel
def _run(
    steps: Ints,
    constants: Floats,
    set_members: Floats,
    set_edges: Ints,
    conditions: Ints,
    inputs: Floats,
    features: Matrix,
    start: int,
    stop: int,
    first: NDArray[np.int16],
    is_true: Flags,
) -> None:
    """Fill in `first`, and `is_true` unless it is empty, for the payments from start to stop."""
    results = np.empty((len(steps), min(_BLOCK, stop - start)))
    for block in range(start, stop, _BLOCK):
        count = min(_BLOCK, stop - block)
        _run_steps(
            steps, constants, set_members, set_edges, inputs, features, block, count, results
        )
        _read_conditions(conditions, results, block, count, first, is_true)


@bare_kernel
def _run_steps(
    steps: Ints,
    constants: Floats,
    set_members: Floats,
    set_edges: Ints,
    inputs: Floats,
    features: Matrix,
    block: int,
    count: int,
    results: Floats,
) -> None:
    for step in range(len(steps)):
        operation, left, right = steps[step]
        out = results[step]
        if operation == Operation.CONSTANT:
            for row in range(count):
                out[row] = constants[left]
        elif operation == Operation.INPUT:
            for row in range(count):
                out[row] = inputs[left, block + row]
        elif operation == Operation.FEATURE:
            for row in range(count):
                out[row] = features[block + row, left]
        elif operation == Operation.IS_IN:
            members = set_members[set_edges[right] : set_edges[right + 1]]
            for row in range(count):
                out[row] = _is_in(results[left, row], members)
        else:
            _combine(operation, results[left], results[right], count, out)


@bare_kernel
def _is_in(value: float, members: Floats) -> float:
    if np.isnan(value):
        return np.nan
    low = 0
    size = len(members)
    while size > 1:
        half = size // 2
        low += half if members[low + half] <= value else 0
        size -= half
    return np.float64(members[low] == value)


@bare_kernel
def _combine(operation: int, left: Floats, right: Floats, count: int, out: Floats) -> None:
    """Do one operation on a block. Each has its own loop, so that it gets vector instructions."""
    rows = range(count)
    if operation == Operation.LESS:
        for row in rows:
            out[row] = _unless_blank(left[row] < right[row], left[row], right[row])
    elif operation == Operation.EQUAL:
        for row in rows:
            out[row] = _unless_blank(left[row] == right[row], left[row], right[row])
    elif operation == Operation.AND:
        for row in rows:
            is_false = (left[row] == 0) | (right[row] == 0)
            out[row] = 0.0 if is_false else left[row] * right[row]
    elif operation == Operation.OR:
        for row in rows:
            is_true = (left[row] == 1) | (right[row] == 1)
            out[row] = 1.0 if is_true else left[row] + right[row]
    elif operation == Operation.NOT:
        for row in rows:
            out[row] = 1 - left[row]
    elif operation == Operation.IS_BLANK:
        for row in rows:
            out[row] = np.isnan(left[row])
    else:
        _calculate(operation, left, right, count, out)


@bare_kernel
def _calculate(operation: int, left: Floats, right: Floats, count: int, out: Floats) -> None:
    rows = range(count)
    if operation == Operation.ADD:
        for row in rows:
            out[row] = left[row] + right[row]
    elif operation == Operation.SUBTRACT:
        for row in rows:
            out[row] = left[row] - right[row]
    elif operation == Operation.MULTIPLY:
        for row in rows:
            out[row] = left[row] * right[row]
    elif operation == Operation.DIVIDE:
        for row in rows:
            out[row] = np.nan if right[row] == 0 else left[row] / right[row]
    elif operation == Operation.REMAINDER:
        for row in rows:
            out[row] = np.fmod(left[row], right[row])
    elif operation == Operation.ABS:
        for row in rows:
            out[row] = abs(left[row])
    elif operation == Operation.FLOOR:
        for row in rows:
            out[row] = np.floor(left[row])
    elif operation == Operation.COALESCE:
        for row in rows:
            out[row] = right[row] if np.isnan(left[row]) else left[row]
    elif operation == Operation.NULL_IF:
        for row in rows:
            out[row] = np.nan if left[row] == right[row] else left[row]


@bare_kernel
def _unless_blank(is_true: bool, left: float, right: float) -> float:
    return np.nan if np.isnan(left) | np.isnan(right) else np.float64(is_true)


@bare_kernel
def _read_conditions(
    conditions: Ints,
    results: Floats,
    block: int,
    count: int,
    first: NDArray[np.int16],
    is_true: Flags,
) -> None:
    first_in_block = first[block : block + count]
    for row in range(count):
        first_in_block[row] = NO_RULE
    for rule in range(len(conditions) - 1, -1, -1):
        truth = results[conditions[rule]]
        for row in range(count):
            first_in_block[row] = rule if truth[row] == 1 else first_in_block[row]
        if is_true.size:
            for row in range(count):
                is_true[rule, block + row] = truth[row] == 1
