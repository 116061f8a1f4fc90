"""The frauds that are known of an entity.

A window of 30 days holds the 30 days of payments that are old enough to have their labels, and
those newer frauds that have been reported already.
"""

import numpy as np

from fraudsieve.arrays import Ints, Matrix
from fraudsieve.durations import DAY, NEVER, abbreviate, spell
from fraudsieve.features.feature import Feature, counted, days, share
from fraudsieve.features.history.interface import History
from fraudsieve.features.history.timeline import LABEL_CAP, Frauds, Timeline, capped, seek
from fraudsieve.kernels import kernel


def features(noun: str, windows: tuple[int, ...], kind: str = "") -> list[Feature]:
    new, clean = f"this {noun} has no labelled history", f"no known fraud for this {noun}"
    by_window = [
        feature
        for window in windows
        for feature in (
            Feature(
                f"fraud_rate_{abbreviate(window)}",
                f"the {noun}'s known fraud rate{kind} over {spell(window)}",
                f"{{}} of this {noun}'s labelled payments over {spell(window)} were fraud",
                share,
                f"this {noun} has no labelled payment over {spell(window)}",
                topic="risk",
            ),
            Feature(
                f"labelled_count_{abbreviate(window)}",
                f"the {noun}'s labelled payments{kind} over {spell(window)}",
                f"this {noun} has {{}} over {spell(window)}",
                counted("labelled payment"),
                f"the {noun} is blank",
                topic="risk",
            ),
        )
    ]
    others = [
        ("fraud_count", "known frauds", "{}", counted("known fraud"), clean),
        (
            "days_since_fraud",
            "time since the last known fraud",
            "a known fraud {} earlier",
            days,
            clean,
        ),
        (
            "days_since_genuine",
            "time since the last genuine payment",
            "no payment known to be genuine for {}",
            days,
            new,
        ),
        ("fraud_run", "known frauds in a row", "{} in a row", counted("known fraud"), clean),
        ("fraud_run_days", "age of the run of frauds", "only known frauds for {}", days, clean),
    ]
    return by_window + [
        Feature(
            name,
            f"{title}{kind} for the {noun}",
            f"this {noun} has had {says}",
            show,
            blank,
            "risk",
        )
        for name, title, says, show, blank in others
    ]


def fill(history: History, windows: tuple[int, ...], out: Matrix, excusing: bool = False) -> None:
    """With `excusing`, the frauds that are marked count as neither fraud nor genuine."""
    _answer(history.timeline, history.frauds, excusing, history.delay, np.array(windows), out)


@kernel
def _answer(
    timeline: Timeline, frauds: Frauds, excusing: bool, delay: int, windows: Ints, out: Matrix
) -> None:
    time, width = timeline.time, 2 * len(windows)
    starts = np.zeros(len(windows), np.int64)
    end = settled = 0
    for query, position in enumerate(timeline.asked):
        first, slot, now = timeline.first[query], timeline.slot[query], time[position]
        end = seek(time, max(end, first), position, now)
        settled = seek(time, max(settled, first), end, now - delay + 1)
        for w, window in enumerate(windows):
            starts[w] = seek(time, max(starts[w], first), settled, now - delay - window)
        oldest = capped(time, starts[-1], settled, LABEL_CAP)
        unsettled = capped(time, settled, end, LABEL_CAP)

        genuine = settled - 1
        while genuine >= oldest and frauds.known_at[genuine] <= now:
            genuine -= 1
        genuine_at = time[genuine] if genuine >= oldest else -NEVER

        # One walk back along the frauds serves all windows, from the shortest to the longest.
        count = not_genuine = run = 0
        newest = run_start = -NEVER
        fraud = frauds.before[end]
        for w in range(len(windows)):
            start = max(starts[w], oldest)
            while fraud >= start:
                if settled <= fraud < unsettled:
                    fraud = frauds.before[settled]
                    continue
                if frauds.known_at[fraud] <= now:
                    not_genuine += fraud < settled
                    if not (excusing and frauds.excused[fraud]):
                        count += 1
                        newest = max(newest, time[fraud])
                        if time[fraud] > genuine_at:
                            run, run_start = run + 1, time[fraud]
                fraud = frauds.before[fraud]
            judged = settled - start - not_genuine + count
            out[slot, 2 * w], out[slot, 2 * w + 1] = count / judged, judged
        out[slot, width] = count
        out[slot, width + 1] = (now - newest) / DAY if count else np.nan
        out[slot, width + 2] = (now - genuine_at) / DAY if genuine >= oldest else np.nan
        out[slot, width + 3] = run
        out[slot, width + 4] = (now - run_start) / DAY if run else np.nan
