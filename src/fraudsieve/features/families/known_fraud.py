"""The frauds that are known of an entity.

A payment is *labelled* once it is older than the label delay: unless it is a known fraud by then,
it counts as genuine. A window of 30 days holds the latest 30 days of labelled payments, and those
newer frauds that have been reported already.

On each side of the delay, only the latest `LABEL_CAP` payments are read. So the words speak of
"up to" a window, and of "at least" a count.
"""

import numpy as np

from fraudsieve.arrays import Ints, Matrix
from fraudsieve.durations import DAY, NEVER, abbreviate, spell
from fraudsieve.features.feature import Feature, counted, days, share
from fraudsieve.features.history.interface import History
from fraudsieve.features.history.timeline import LABEL_CAP, Frauds, Timeline, capped, seek
from fraudsieve.kernels import kernel

# The columns, in the order of `features`: first these for each window,
_PER_WINDOW = 2
_FRAUD_RATE, _LABELLED_COUNT = range(_PER_WINDOW)
# and then these, over the longest window.
_FRAUD_COUNT, _DAYS_SINCE_FRAUD, _DAYS_SINCE_GENUINE, _FRAUD_RUN, _FRAUD_RUN_DAYS = range(5)


def features(noun: str, windows: tuple[int, ...], caveat: str = "") -> list[Feature]:
    """Describe the columns. A `caveat` ends each text that depends on which frauds count."""
    no_fraud = f"no known fraud found in this {noun}'s recent payments{caveat}"
    no_run = f"no current run of frauds found for this {noun}{caveat}"
    per_window = [
        feature for window in windows for feature in _window_features(noun, window, caveat)
    ]
    return [
        *per_window,
        Feature(
            name="fraud_count",
            title=f"recent known frauds for the {noun}{caveat}",
            sentence=f"this {noun} has had at least {{}}{caveat}",
            show=counted("known fraud"),
            zero=no_fraud,
            blank=f"the {noun} is blank",
            topic="risk",
        ),
        Feature(
            name="days_since_fraud",
            title=f"time since a known fraud for the {noun}{caveat}",
            sentence=f"this {noun} had a known fraud {{}} earlier{caveat}",
            show=days,
            blank=no_fraud,
            topic="risk",
        ),
        Feature(
            name="days_since_genuine",
            title=f"time since the last genuine payment for the {noun}",
            sentence=f"this {noun} has had no payment known to be genuine for {{}}",
            show=days,
            blank=f"no recent payment known to be genuine found for this {noun}",
            topic="risk",
        ),
        Feature(
            name="fraud_run",
            title=f"known frauds in a row for the {noun}{caveat}",
            sentence=f"this {noun} had at least {{}} and no known genuine payment since{caveat}",
            show=counted("known fraud"),
            zero=no_run,
            blank=f"the {noun} is blank",
            topic="risk",
        ),
        Feature(
            name="fraud_run_days",
            title=f"age of the run of frauds for the {noun}{caveat}",
            sentence=f"this {noun}'s run of frauds was already under way {{}} earlier{caveat}",
            show=days,
            blank=no_run,
            topic="risk",
        ),
    ]


def _window_features(noun: str, window: int, caveat: str) -> list[Feature]:
    span = f"(up to {spell(window)})"
    no_history = f"no labelled history found for this {noun} over {spell(window)}{caveat}"
    return [
        Feature(
            name=f"fraud_rate_{abbreviate(window)}",
            title=f"the {noun}'s known fraud rate {span}{caveat}",
            sentence=f"{{}} of this {noun}'s recent labelled payments {span} were fraud{caveat}",
            show=share,
            zero=f"no fraud found in this {noun}'s recent labelled payments {span}{caveat}",
            blank=no_history,
            topic="risk",
        ),
        Feature(
            name=f"labelled_count_{abbreviate(window)}",
            title=f"the {noun}'s recent labelled payments {span}{caveat}",
            sentence=f"this {noun}'s fraud rate rests on {{}} {span}{caveat}",
            show=counted("labelled payment"),
            zero=no_history,
            blank=f"the {noun} is blank",
            topic="risk",
        ),
    ]


def fill(
    history: History, windows: tuple[int, ...], out: Matrix, skip_marked: bool = False
) -> None:
    """Write each query's features into its row of `out`.

    With `skip_marked`, the frauds that the history has marked count as neither fraud nor genuine.
    """
    _fill(history.timeline, history.frauds, skip_marked, history.delay, np.array(windows), out)


@kernel
def _fill(
    timeline: Timeline, frauds: Frauds, skip_marked: bool, delay: int, windows: Ints, out: Matrix
) -> None:
    """Walk back along the chain of frauds, once for all of a query's windows.

    The genuine payments are never visited: they are the labelled ones less the known frauds. The
    positions that a query uses lie in this order:

        oldest .. labelled_end         labelled payments, within the cap
        labelled_end .. newer_start    newer payments beyond the cap, which are passed over
        newer_start .. end             newer payments, of which only reported frauds count
    """
    time = timeline.time
    after_windows = _PER_WINDOW * len(windows)
    starts = np.zeros(len(windows), np.int64)
    end = labelled_end = 0
    for query, position in enumerate(timeline.asked):
        entity_start = timeline.entity_start[query]
        row = timeline.out_row[query]
        now = time[position]

        end = seek(time, max(end, entity_start), position, now)
        labelled_end = seek(time, max(labelled_end, entity_start), end, now - delay + 1)
        for index, window in enumerate(windows):
            start = max(starts[index], entity_start)
            starts[index] = seek(time, start, labelled_end, now - delay - window)
        oldest = capped(time, starts[-1], labelled_end, LABEL_CAP)
        newer_start = capped(time, labelled_end, end, LABEL_CAP)

        # The frauds that came after the last genuine payment are the current run.
        last_genuine = labelled_end - 1
        while last_genuine >= oldest and frauds.known_at[last_genuine] <= now:
            last_genuine -= 1
        has_genuine = last_genuine >= oldest
        genuine_time = time[last_genuine] if has_genuine else -NEVER

        # Each window takes up the walk where the shorter one before it stopped.
        fraud_count = not_genuine = run_length = 0
        fraud_time = run_start_time = -NEVER
        fraud = frauds.before[end]
        for index in range(len(windows)):
            start = max(starts[index], oldest)
            while fraud >= start:
                if labelled_end <= fraud < newer_start:
                    fraud = frauds.before[labelled_end]
                    continue
                if frauds.known_at[fraud] <= now:
                    not_genuine += fraud < labelled_end
                    if not (skip_marked and frauds.excused[fraud]):
                        fraud_count += 1
                        fraud_time = max(fraud_time, time[fraud])
                        if time[fraud] > genuine_time:
                            run_length += 1
                            run_start_time = time[fraud]
                fraud = frauds.before[fraud]
            genuine_count = labelled_end - start - not_genuine
            labelled_count = genuine_count + fraud_count
            out[row, _PER_WINDOW * index + _FRAUD_RATE] = fraud_count / labelled_count
            out[row, _PER_WINDOW * index + _LABELLED_COUNT] = labelled_count

        days_since_fraud = (now - fraud_time) / DAY if fraud_count else np.nan
        days_since_genuine = (now - genuine_time) / DAY if has_genuine else np.nan
        run_days = (now - run_start_time) / DAY if run_length else np.nan
        out[row, after_windows + _FRAUD_COUNT] = fraud_count
        out[row, after_windows + _DAYS_SINCE_FRAUD] = days_since_fraud
        out[row, after_windows + _DAYS_SINCE_GENUINE] = days_since_genuine
        out[row, after_windows + _FRAUD_RUN] = run_length
        out[row, after_windows + _FRAUD_RUN_DAYS] = run_days
