"""The papers' searches and models against the usual tools, both sides on all cores.

A peer that is too slow to finish is timed on a random sample of the work, and its line says so.
Each side runs once on a little data first, so that neither pays for compiling or for starting.
"""

import argparse
import resource
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from imblearn import over_sampling, under_sampling
from joblib import Parallel, delayed, effective_n_jobs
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
from fraudsieve.models.linear import LinearModel
from fraudsieve.models.network import HIDDEN_WIDTHS
from fraudsieve.models.recall_rule import apply_rule
from fraudsieve.papers.data_sets import label_encode
from fraudsieve.select import ExhaustiveSelector, GeneticSelector

RNG = np.random.default_rng(0)


class Table(NamedTuple):
    """Training rows, then validation rows, then test rows."""

    name: str
    X: np.ndarray
    y: np.ndarray
    train_end: int
    validation_end: int

    @property
    def cv(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(np.arange(self.train_end), np.arange(self.train_end, self.validation_end))]

    def scaled(self) -> "Table":
        scaler = StandardScaler().fit(self.X[: self.train_end])
        return self._replace(name=f"{self.name}, scaled", X=scaler.transform(self.X))

    def after_smote(self) -> "Table":
        smote = over_sampling.SMOTE(random_state=0)
        rows, labels = smote.fit_resample(self.X[: self.train_end], self.y[: self.train_end])
        n_added = len(labels) - self.train_end
        return Table(
            f"{self.name} after SMOTE",
            X=np.vstack([rows, self.X[self.train_end :]]),
            y=np.append(labels, self.y[self.train_end :]),
            train_end=self.train_end + n_added,
            validation_end=self.validation_end + n_added,
        )

    def validated_on_test_rows(self) -> "Table":
        rows = np.r_[: self.train_end, self.validation_end : len(self.y)]
        return self._replace(X=self.X[rows], y=self.y[rows], validation_end=len(rows))


def read(name: str, path: Path | None, rows: int | None) -> Table:
    """Split a table 60/20/20 in its order of time, or PaySim at random, as its paper does."""
    if path is None:
        log = fraudsieve.simulate(rows or 60_000, seed=7)
        features = fraudsieve.build_features(log).drop("payment_id")
        width = 10 if name == "PaySim" else 30
        frame = features[:, np.sort(RNG.permutation(features.width)[: width - 1])]
        frame = frame.with_columns(log["amount"], log["is_fraud"])
        name = f"simulated x {width}"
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
    columns = [label_encode(column) for column in frame]
    if name == "IEEE-CIS":
        columns = [column for column in columns if np.isnan(column).mean() < 0.286]
    *inputs, labels = [np.nan_to_num(column, nan=np.nanmedian(column)) for column in columns]
    return Table(
        name,
        X=np.column_stack([column * 1.0 for column in inputs]),
        y=labels.astype(int),
        train_end=len(labels) * 3 // 5,
        validation_end=len(labels) * 4 // 5,
    )


def timed(work: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[float, Any]:
    """Return the seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = work(*args, **kwargs)
    return time.perf_counter() - start, result


def show(work: str, table: Table, ours: float, peer: str, theirs: float, answer: str) -> None:
    figures = f"{ours:.3g} | {peer} | {theirs:,.4g} | {theirs / ours:,.1f}x"
    print(f"| {work} | {table.name} | {figures} | {answer} |", flush=True)


def fit_each(table: Table, jobs: list[tuple[Any, Any]], scoring: str) -> tuple[float, np.ndarray]:
    """Run mlxtend's loop on (estimator, subset) pairs. Return the seconds for one, and the scores.

    The time is the workers' own over their number, as in a run long enough to keep all busy.
    """

    def score(estimator: Any, subset: Any) -> tuple[float, Any]:
        X = table.X[:, subset]
        return timed(cross_val_score, estimator, X, table.y, cv=table.cv, scoring=scoring)

    results = Parallel(n_jobs=-1)(delayed(score)(*job) for job in jobs)
    seconds, scores = zip(*results, strict=True)
    return np.mean(seconds) / effective_n_jobs(-1), np.concatenate(scores)


def sample(subsets: Any, count: int) -> list[Any]:
    subsets = list(subsets)
    return [subsets[i] for i in RNG.permutation(len(subsets))[:count]]


def exhaustive(table: Table, estimator: Any) -> tuple[float, ExhaustiveSelector]:
    search = ExhaustiveSelector(estimator, cv=table.cv)
    clone(search).set_params(min_features=9).fit(table.X, table.y)
    return timed(search.fit, table.X, table.y)


def tree(table: Table) -> None:
    seconds, search = exhaustive(table, DecisionTreeClassifier(random_state=0))
    subsets = sample(search.scores_, 100)
    trees = [DecisionTreeClassifier(random_state=seed) for seed in (0, 1)]
    jobs = [(model, subset) for subset in subsets for model in trees]
    seconds_each, scores = fit_each(table, jobs, "f1")
    first_seed, second_seed = scores.reshape(-1, 2).T
    our_gap = np.abs([search.scores_[subset] for subset in subsets] - first_seed)
    seed_gap = np.abs(second_seed - first_seed)
    answer = f"F1 differs by {our_gap.mean():.4f} (most {our_gap.max():.4f}); "
    answer += f"two seeds by {seed_gap.mean():.4f} ({seed_gap.max():.4f})"
    show("Exhaustive, tree", table, seconds, "mlxtend, 100 of 1,023", seconds_each * 1023, answer)


def forest(table: Table) -> None:
    model = RandomForestClassifier(max_depth=60, random_state=42)
    seconds, search = exhaustive(table, model)
    jobs = [(model, subset) for subset in sample(search.scores_, 6)]
    seconds_each, sampled = fit_each(table, jobs, "f1")
    jobs = [(model, subset) for subset in search.best_subsets_[:3]]
    jobs.append((clone(model).set_params(random_state=1), search.best_subsets_[0]))
    _, (winner, second, third, reseeded) = fit_each(table, jobs, "f1")
    answer = f"peer's F1: our winner {winner:.4f} (another seed {reseeded:.4f}), "
    answer += f"best of the others it tried {max(*sampled, second, third):.4f}"
    show("Exhaustive, forest", table, seconds, "mlxtend, 6 of 1,023", seconds_each * 1023, answer)


def logistic(table: Table) -> None:
    table = table.scaled()
    model = LogisticRegression()
    seconds, search = exhaustive(table, model)
    peer = ExhaustiveFeatureSelector(
        model, max_features=10, print_progress=False, scoring="f1", cv=table.cv, n_jobs=-1
    )
    clone(peer).set_params(min_features=9).fit(table.X, table.y)
    peer_seconds, _ = timed(peer.fit, table.X, table.y)
    winner = "the same winner" if peer.best_idx_ == search.best_subsets_[0] else "another winner"
    answer = f"{winner}; F1 {search.best_score_:.4f} and {peer.best_score_:.4f}"
    show("Exhaustive, logistic", table, seconds, "mlxtend", peer_seconds, answer)


def lightgbm_forest(n_features: int) -> LGBMClassifier:
    """Make LightGBM's nearest match to scikit-learn's forest."""
    return LGBMClassifier(
        boosting_type="rf",
        subsample=0.632,
        subsample_freq=1,
        feature_fraction_bynode=int(np.sqrt(n_features)) / n_features,
        n_jobs=1,
        verbose=-1,
    )


def genetic(table: Table) -> None:
    model = RandomForestClassifier(random_state=0)
    search = GeneticSelector(model, cv=table.cv)
    clone(search).set_params(population=2, generations=1).fit(table.X, table.y)
    seconds, _ = timed(search.fit, table.X, table.y)
    n_tried = len(search.scores_)

    def score_on_test_rows(subset: Any) -> float:
        _, scores = fit_each(table.validated_on_test_rows(), [(model, subset)], search.scoring)
        return scores[0]

    our_score = score_on_test_rows(search.best_subsets_[0])
    subsets = sample(search.scores_, 12)
    peer_jobs = {
        "scikit-learn": [(model, subset) for subset in subsets[:4]],
        "LightGBM's forest": [(lightgbm_forest(len(subset)), subset) for subset in subsets],
    }
    for peer, jobs in peer_jobs.items():
        seconds_each, scores = fit_each(table, jobs, search.scoring)
        peer_score = score_on_test_rows(subsets[scores.argmax()])
        answer = f"AP on later rows: our winner {our_score:.3f}, the best it tried {peer_score:.3f}"
        name = f"{peer}, {len(jobs)} of {n_tried}"
        show("Genetic, forest", table, seconds, name, seconds_each * n_tried, answer)


def tomek(table: Table) -> None:
    ours = TomekLinks()
    theirs = under_sampling.TomekLinks(n_jobs=-1)
    warm_up = np.arange(min(len(table.y), 20_000))
    ours.fit_resample(table.X[warm_up], table.y[warm_up] | (warm_up % 5 == 0))
    seconds, _ = timed(ours.fit_resample, table.X, table.y)
    peer_seconds, _ = timed(theirs.fit_resample, table.X, table.y)
    n_different = len(np.setxor1d(ours.sample_indices_, theirs.sample_indices_))
    answer = f"{n_different} of {len(table.y) - len(theirs.sample_indices_)} dropped rows differ"
    show("Tomek links", table, seconds, "imbalanced-learn", peer_seconds, answer)


def rule(table: Table) -> None:
    import faiss

    X, test_rows = np.split(table.X, [table.validation_end])
    y = table.y[: table.validation_end]
    ours = RecallRuleClassifier().fit(X, y)
    clone(ours).fit(X[::50], y[::50]).predict(test_rows)
    seconds, our_labels = timed(ours.predict, test_rows)

    sampled = RNG.permutation(len(test_rows))[:8192]
    queries = test_rows[sampled]
    knn = KNeighborsClassifier(n_jobs=-1).fit(X, y)
    centre = X.mean(axis=0)  # FAISS has 32 bits
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X - centre)
    lda = LinearModel(ours.predictor_.lda).predict(queries) > 0
    excess = LinearModel(ours.predictor_.regression).predict(queries)
    peer_votes = {
        "scikit-learn": lambda: knn.predict(queries) == 1,
        "FAISS": lambda: y[index.search(queries - centre, 5)[1]].sum(axis=1) > 2,
    }
    for peer, vote in peer_votes.items():
        peer_seconds, votes = timed(vote)
        labels = apply_rule(votes, lda, excess, prose=True)
        answer = f"{(labels != our_labels[sampled]).sum()} labels differ"
        name = f"{peer}, {len(queries):,} of {len(test_rows):,}"
        show("The rule", table, seconds, name, peer_seconds * len(test_rows) / len(queries), answer)


def scaled_rule(table: Table) -> None:
    rule(table.scaled())


def raw_and_scaled_rule(table: Table) -> None:
    rule(table)
    rule(table.scaled())


def network(table: Table, epochs: int = 30) -> None:
    """Measure the time that more epochs add to a fit, with the batches and layers of the paper."""
    import keras

    table = table.scaled()
    X, later_rows = np.split(table.X, [table.train_end])
    y, later_labels = np.split(table.y, [table.train_end])
    X = X.astype(np.float32)
    DeepClassifier(epochs=1).fit(X, y)
    our_seconds = []
    peer_seconds = []
    our_aps = []
    peer_aps = []
    for seed in range(3):
        keras.utils.set_random_seed(seed)
        layers = [keras.Input(X.shape[1:])]
        for width in HIDDEN_WIDTHS:
            layers += [keras.layers.Dense(width, "relu"), keras.layers.BatchNormalization()]
        peer = keras.Sequential([*layers, keras.layers.Dense(2, "softmax")])
        peer.compile(keras.optimizers.SGD(0.001), "sparse_categorical_crossentropy")
        peer.fit(X, y, batch_size=256, verbose=0)
        seconds, _ = timed(peer.fit, X, y, batch_size=256, epochs=epochs, verbose=0)
        peer_seconds.append(seconds / epochs)
        chances = peer.predict(later_rows, batch_size=4096, verbose=0)[:, 1]
        peer_aps.append(average_precision_score(later_labels, chances))

        first_epoch, _ = timed(DeepClassifier(epochs=1, random_state=seed).fit, X, y)
        seconds, ours = timed(DeepClassifier(epochs=epochs + 1, random_state=seed).fit, X, y)
        our_seconds.append((seconds - first_epoch) / epochs)
        our_aps.append(average_precision_score(later_labels, ours.decision_function(later_rows)))
    answer = f"AP on later rows in three seeds: {listed(our_aps)} and {listed(peer_aps)}"
    name = f"Keras on {keras.backend.backend()}"
    show("One epoch", table, np.median(our_seconds), name, np.median(peer_seconds), answer)


def listed(scores: list[float]) -> str:
    return ", ".join(f"{score:.2f}" for score in sorted(scores))


def paper_size(table: Table) -> None:
    """Search trees on 6.4 million rows: copies of the table, with their sums jittered."""
    train, validation, test = np.split(
        np.arange(len(table.y)), [table.train_end, table.validation_end]
    )
    fifth = 1_272_524
    rows = np.r_[np.resize(train, 3 * fifth), np.resize(validation, fifth), np.resize(test, fifth)]
    large = Table("", table.X[rows], table.y[rows], train_end=3 * fifth, validation_end=4 * fifth)
    for column in large.X.T[1:]:
        column *= RNG.normal(1, 0.01, len(rows))
    search = ExhaustiveSelector(DecisionTreeClassifier(random_state=0), cv=large.cv)
    seconds, _ = timed(search.fit, large.X, large.y)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"1,023 trees on {len(rows):,} rows: {seconds:.0f} s, {memory:.1f} GB with the table")


WORK = {
    "tree": ("PaySim", tree),
    "forest": ("PaySim", forest),
    "logistic": ("PaySim", logistic),
    "genetic": ("ULB", genetic),
    "tomek": ("ULB", tomek),
    "rule": ("ULB", scaled_rule),
    "rule-ieee": ("IEEE-CIS", raw_and_scaled_rule),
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
    for work in args.work:
        name, measure = WORK[work]
        table = read(name, paths[name], args.rows)
        measure(table.after_smote() if args.smote else table)


if __name__ == "__main__":
    main()
