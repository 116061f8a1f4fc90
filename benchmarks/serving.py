"""The service over HTTP on the loopback address: its speed, and that it loses nothing.

`speed` needs the `wrk` load generator on the path.
"""

import argparse
import http.client
import json
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import chdir, suppress
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

import fraudsieve

PEER = """
import lightgbm, numpy, fastapi, pydantic
booster, app = lightgbm.Booster(model_file="peer.txt"), fastapi.FastAPI()

class Payment(pydantic.BaseModel):
    features: list[float]

@app.post("/v1/score")
async def score(payment: Payment) -> dict[str, float]:
    return {"score": booster.predict(numpy.array([payment.features]), num_threads=1)[0]}
"""
EACH_LINE = """
local lines, n, headers = {}, 0, {["Content-Type"] = "application/json"}
function init(args)
  for line in io.lines(args[1]) do
    lines[#lines + 1] = wrk.format("POST", "/v1/score", headers, line)
  end
end
function request() n = n % #lines + 1; return lines[n] end
"""


class Client:
    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def call(self, path: str, body: object = None) -> object:
        text = body if isinstance(body, str | None) else json.dumps(body)
        self.connection.request("GET" if body is None else "POST", path, text and text.encode())
        reply = self.connection.getresponse()
        content = reply.read()
        assert reply.status == 200, content
        return json.loads(content)


def start(*options: str) -> tuple[subprocess.Popen[str], int, float]:
    """The process, its port, and the seconds until it answered."""
    began = time.perf_counter()
    line = [sys.executable, "-m", "fraudsieve", "serve", "model", "--state", "state", *options]
    process = subprocess.Popen([*line, "--port", "0"], stderr=subprocess.PIPE, text=True)
    port = next(int(m[1]) for said in process.stderr if (m := re.search(r"0\.1:(\d+)", said)))
    Client(port).call("/healthz")
    return process, port, time.perf_counter() - began


def stop(process: subprocess.Popen[str], how: int = signal.SIGTERM) -> None:
    process.send_signal(how)
    process.communicate()


def handbook(path: Path) -> pl.DataFrame:
    columns = ["TRANSACTION_ID", "TX_DATETIME", "CUSTOMER_ID", "TERMINAL_ID", "TX_AMOUNT"]
    return pl.read_parquet(path, columns=[*columns, "TX_FRAUD"])


def train(past: pl.DataFrame) -> fraudsieve.Detector:
    past.write_parquet("past.parquet")
    detector = fraudsieve.Detector().fit(past)
    detector.save("model")
    return detector


def as_lines(payments: pl.DataFrame) -> list[str]:
    return payments.drop("TX_FRAUD", "is_fraud", strict=False).write_ndjson().splitlines()


def load(port: int, lines: list[str], seconds: int = 10) -> tuple[float, int]:
    """Requests a second on 32 connections, and how many were sent."""
    Path("lines.jsonl").write_text("\n".join(lines))
    Path("each.lua").write_text(EACH_LINE)
    line = f"wrk -t1 -c32 -d{seconds}s -s each.lua http://127.0.0.1:{port} -- lines.jsonl"
    said = subprocess.run(line.split(), capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in said, said
    return float(re.search(r"Requests/sec: +(\S+)", said)[1]), int(
        re.search(r"(\d+) requests in", said)[1]
    )


def peer_rate(detector: fraudsieve.Detector, past: pl.DataFrame) -> float:
    """FastAPI around a Booster with as many trees, leaves and features, which are handed to it."""
    import lightgbm

    trees = detector.model_.pipeline.fitted.predictor
    width = detector.summary_.features
    features = fraudsieve.build_features(past)[-200_000:, 1:].fill_null(0).to_numpy()
    matrix = features[:, np.arange(width) % features.shape[1]]
    size = {"num_leaves": (len(trees.left) // len(trees.roots) + 1) // 2, "learning_rate": 0.05}
    rows = lightgbm.Dataset(matrix, past["TX_FRAUD"][-200_000:].to_numpy())
    booster = lightgbm.train(size | {"objective": "binary", "verbose": -1}, rows, len(trees.roots))
    booster.save_model("peer.txt")
    Path("peer.py").write_text(PEER)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = f"-m uvicorn peer:app --port {port} --log-level warning".split()
    process = subprocess.Popen([sys.executable, *line])
    while True:
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            break
        time.sleep(0.2)
    lines = [
        json.dumps({"features": row}) for row in matrix[:20_000].astype(float).round(4).tolist()
    ]
    rate = load(port, lines)[0]
    stop(process)
    print(f"peer: {len(trees.roots)} trees of {size['num_leaves']} leaves, {width} features")
    return rate


def speed(log: pl.DataFrame) -> None:
    past, lines = log[:1_000_000], as_lines(log[1_000_000:])
    detector = train(past)
    for options in (["--history", "past.parquet"], ["--history", "past.parquet"], []):
        process, port, seconds = start(*options)
        print(f"start-up {' '.join(options) or 'from the state'}: {seconds:.1f} s")
        if options:
            stop(process)
    client, waits, is_alert = Client(port), [], []
    for line in lines[:20_000]:
        began = time.perf_counter()
        is_alert.append(client.call("/v1/score", line)["decision"] != "allow")
        waits.append(1000 * (time.perf_counter() - began))
    for name, some in (("all", waits), (f"{sum(is_alert)} alerts", np.array(waits)[is_alert])):
        print(
            "one connection, {}: p50 {:.2f} ms, p99 {:.2f} ms".format(
                name, *np.percentile(some, [50, 99])
            )
        )
    ours, sent = load(port, lines[20_000:])
    assert sent < len(lines) - 20_000, "some payments were sent twice"
    stop(process)
    theirs = peer_rate(detector, past)
    print(f"32 connections: {ours:,.0f} a second against {theirs:,.0f}: {ours / theirs:.1f}x")


def replay(log: pl.DataFrame) -> None:
    """A week, with each label posted as it becomes known, and a kill in the middle."""
    when, delay = pl.col("TX_DATETIME"), timedelta(days=7)
    cut = log["TX_DATETIME"][1_000_000]
    past, week = log.filter(when < cut), log.filter(when.is_between(cut, cut + delay, "left"))
    expected = train(past).score(week, history=past)
    is_pending = (pl.col("TX_FRAUD") == 1) & (when > cut - delay)
    past.with_columns(pl.when(~is_pending).then("TX_FRAUD")).write_parquet("past.parquet")
    pending = past.filter(is_pending).select("TRANSACTION_ID", when + delay).reverse().rows()
    process, port, _ = start("--history", "past.parquet")
    client, answers = Client(port), []
    for place, (line, now) in enumerate(zip(as_lines(week), week["TX_DATETIME"], strict=True)):
        if place == len(week) // 2:
            stop(process, signal.SIGKILL)
            process, port, _ = start()
            client = Client(port)
        while pending and pending[-1][1] <= now:
            client.call("/v1/labels", [{"id": pending.pop()[0], "fraud": True}])
        answers.append(client.call("/v1/score", line))
    stop(process)
    gap = (expected["score"] - pl.Series([answer["score"] for answer in answers])).abs().max()
    differ = (expected["decision"] != pl.Series([answer["decision"] for answer in answers])).sum()
    print(f"{len(week):,} payments: scores differ by at most {gap:.1g}, and {differ} decisions do")


def kills(_: object) -> None:
    log, acknowledged = fraudsieve.simulate(600_000, days=600), []
    train(log[:100_000])
    lines = iter(as_lines(log[100_000:]))

    def post(port: int, lines: Iterator[str]) -> None:
        client = Client(port)
        with suppress(OSError, http.client.HTTPException):
            for line in lines:
                acknowledged.append(client.call("/v1/score", line))

    for turn in range(20):
        process, port, _ = start(*(["--history", "past.parquet"] if turn == 0 else []))
        threads = [threading.Thread(target=post, args=(port, lines)) for _ in range(8)]
        for thread in threads:
            thread.start()
        time.sleep(random.Random(turn).uniform(0.2, 1.5))
        stop(process, signal.SIGKILL)
        for thread in threads:
            thread.join()
    kept = dict(fraudsieve.export("state").select("payment_id", "fraudsieve_score").rows())
    lost = sum(kept.get(answer["id"]) != answer["score"] for answer in acknowledged)
    print(f"20 kills: {lost} of {len(acknowledged):,} acknowledged payments were lost")


def memory(_: object) -> None:
    """Resident memory on Linux, over a million payments and ten look-backs."""
    log = fraudsieve.simulate(1_100_000, days=1100)
    train(log[:100_000])
    process, port, _ = start("--history", "past.parquet")
    client, sizes = Client(port), []
    for part in log[100_000:].drop("is_fraud").iter_slices(500):
        client.call("/v1/score", part.write_json())
        sizes.append(
            int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
        )
    stop(process)
    print("most MB in each 100,000 payments:", *np.reshape(sizes, (10, -1)).max(axis=1) // 1024)


def main() -> None:
    work = {job.__name__: job for job in (speed, replay, kills, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="+", choices=work)
    parser.add_argument(
        "--handbook", type=Path, help="its simulated payments: for speed and replay"
    )
    args = parser.parse_args()
    log = args.handbook and handbook(args.handbook)
    for name in args.work:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            work[name](log)


if __name__ == "__main__":
    main()
