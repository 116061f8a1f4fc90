"""Reports of how far a search has come, and how long it may still take."""

import logging
import sys
import time

from fraudsieve.durations import SECOND, spell

_SECONDS_BETWEEN_REPORTS = 5

logger = logging.getLogger(__name__)


class SearchProgress:
    """Reports to the logger and, if `verbose`, to standard error."""

    def __init__(self, max_subsets: int, *, verbose: bool) -> None:
        self.max_subsets = max_subsets
        self._verbose = verbose
        self._started_at = time.monotonic()
        self._reported_at = self._started_at

    def update(self, n_scored: int) -> None:
        """Report that this many subsets have a score, unless the last report was just now."""
        now = time.monotonic()
        if now - self._reported_at < _SECONDS_BETWEEN_REPORTS:
            return
        self._reported_at = now
        if n_scored < self.max_subsets:
            seconds_left = (now - self._started_at) / n_scored * (self.max_subsets - n_scored)
            outlook = f"up to {spell(round(seconds_left) * SECOND)} left"
        else:
            outlook = "now checking the leaders"
        message = f"  {n_scored:,} of {self.max_subsets:,} subsets, {outlook}"
        logger.info(message)
        if self._verbose:
            print(message, file=sys.stderr)
