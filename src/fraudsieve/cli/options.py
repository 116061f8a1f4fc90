"""The options that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fraudsieve.settings import Costs, Goal, Hints, Mining

DataPaths = Annotated[
    list[Path],
    Parameter(help="CSV (plain, gz, zst), xlsx, Parquet or JSON Lines files, or folders of them."),
]
ModelFolder = Annotated[Path, Parameter(help="The folder that train wrote.")]
ColumnOptions = Annotated[
    Hints | None, Parameter(name="*", group="Columns", negative=None, negative_iterable=())
]
GoalOptions = Annotated[Goal | None, Parameter(name="*", group="Goal and costs")]
CostOptions = Annotated[Costs | None, Parameter(name="*", group="Costs, in place of the model's")]
MiningOptions = Annotated[Mining | None, Parameter(name="*", group="Rules")]
Labels = Annotated[
    list[Path] | None,
    Parameter(help="Chargebacks in a file of their own: id, and optionally verdict and date."),
]
Joins = Annotated[
    list[str] | None,
    Parameter(help="A table of customers, cards or merchants: FILE or FILE:COL=KEY. Repeatable."),
]
Json = Annotated[bool, Parameter(help="Print the result as JSON.")]
SEED = Parameter(help="The same seed gives the same result. Default: 0.")
Seed = Annotated[int, SEED]
ClusterAddress = Annotated[
    str | None,
    Parameter(help="The address of a Dask scheduler, to run on its workers from and to Parquet."),
]
RuleFileOption = Annotated[
    Path | None,
    Parameter(help="A TOML file of rules and lists, which decide before the model's thresholds."),
]
LetThroughShare = Annotated[
    float | None,
    Parameter(help="The share of would-be blocks to allow at random, to learn their labels."),
]
Report = Annotated[Path | None, Parameter(help="An .html file to write the report to.")]
OUTPUT = Parameter(name=["--output", "-o"])


@Parameter(name="*", group="History")
@dataclass(kw_only=True)
class HistoryOptions:
    """What came before the payments, and what stands beside them.

    Parameters
    ----------
    history
        The earlier payments, with their labels. Repeatable.
    sheet
        The sheet to read in a workbook.
    cold_start
        Go on although the history does not cover the model's look-back.
    """

    history: list[Path] | None = None
    labels: Labels = None
    join: Joins = None
    sheet: str | None = None
    cold_start: bool = False

    @property
    def files(self) -> list[Path]:
        """Every path that these options name."""
        return (self.history or []) + (self.labels or []) + join_paths(self.join)


@Parameter(name="*", group="Method")
@dataclass(kw_only=True)
class RecipeOptions:
    """The fields of a `Recipe`, each None unless it is given, so that --like can fill it in.

    Parameters
    ----------
    method
        boosted (the default), forest, tree, logistic, knn, lda, recall-rule or deep.
    reading
        Of the recall rule: prose (the default) or pseudocode.
    balance
        How to resample the rows to fit on: none, smote, tomek, bcb-smote or tomek-bcb-smote.
    select
        How to search for a subset of the features: none, genetic or exhaustive.
    """

    method: str | None = None
    reading: str | None = None
    balance: str | None = None
    select: str | None = None


def join_paths(joins: list[str] | None) -> list[Path]:
    """List the files that --join names."""
    from fraudsieve.payments.side_tables import split_keys  # which imports Polars

    return [split_keys(source)[0] for source in joins or ()]


def settings_of(
    options: Hints | Costs | Mining | RecipeOptions | HistoryOptions | None,
) -> dict[str, Any]:
    """Turn a group of options into the keywords that the Python API takes."""
    return asdict(options) if options else {}
