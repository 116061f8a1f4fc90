"""Turning the fitted trees of LightGBM and scikit-learn into plain arrays."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Floats
from fraudsieve.models.trees import Forest, TreeEnsemble

if TYPE_CHECKING:
    import lightgbm


class _TreeNode(NamedTuple):
    feature: int
    threshold: float
    blank_goes_right: bool
    left: int
    value: float


def from_lightgbm(booster: "lightgbm.Booster", n_trees: int) -> TreeEnsemble:
    """Convert a booster's first trees, numbering each one's nodes level by level."""
    roots: list[int] = []
    nodes: list[_TreeNode] = []
    for tree in booster.dump_model(n_trees)["tree_info"]:
        root = len(nodes)
        roots.append(root)
        queue = [tree["tree_structure"]]
        for node in queue:
            if "leaf_value" in node:
                nodes.append(_lightgbm_leaf(node, position=len(nodes)))
            else:
                nodes.append(_lightgbm_split(node, left=root + len(queue)))
                queue += [node["left_child"], node["right_child"]]
    return TreeEnsemble(
        roots=np.array(roots, np.int32),
        feature=np.array([node.feature for node in nodes], np.int32),
        threshold=_round_down(np.array([node.threshold for node in nodes], np.float64)),
        blank_goes_right=np.array([node.blank_goes_right for node in nodes], np.bool_),
        left=np.array([node.left for node in nodes], np.int32),
        value=np.array([node.value for node in nodes], np.float64),
    )


def from_sklearn(classifiers: Sequence[Any]) -> Forest:
    """Convert fitted decision trees into a forest in which each has an equal vote."""
    trees = []
    root = 0
    for classifier in classifiers:
        trees.append(_sklearn_tree(classifier.tree_, root, n_trees=len(classifiers)))
        root += classifier.tree_.node_count
    arrays_by_field = zip(*trees, strict=True)
    return Forest._make(np.concatenate(arrays) for arrays in arrays_by_field)


def _lightgbm_leaf(node: dict[str, Any], position: int) -> _TreeNode:
    return _TreeNode(
        feature=0, threshold=np.inf, blank_goes_right=False, left=position, value=node["leaf_value"]
    )


def _lightgbm_split(node: dict[str, Any], left: int) -> _TreeNode:
    # A feature that had no blanks in training reads a blank as zero.
    had_blanks = node["missing_type"] == "NaN"
    blank_goes_left = node["default_left"] if had_blanks else node["threshold"] >= 0
    return _TreeNode(
        feature=node["split_feature"],
        threshold=node["threshold"],
        blank_goes_right=not blank_goes_left,
        left=left,
        value=node["internal_value"],
    )


def _sklearn_tree(tree: Any, root: int, n_trees: int) -> Forest:
    """Convert one tree, whose nodes are to stand from `root` on, with siblings side by side."""
    is_split = tree.children_left >= 0
    siblings = np.column_stack([tree.children_left, tree.children_right])[is_split]
    order = np.append(0, siblings)  # which of scikit-learn's nodes stands at each position
    position = root + np.argsort(order)
    return Forest(
        roots=np.array([root], np.int32),
        feature=np.where(is_split, tree.feature, 0).astype(np.int32)[order],
        threshold=_round_down(np.where(is_split, tree.threshold, np.inf))[order],
        blank_goes_right=(is_split & (tree.missing_go_to_left == 0))[order],
        left=np.where(is_split, position[tree.children_left], position).astype(np.int32)[order],
        value=tree.value[order, 0, -1] / n_trees,
    )


def _round_down(thresholds: Floats) -> NDArray[np.float32]:
    """Make 32-bit thresholds that divide 32-bit values exactly as these do."""
    in_range = np.abs(thresholds) < 1e38
    rounded = np.where(in_range, thresholds, np.copysign(np.inf, thresholds)).astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, -np.inf), rounded)
