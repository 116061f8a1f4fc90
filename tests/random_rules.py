"""Random rule files for the simulated card log, on which files, service and cluster must agree."""

import json

from hypothesis import Phase, settings
from hypothesis import strategies as st

from fraudsieve.decisions.decisions import ACTION_NAMES

TESTS = (
    "amount > 90",
    "score > 0.002",
    "card_id.count_1d >= 1",
    "card_id.count_30h >= 1",
    "terminal_id.average_amount_3d < amount / 2",
    "category.count_90m > 0",
    '"card_id+category".days_since_previous < 9',
    "terminal_id.fraud_rate_12d > 0",
    "amount / device_id.count_2d > 20",
    "amount / card_id.count_7d is null",
    "device_id like '%1'",
    "coalesce(device_id, 'none') = 'none'",
    "category in ('Fuel', 'grocery')",
    "length(category) % 2 = 0",
    "latitude between 48 and 51",
    "time.hour >= 20",
    "card_id in @cards",
    "device_id not in @devices",
)


def few_examples(count):
    """Each example scores a log, so a failure is shown as it was found."""
    return settings(max_examples=count, phases=[Phase.generate])


@st.composite
def rule_files(draw, payments):
    """Write rules that each take a part of the payments, so that the later ones get some too."""
    cards = payments["card_id"].to_list()
    times = [moment.isoformat() for moment in payments["time"]]
    entries = [
        f'{{value = "{cards[row]}", start = "{times[row % 7 * len(times) // 7]}"}}'
        for row in range(0, len(cards), 3)
    ]
    devices = payments["device_id"].drop_nulls().gather_every(2).to_list()
    text = f"[lists]\ncards = [{', '.join(entries)}]\ndevices = {json.dumps(devices)}\n"
    tests = draw(st.permutations(TESTS))
    for number, (one, other) in enumerate(zip(tests[::2], tests[1::2], strict=True)):
        shape = draw(st.sampled_from(["({}) or ({})", "({}) and not ({})", "not ({}) or ({})"]))
        when = f"floor(amount * 100) % 11 = {number} and ({shape.format(one, other)})"
        action = draw(st.sampled_from(ACTION_NAMES[::-1]))
        text += f'[[rule]]\nname = "r{number}"\nwhen = {json.dumps(when)}\naction = "{action}"\n'
    return text
