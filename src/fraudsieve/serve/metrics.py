"""What the service counts, for Prometheus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import prometheus_client as prometheus

from fraudsieve.serve.deciding import Answer

CONTENT_TYPE = prometheus.CONTENT_TYPE_LATEST.encode()

_SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.1, 0.5, 2)


class ServiceMetrics:
    """The counters of one process, whose endpoints have these paths."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self._registry)
        shared: dict[str, Any] = {"namespace": "fraudsieve", "registry": self._registry}
        self.labels = prometheus.Counter("labels", "Labels taken.", **shared)
        self.swaps = prometheus.Counter(
            "swaps", "Reloads of the model and rules.", ["outcome"], **shared
        )
        self._answers = prometheus.Counter("decisions", "Answers.", ["decision", "model"], **shared)
        self._by_rule = prometheus.Counter(
            "rule_decisions", "Answers that a rule decided.", ["rule"], **shared
        )
        self._requests = prometheus.Counter("requests", "Requests.", ["path", "status"], **shared)
        seconds = prometheus.Histogram(
            "request_seconds", "Time to answer.", ["path"], buckets=_SECONDS, **shared
        )
        # Looking a series up by its labels takes longer than counting in it.
        self._seconds = {path: seconds.labels(path) for path in paths}
        self._successes = {path: self._requests.labels(path, 200) for path in self._seconds}

    def count_request(self, path: str, status: int, seconds: float) -> None:
        counter = self._successes[path] if status == 200 else self._requests.labels(path, status)
        counter.inc()
        self._seconds[path].observe(seconds)

    def count_answers(self, answers: Sequence[Answer]) -> None:
        counts = Counter((answer["decision"], answer["model"]) for answer in answers)
        for labels, count in counts.items():
            self._answers.labels(*labels).inc(count)
        for answer in answers:
            if rule := answer.get("rule"):
                self._by_rule.labels(rule).inc()

    def as_text(self) -> bytes:
        return prometheus.generate_latest(self._registry)
