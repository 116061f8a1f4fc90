"""The service as a process, over HTTP on the loopback address."""

import asyncio
import json
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import fraudsieve
from fraudsieve.serve import batching, web
from fraudsieve.serve.metrics import ServiceMetrics


def test_a_replay_with_a_kill_gives_the_files_scores(start, later, requests, scores):
    server, answers = start(), []
    for place, payment in enumerate(requests[:1500]):
        if place == 700:
            server.kill()
            server = start()
            assert server.call("/v1/score", requests[699]) == (200, answers[-1])
        answers.append(server.call("/v1/score", payment)[1])
        if later["is_fraud"][place]:
            assert (
                server.call("/v1/labels", [{"id": payment["payment_id"], "fraud": True}])[0] == 200
            )
    assert [a["score"] for a in answers] == pytest.approx(
        scores["score"][:1500].to_list(), abs=1e-9
    )
    assert [a["decision"] for a in answers] == scores["decision"][:1500].to_list()
    assert server.call(f"/v1/decisions/{answers[0]['id']}") == (200, answers[0])
    assert (
        'fraudsieve_requests_total{path="/v1/score",status="200"} 801' in server.call("/metrics")[1]
    )
    server.process.terminate()
    assert server.process.wait() == 0


def test_serve_export_retrain_with_a_new_entity_and_swap(start, command, past, later, requests):
    server = start()
    first = server.call("/v1/score", requests[:1000])[1][0]["model"]
    frauds = later[:1000].filter(is_fraud=1)["payment_id"]
    server.call("/v1/labels", [{"id": id, "fraud": True} for id in frauds])
    assert command("export", "state", "-o", "export.csv")[0] == 0
    entity = ["--entity", "card_id+category", "--entity", "card_id+terminal_id"]
    assert command("train", "past.parquet", "export.csv", "-o", "model", *entity)[0] == 0

    with ThreadPoolExecutor(1) as pool:
        during = pool.map(lambda p: server.call("/v1/score", p)[0], requests[1000:1300])
        server.process.send_signal(signal.SIGHUP)
        server.wait_for("has taken over")
        assert set(during) == {200}
    answers = server.call("/v1/score", requests[1300:1500])[1]
    history = [past, later[:1000], later[1000:1300].with_columns(is_fraud=0)]
    expected = fraudsieve.load("model").score(later[1300:1500], history=history)
    assert [a["score"] for a in answers] == pytest.approx(expected["score"].to_list(), abs=1e-9)
    assert answers[0]["model"] != first == server.call("/v1/score", requests[0])[1]["model"]

    fraudsieve.Detector().fit(past.with_columns(age=pl.col("amount") % 7)).save("model")
    server.process.send_signal(signal.SIGHUP)
    server.wait_for("stays: The model needs the column 'age'")
    assert server.call("/healthz")[1]["model"] == answers[0]["model"]


def test_refusals(start, requests):
    server, payment = start(), requests[0] | {"card_id": "4111111111111111"}
    without = {name: value for name, value in payment.items() if name != "amount"}
    for path, body, status, cause in [
        ("/v1/score", "{", 400, "not JSON"),
        ("/v1/score", "[" * 100_000, 400, "not JSON"),
        ("/v1/score", "7", 422, "object"),
        ("/v1/score", without, 422, "'amount' is missing"),
        ("/v1/score", json.dumps(without)[:-1] + ', "amount": NaN}', 422, "'amount'"),
        ("/v1/score", json.dumps(without)[:-1] + ', "amount": 1e999}', 422, "'amount'"),
        ("/v1/score", [payment] * 1001, 413, "1,000"),
        ("/v1/score", " " * (web.MAX_BODY + 1), 413, "4 MiB"),
        ("/v1/labels", [{"id": "nobody", "fraud": True}], 404, "'id'"),
        ("/v1/decisions/4111111111111111", None, 404, "'id'"),
    ]:
        got, answer = server.call(path, body)
        assert (got, cause in answer["error"], "1111" in answer["error"]) == (status, True, False)
    assert server.call("/v1/score", payment, Origin="https://example.org")[0] == 403
    shapes = server.call("/openapi.json")[1]["components"]["schemas"]
    assert set(shapes["Payment"]["required"]) == set(payment)


def test_another_address_needs_a_token_and_a_token_is_asked_for(start, command, requests):
    status, _, error = command("serve", "model", "--state", "state", "--host", "0.0.0.0")
    assert (status, "FRAUDSIEVE_TOKEN" in error) == (2, True)
    server = start(env={"FRAUDSIEVE_TOKEN": "s3cret"})
    assert server.call("/healthz")[0] == 200
    tries = [{}, {"Authorization": "Bearer guess"}, {"Authorization": "Bearer s3cret"}]
    assert [server.call("/v1/score", requests[0], **headers)[0] for headers in tries] == [
        401,
        401,
        200,
    ]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit file sizes")
def test_a_file_that_cannot_grow_gives_503_until_it_can(start, requests, scores):
    server = start()
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10_000, limits[1]))
    assert server.call("/v1/score", requests[:300])[0] == 503
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    answers = server.call("/v1/score", requests[:300])[1]
    assert [a["score"] for a in answers] == pytest.approx(scores["score"][:300].to_list(), abs=1e-9)


def test_requests_past_the_queues_limit_get_429(service, requests, monkeypatch):
    monkeypatch.setattr(batching, "MAX_QUEUE", 3)
    batcher = batching.Batcher(service, ServiceMetrics([]))

    async def post(payment):
        return await batcher.submit(payment)

    async def at_once():
        return await asyncio.gather(*map(post, requests[:5]), return_exceptions=True)

    replies = asyncio.run(at_once())
    assert [getattr(reply, "status", 200) for reply in replies] == [200] * 3 + [429] * 2
