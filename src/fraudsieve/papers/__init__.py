"""The three papers' protocols, each run as published and again with its leaks closed."""

from fraudsieve.errors import check_choice
from fraudsieve.io.read import Data, read_tables
from fraudsieve.papers import aggregation, genetic, recall_rule
from fraudsieve.papers.protocol import Run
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
    """Run a paper's protocol on its data. `quick` shortens the run, and the result says how."""
    check_choice("PAPER", paper, PAPERS)
    check_seed(seed)
    return PrintableReproduction.of(PAPERS[paper](read_tables(data), Run(quick, seed)))
