import json
import shlex

import fraudsieve
from fraudsieve.detector import feature_selection
from fraudsieve.models.methods import METHODS


def test_a_leaderboard_whose_winner_trains_to_the_same_figure(command, monkeypatch):
    def broken(rows, job):
        raise MemoryError

    monkeypatch.setitem(METHODS, "deep", METHODS["deep"]._replace(fit=broken))
    monkeypatch.setattr(feature_selection, "EXHAUSTIVE_FEATURES", 4)
    fraudsieve.simulate(12_000).select("time", "amount", "category", "is_fraud").write_csv(
        "a log.csv"
    )
    status, out, err = command("compare", "a log.csv", "--json", "--label-delay", "2d")
    entries = {entry["name"]: entry for entry in json.loads(out)["entries"]}
    assert status == 0
    assert {"QDA", "boosted + tomek", "genetic paper", "recall-rule (pseudocode)"} <= set(entries)
    assert all(name in err for name in entries)
    assert {n: e["failure"] for n, e in entries.items() if e["failure"]} == {"deep": "MemoryError"}
    nothing = entries["flag nothing"]["metrics"]
    assert (nothing["recall"], round(nothing["accuracy"], 1)) == (0, 1)

    winner = next(entry for entry in entries.values() if entry["recipe"])
    trained = json.loads(command(*shlex.split(err.splitlines()[-1])[1:], "--json")[1])
    assert trained["metrics"] == winner["metrics"]
