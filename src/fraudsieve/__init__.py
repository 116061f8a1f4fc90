"""Turn a log of card payments into a fraud detector, with figures that hold on later data."""

from typing import TYPE_CHECKING

from fraudsieve.errors import InputError
from fraudsieve.lazy import on_first_use

if TYPE_CHECKING:
    from fraudsieve import balance, models, select
    from fraudsieve.cluster.cluster import Cluster
    from fraudsieve.comparison import compare
    from fraudsieve.detector.detector import Detector, load
    from fraudsieve.explore import build_features, inspect
    from fraudsieve.papers.reproduce import reproduce
    from fraudsieve.payments.checkout_simulation import simulate_checkout
    from fraudsieve.payments.simulation import simulate
    from fraudsieve.serve.exporting import export
    from fraudsieve.serve.service import Service

__all__ = [
    "Cluster",
    "Detector",
    "InputError",
    "Service",
    "balance",
    "build_features",
    "compare",
    "export",
    "inspect",
    "load",
    "models",
    "reproduce",
    "select",
    "simulate",
    "simulate_checkout",
]
__getattr__ = on_first_use(
    __name__,
    {
        "Cluster": "cluster.cluster",
        "Detector": "detector.detector",
        "load": "detector.detector",
        "build_features": "explore",
        "inspect": "explore",
        "compare": "comparison",
        "reproduce": "papers.reproduce",
        "Service": "serve.service",
        "export": "serve.exporting",
        "simulate": "payments.simulation",
        "simulate_checkout": "payments.checkout_simulation",
        "balance": "",
        "models": "",
        "select": "",
    },
)
