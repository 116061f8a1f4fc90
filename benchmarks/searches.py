"""The papers' searches and models against the usual tools, both sides on all cores.

A peer that is too slow to finish is timed on a random sample of the work, and its line says so.
Each side runs once on a little data first, so that neither pays for compiling or for starting.
"""

import argparse
import resource
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from imblearn import over_sampling, under_sampling
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from mlxtend.feature_selection import ExhaustiveFeatureSelector
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fraudsieve
from fraudsieve.balance import TomekLinks
from fraudsieve.models import DeepClassifier, RecallRuleClassifier
from fraudsieve.models.linear import Linear
from fraudsieve.models.network import WIDTHS
from fraudsieve.models.recall_rule import decide
from fraudsieve.papers.protocol import encoded
from fraudsieve.select import ExhaustiveSelector, GeneticSelector

RNG = np.random.default_rng(0)


class Table(NamedTuple):
    """Rows to fit on, then rows to judge by, then later rows."""

    name: str
    X: np.ndarray
    y: np.ndarray
    fit: int
    judged: int

    @property
    def cv(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(np.arange(self.fit), np.arange(self.fit, self.judged))]

    def scaled(self) -> "Table":
        scaler = StandardScaler().fit(self.X[: self.fit])
        return self._replace(name=f"{self.name}, scaled", X=scaler.transform(self.X))

    def after_smote(self) -> "Table":
        smote = over_sampling.SMOTE(random_state=0)
        rows, labels = smote.fit_resample(self.X[: self.fit], self.y[: self.fit])
        more = len(labels) - self.fit
        both = np.vstack([rows, self.X[self.fit :]]), np.append(labels, self.y[self.fit :])
        return Table(f"{self.name} after SMOTE", *both, self.fit + more, self.judged + more)


def read(name: str, path: Path | None, rows: int | None) -> Table:
    """60/20/20 in the file's order of time, or for PaySim at random, as in its paper."""
    if path is None:
        log = fraudsieve.simulate(rows or 60_000, seed=7)
        features = fraudsieve.build_features(log).drop("payment_id")
        width = 10 if name == "PaySim" else 30
        frame = features[:, np.sort(RNG.permutation(features.width)[: width - 1])]
        frame, name = frame.with_columns(log["amount"], log["is_fraud"]), f"simulated x {width}"
    elif name == "PaySim":
        frame = pl.read_parquet(path).sample(fraction=1, shuffle=True, seed=0)
        frame = frame.select(
            pl.exclude("step", "isFraud", "isFlaggedFraud"),
            change=(pl.col("newbalanceOrig") - pl.col("oldbalanceOrg")).abs(),
            average=pl.mean("amount").over("nameOrig"),
            label="isFraud",
        )
    else:
        frame = pl.read_csv(path, infer_schema=False)
        label = "Class" if name == "ULB" else "isFraud"
        frame = frame.select(pl.exclude(label), label)
    if rows and rows < len(frame):
        frame = frame[np.sort(RNG.permutation(len(frame))[:rows])]
    columns = [c for c in map(encoded, frame) if name != "IEEE-CIS" or np.isnan(c).mean() < 0.286]
    *inputs, labels = (np.nan_to_num(c, nan=np.nanmedian(c)) * 1.0 for c in columns)
    size = len(labels)
    return Table(name, np.column_stack(inputs), labels.astype(int), size * 3 // 5, size * 4 // 5)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def show(work: str, table: Table, ours: float, peer: str, theirs: float, answer: str) -> None:
    figures = f"{ours:.3g} | {peer} | {theirs:,.4g} | {theirs / ours:,.1f}x"
    print(f"| {work} | {table.name} | {figures} | {answer} |", flush=True)


def fit_each(table: Table, jobs: list[tuple[Any, Any]], scoring: str) -> tuple[float, np.ndarray]:
    """mlxtend's loop, on chosen subsets: the wall time of one, and their scores.

    The time is the workers' own over their number, as in a run long enough to keep all busy.
    """

    def score(estimator: Any, subset: Any) -> tuple[float, Any]:
        X = table.X[:, subset]
        return timed(lambda: cross_val_score(estimator, X, table.y, cv=table.cv, scoring=scoring))

    with Parallel(n_jobs=-1) as pool:
        seconds, scores = zip(*pool(delayed(score)(*job) for job in jobs), strict=True)
        return np.mean(seconds) / pool._effective_n_jobs(), np.concatenate(scores)


def sample(subsets: Any, count: int) -> list[Any]:
    subsets = list(subsets)
    return [subsets[i] for i in RNG.permutation(len(subsets))[:count]]


def exhaustive(table: Table, estimator: Any) -> tuple[float, ExhaustiveSelector]:
    search = ExhaustiveSelector(estimator, cv=table.cv)
    clone(search).set_params(min_features=9).fit(table.X, table.y)
    return timed(lambda: search.fit(table.X, table.y))


def tree(table: Table) -> None:
    seconds, found = exhaustive(table, DecisionTreeClassifier(random_state=0))
    some = sample(found.scores_, 100)
    jobs = [(DecisionTreeClassifier(random_state=seed), s) for s in some for seed in (0, 1)]
    each, scores = fit_each(table, jobs, "f1")
    ours = np.abs([found.scores_[subset] for subset in some] - scores[::2])
    seeds = np.abs(scores[1::2] - scores[::2])
    answer = f"F1 differs by {ours.mean():.4f} (most {ours.max():.4f}); "
    answer += f"two seeds by {seeds.mean():.4f} ({seeds.max():.4f})"
    show("Exhaustive, tree", table, seconds, "mlxtend, 100 of 1,023", each * 1023, answer)


def forest(table: Table) -> None:
    model = RandomForestClassifier(max_depth=60, random_state=42)
    seconds, found = exhaustive(table, model)
    some = sample(found.scores_, 6)
    each, sampled = fit_each(table, [(model, subset) for subset in some], "f1")
    jobs = [(model, subset) for subset in found.best_subsets_[:3]]
    jobs.append((clone(model).set_params(random_state=1), found.best_subsets_[0]))
    best = fit_each(table, jobs, "f1")[1]
    answer = f"peer's F1: our winner {best[0]:.4f} (another seed {best[3]:.4f}), "
    answer += f"best of the others it tried {max(*sampled, *best[1:3]):.4f}"
    show("Exhaustive, forest", table, seconds, "mlxtend, 6 of 1,023", each * 1023, answer)


def logistic(table: Table) -> None:
    table, model = table.scaled(), LogisticRegression()
    seconds, found = exhaustive(table, model)
    peer = ExhaustiveFeatureSelector(model, 1, 10, False, "f1", table.cv, n_jobs=-1)
    clone(peer).set_params(min_features=9).fit(table.X, table.y)
    theirs = timed(lambda: peer.fit(table.X, table.y))[0]
    same = "the same winner" if peer.best_idx_ == found.best_subsets_[0] else "another winner"
    answer = f"{same}; F1 {found.best_score_:.4f} and {peer.best_score_:.4f}"
    show("Exhaustive, logistic", table, seconds, "mlxtend", theirs, answer)


def genetic(table: Table) -> None:
    model, scoring = RandomForestClassifier(random_state=0), "average_precision"
    search = GeneticSelector(model, cv=table.cv)
    clone(search).set_params(population=2, generations=1).fit(table.X, table.y)
    seconds, found = timed(lambda: search.fit(table.X, table.y))
    tried = len(found.scores_)

    def bagged(subset: Any) -> LGBMClassifier:
        share = int(np.sqrt(len(subset))) / len(subset)
        settings = {"subsample": 0.632, "subsample_freq": 1, "feature_fraction_bynode": share}
        return LGBMClassifier(boosting_type="rf", n_jobs=1, verbose=-1, **settings)

    some = sample(found.scores_, 12)
    light, light_scores = fit_each(table, [(bagged(subset), subset) for subset in some], scoring)
    each, scores = fit_each(table, [(model, subset) for subset in some[:4]], scoring)
    winners = found.best_subsets_[0], some[scores.argmax()], some[light_scores.argmax()]
    later = np.r_[: table.fit, table.judged : len(table.y)]
    later = Table("", table.X[later], table.y[later], table.fit, len(later))
    ours, *peers = fit_each(later, [(model, subset) for subset in winners], scoring)[1]
    for peer, one, theirs in zip(
        ("scikit-learn, 4", "LightGBM's forest, 12"), (each, light), peers, strict=True
    ):
        answer = f"AP on later rows: our winner {ours:.3f}, the best it tried {theirs:.3f}"
        show("Genetic, forest", table, seconds, f"{peer} of {tried}", one * tried, answer)


def tomek(table: Table) -> None:
    ours, theirs = TomekLinks(), under_sampling.TomekLinks(n_jobs=-1)
    ours.fit_resample(table.X[:20_000], table.y[:20_000] | (np.arange(20_000) % 5 == 0))
    seconds, peer = (timed(lambda s=s: s.fit_resample(table.X, table.y))[0] for s in (ours, theirs))
    differ = len(np.setxor1d(ours.sample_indices_, theirs.sample_indices_))
    answer = f"{differ} of {len(table.y) - len(theirs.sample_indices_)} dropped rows differ"
    show("Tomek links", table, seconds, "imbalanced-learn", peer, answer)


def rule(table: Table) -> None:
    import faiss

    X, y, new = table.X[: table.judged], table.y[: table.judged], table.X[table.judged :]
    ours = RecallRuleClassifier().fit(X, y)
    clone(ours).fit(X[::50], y[::50]).predict(new)
    seconds, said = timed(lambda: ours.predict(new))
    some = RNG.permutation(len(new))[:8192]
    index, neighbours = faiss.IndexFlatL2(X.shape[1]), KNeighborsClassifier(n_jobs=-1).fit(X, y)
    centre = X.mean(axis=0)  # FAISS has 32 bits
    index.add(X - centre)
    lda, excess = (Linear(line).predict(new[some]) for line in ours.predictor_[2:4])
    for peer, vote in {
        "scikit-learn": lambda: neighbours.predict(new[some]) == 1,
        "FAISS": lambda: y[index.search(new[some] - centre, 5)[1]].sum(axis=1) > 2,
    }.items():
        theirs, votes = timed(vote)
        answer = f"{(decide(votes, lda > 0, excess, prose=True) != said[some]).sum()} labels differ"
        name = f"{peer}, {len(some):,} of {len(new):,}"
        show("The rule", table, seconds, name, theirs * len(new) / len(some), answer)


def network(table: Table, epochs: int = 30) -> None:
    """The time that more epochs add to a fit, with the batches and layers of the paper."""
    import keras

    table = table.scaled()
    X, y = table.X[: table.fit].astype(np.float32), table.y[: table.fit]
    later, truth, runs = table.X[table.fit :], table.y[table.fit :], []
    DeepClassifier(epochs=1).fit(X, y)
    for seed in range(3):
        keras.utils.set_random_seed(seed)
        layers = [keras.Input(X.shape[1:])]
        for width in WIDTHS:
            layers += [keras.layers.Dense(width, "relu"), keras.layers.BatchNormalization()]
        peer = keras.Sequential([*layers, keras.layers.Dense(2, "softmax")])
        peer.compile(keras.optimizers.SGD(0.001), "sparse_categorical_crossentropy")
        peer.fit(X, y, 256, verbose=0)
        theirs = timed(partial(peer.fit, X, y, 256, epochs=epochs, verbose=0))[0]
        (first, _), (whole, ours) = (
            timed(partial(DeepClassifier(epochs=n, random_state=seed).fit, X, y))
            for n in (1, epochs + 1)
        )
        scores = ours.decision_function(later), peer.predict(later, 4096, verbose=0)[:, 1]
        runs.append([whole - first, theirs, *(average_precision_score(truth, s) for s in scores)])
    runs = np.array(runs)
    answer = "AP on later rows in three seeds: {} and {}".format(
        *(", ".join(f"{value:.2f}" for value in np.sort(side)) for side in runs.T[2:])
    )
    ours, theirs = np.median(runs[:, :2], axis=0) / epochs
    show("One epoch", table, ours, f"Keras on {keras.backend.backend()}", theirs, answer)


def paper_size(table: Table) -> None:
    """The tree search on 6.4 million rows: copies of the table, with their sums jittered."""
    rows = [
        np.resize(part, count)
        for part, count in zip(table.cv[0], (3_817_572, 1_272_524), strict=True)
    ]
    picks = np.concatenate([*rows, np.resize(np.arange(table.judged, len(table.y)), 1_272_524)])
    X, y = table.X[picks], table.y[picks]
    for column in X.T[1:]:
        column *= RNG.normal(1, 0.01, len(X))
    large = Table("", X, y, len(rows[0]), sum(map(len, rows)))
    search = ExhaustiveSelector(DecisionTreeClassifier(random_state=0), cv=large.cv)
    seconds = timed(lambda: search.fit(X, y))[0]
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"1,023 trees on {len(X):,} rows: {seconds:.0f} s, {memory:.1f} GB with the table")


WORK = {
    "tree": ("PaySim", tree),
    "forest": ("PaySim", forest),
    "logistic": ("PaySim", logistic),
    "genetic": ("ULB", genetic),
    "tomek": ("ULB", tomek),
    "rule": ("ULB", lambda table: rule(table.scaled())),
    "rule-ieee": ("IEEE-CIS", lambda table: (rule(table), rule(table.scaled()))),
    "network": ("ULB", network),
    "paper-size": ("PaySim", paper_size),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="+", choices=WORK)
    for option in ("--paysim", "--ulb", "--ieee"):
        parser.add_argument(option, type=Path, help="without it, a simulated table stands in")
    parser.add_argument("--rows", type=int, help="a random sample of each table")
    parser.add_argument("--smote", action="store_true", help="balance the rows to fit on first")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    paths = {"PaySim": args.paysim, "ULB": args.ulb, "IEEE-CIS": args.ieee}
    print("| Work | Data | Seconds | Peer | Seconds | Speed | Answer |\n" + "|---" * 7 + "|")
    for name, measure in map(WORK.__getitem__, args.work):
        table = read(name, paths[name], args.rows)
        measure(table.after_smote() if args.smote else table)


if __name__ == "__main__":
    main()
