"""Telling a category whose values may be personal from a small vocabulary that payers share."""

import polars as pl

from fraudsieve.card_numbers import MASKABLE
from fraudsieve.io import cells
from fraudsieve.schema.normal_forms import DIGEST_PREFIX

_SMALL_VOCABULARY = 20
_LARGEST_VOCABULARY = 300
_LONGEST_CODE = 4  # characters
_LONGEST_TERM = 60
_FEW_PAYERS = 3
_ROWS_TO_JUDGE = 200


def may_be_personal(column: pl.Series, payers: pl.Series | None) -> bool:
    """Tell whether a category's values should be kept only as digests.

    Without `payers`, each row counts as another payer's.
    """
    values = cells.text(column.unique()).drop_nulls()
    if values.str.starts_with(DIGEST_PREFIX).any() or values.str.contains(MASKABLE).any():
        return True
    lengths = values.str.len_chars()
    if (lengths <= _LONGEST_CODE).all():
        return False
    if len(values) > _LARGEST_VOCABULARY or (lengths > _LONGEST_TERM).any():
        return True
    if _are_few_payers_own(column, payers):
        return True
    # Terms such as "Gas stations" have several words too, but are not capitalised as names are.
    like_names = values.str.contains(r"\p{Lu}\pL+,? \p{Lu}\pL+|^\S+(?: \S+){3}")
    return len(values) > _SMALL_VOCABULARY and 2 * int(like_names.sum()) > len(values)


def _are_few_payers_own(column: pl.Series, payers: pl.Series | None) -> bool:
    """Tell whether most of the distinct values are each used by only a few payers."""
    if len(column) < _ROWS_TO_JUDGE:
        return False
    rows = column.alias("value").to_frame()
    rows = rows.with_columns(payer=pl.int_range(pl.len()) if payers is None else payers)
    sharing = rows.drop_nulls("value").group_by("value").agg(pl.col("payer").n_unique())["payer"]
    return 2 * int((sharing < _FEW_PAYERS).sum()) > len(sharing)
