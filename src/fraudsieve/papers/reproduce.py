"""The table of papers, and the function that runs one of them."""

from fraudsieve.errors import check_choice
from fraudsieve.io.read import Data, read_tables
from fraudsieve.papers import aggregation, genetic, recall_rule
from fraudsieve.papers.run_settings import RunSettings
from fraudsieve.report.printable import PrintableReproduction
from fraudsieve.settings import check_seed

PAPERS = {
    "recall-rule": recall_rule.reproduce,
    "genetic": genetic.reproduce,
    "aggregation": aggregation.reproduce,
}


def reproduce(
    paper: str, data: Data, *, quick: bool = False, seed: int = 0
) -> PrintableReproduction:
    """Run a paper's protocol on its data, as published and again with its leaks closed.

    Parameters
    ----------
    paper : {"recall-rule", "genetic", "aggregation"}
        The first takes any of the PaySim, Sparkov, Yadav and IEEE-CIS data sets, the second takes
        ULB, and the third PaySim.
    data
        Files or frames. Each data set is recognised by the names of its columns.
    quick
        Shorten the run, with smaller forests and searches. The result says how it was shortened.
    seed
        The seed of the splits, the samplers and the models.

    Returns
    -------
    PrintableReproduction
        The paper's tables, with the published figures beside ours. Print it, or call `to_html`.

    Raises
    ------
    InputError
        If the paper is unknown, or the data holds none of its data sets.

    Examples
    --------
    A made-up table in the layout of the Yadav data set:

    >>> import numpy as np
    >>> import polars as pl
    >>> rng = np.random.default_rng(0)
    >>> applications = pl.DataFrame({
    ...     "ID": np.arange(1000),
    ...     "BEGIN_MONTH": rng.integers(60, size=1000),
    ...     "INCOME": rng.normal(size=1000),
    ...     "TARGET": rng.binomial(1, 0.1, size=1000),
    ... })
    >>> table = reproduce("recall-rule", applications, quick=True).sheets[0]
    >>> table.title, table.figures
    ('Yadav', ['recall', 'precision', 'accuracy'])
    >>> table.lines[0].name, table.lines[0].published
    ('rule, prose', [100.0, None, 98.73])
    """
    check_choice("PAPER", paper, PAPERS)
    check_seed(seed)
    reproduction = PAPERS[paper](read_tables(data), RunSettings(quick=quick, seed=seed))
    return PrintableReproduction.of(reproduction)
