import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import polars as pl
import pytest
from serve.helpers import assert_same

import fraudsieve
from fraudsieve import Detector, InputError, Service
from fraudsieve.models.methods import METHODS

CARD = "4111111111111111"


def replay(service, payments, size=200):
    """A fraud is posted at once, and the service holds it back for the label delay."""
    answers = []
    for part in payments.iter_slices(size):
        answers += service.score(part.drop("is_fraud").to_dicts())
        service.label([{"id": i, "fraud": True} for i in part.filter(is_fraud=1)["payment_id"]])
    return answers


def stored(state):
    return b"".join(file.read_bytes() for file in state.iterdir())


def test_a_replay_with_a_restart_gives_the_files_scores(detector, past, later, scores, state):
    answers = []
    for half, history in ((later[:2000], past), (later[2000:], None)):
        with Service(detector, state, history=history) as service:
            answers += replay(service, half)
    assert_same(answers, scores)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_can_be_served(past, later, state, method):
    past, new = past[-5000:].drop("terminal_id", "device_id"), later[:30]
    detector = Detector(method=method).fit(past)
    with Service(detector, state, history=past) as service:
        assert_same([*map(service.score, new.to_dicts())], detector.score(new, history=past))


def test_late_payments_take_their_place(service, requests, scores):
    for payment in requests[:300][::-1]:
        service.score(payment)
    assert_same(service.score(requests[300:400]), scores[300:400])


def test_a_repeat_gets_the_first_answer_and_counts_once(service, requests, scores):
    with ThreadPoolExecutor(4) as pool:
        first, *again = pool.map(service.score, [requests[:200]] * 4)
    assert again == [first] * 3
    assert (
        service.score_together([requests[200], requests[200:201] * 2])[1]
        == [service.score(requests[200])] * 2
    )
    with pytest.raises(InputError, match="came before, with another 'amount'") as error:
        service.score([requests[201], requests[0] | {"amount": 1e6}])
    assert error.value.status == 409
    assert_same(service.score(requests[201:400]), scores[201:400])


def test_a_payment_of_the_history_is_scored_where_it_stands(service, detector, past):
    assert_same(service.score(past[-50:].to_dicts()), detector.score(past[-50:], history=past))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"amount": float("nan")}, "'amount' is not a number"),
        ({"amount": float("inf")}, "'amount' is not a finite"),
        ({"amount": CARD}, "'amount' is beyond"),
        ({"amount": f"card {CARD}"}, "'amount' is not a number"),
        ({"time": "2099-01-01"}, "'time' lies far in the future"),
        ({"time": None}, "'time' is missing"),
        ({"time": "yesterday"}, "'time' is not a time"),
        ({"card_id": 4.111111111111111e18}, "'card_id' has lost digits"),
        ({"card_id": [CARD]}, "'card_id' must be text"),
        ({"category": "x" * 2000}, "'category' is longer"),
        ({"payment_id": " "}, "'payment_id' is missing"),
    ],
)
def test_a_bad_request_names_the_field_and_changes_nothing(service, requests, state, change, cause):
    with pytest.raises(InputError, match=f"Item 1: The field {cause}") as error:
        service.score([requests[0], requests[1] | {"card_id": CARD} | change])
    assert "1111" not in str(error.value)
    assert fraudsieve.export(state)["fraudsieve_score"].count() == 0


def test_a_known_date_format_is_never_turned_round(small, state):
    past = small[:2500].with_columns(pl.col("time").dt.to_string("%d/%m/%Y %H:%M:%S"))
    payment = small.row(2500, named=True)
    with Service(Detector().fit(past), state, history=past) as service:
        with pytest.raises(InputError, match="'time' is not a time"):
            service.score(payment | {"time": "02/20/2025 10:00:00"})
        assert service.score(payment | {"time": "20/02/2025 10:00:00"})


def test_a_wrong_date_that_is_not_refused_moves_nothing(service, later, requests, scores):
    service.score(requests[0] | {"payment_id": "odd", "time": "2025-12-31T12:00:00"})
    assert_same(replay(service, later), scores)


def test_labels_can_be_corrected_and_never_count_early(service, detector, past, later):
    early, new = later[:300], later[1500:1700]
    replay(service, later[:1500])
    service.label([{"id": i, "fraud": False} for i in early["payment_id"]])
    service.label([{"id": i, "fraud": True} for i in later[1400:1500]["payment_id"]])
    history = [past, early.with_columns(is_fraud=0), later[300:1500]]
    assert_same(service.score(new.to_dicts()), detector.score(new, history=history))


def test_label_times_count_for_a_model_that_was_trained_with_them(past, later, state):
    lag = pl.duration(days=pl.int_range(pl.len()) % 5, hours=1)
    past, later = (
        f.with_columns(reported_at=pl.when(is_fraud=1).then(pl.col("time") + lag))
        for f in (past, later)
    )
    detector, answers = Detector().fit(past), []
    with Service(detector, state, history=past) as service:
        for payment in later[:1200].to_dicts():
            answers.append(service.score(payment))
            if payment["is_fraud"]:
                service.label(
                    {"id": payment["payment_id"], "fraud": True, "time": payment["reported_at"]}
                )
    assert_same(answers, detector.score(later[:1200], history=past))


def test_a_bad_label_changes_nothing(service, past, state):
    known = {"id": past.filter(is_fraud=0)["payment_id"][0], "fraud": True}
    for change, cause in [
        ({"id": "?!"}, "No payment"),
        ({"fraud": 1}, "'fraud'"),
        ({"time": "2020-01-01"}, "'time'"),
    ]:
        with pytest.raises(InputError, match=f"Item 1: .*{cause}"):
            service.label([known, known | change])
    assert fraudsieve.export(state)["is_fraud"].sum() == past["is_fraud"].sum()


def test_a_full_disk_gives_503_and_leaves_no_trace(service, requests, scores):
    database = service._store.connection
    database.execute("pragma max_page_count = 1")
    with pytest.raises(InputError, match="full") as error:
        service.score(requests[:500])
    assert error.value.status == 503
    database.execute("pragma max_page_count = 1000000")
    assert_same(service.score(requests[:500]), scores[:500])


@pytest.mark.parametrize("dropped", [[], ["payment_id"]])
def test_the_same_history_again_changes_nothing(past, later, state, dropped):
    past = pl.concat([past, past[-1:]]).drop(dropped)
    detector, logs = Detector().fit(past), []
    for _ in range(2):
        with Service(detector, state, history=past) as service:
            service.score(later[0].to_dicts()[0] | {"id": "live"})
            service.label(
                {"id": fraudsieve.export(state).filter(is_fraud=1)[0, 0], "fraud": False}
                if not logs
                else []
            )
        logs.append(fraudsieve.export(state))
    assert logs[0].equals(logs[1])
    assert len(logs[0]) == len(past) + 1
    assert fraudsieve.inspect([past, logs[0]]).log.payments == len(past) + 1


def test_short_history_a_second_service_and_a_wrong_key_are_refused(
    detector, past, state, monkeypatch
):
    for history, cause in ((None, "history"), (past[-500:], "no payments from")):
        with pytest.raises(InputError, match=cause):
            Service(detector, state, history=history)
    with (
        Service(detector, state, cold_start=True),
        pytest.raises(InputError, match="Another service"),
    ):
        Service(detector, state)
    assert stat.S_IMODE((state / "key").stat().st_mode) == 0o600
    monkeypatch.setenv("FRAUDSIEVE_KEY", "not the one")
    with pytest.raises(InputError, match="another key"):
        Service(detector, state)


def test_a_newer_format_asks_for_an_upgrade(service, state):
    sqlite3.connect(state / "state.sqlite").execute("pragma user_version = 99").connection.close()
    with pytest.raises(InputError, match="Upgrade"):
        fraudsieve.export(state)


def test_no_card_number_name_or_ignored_column_is_stored(past, later, state):
    def personal(frame):
        card = pl.col("card_id").str.slice(1).cast(int) + 4_111_111_111_000_000
        memo = pl.when(pl.col("amount") > 60).then(pl.lit(f"card {CARD}")).otherwise(pl.lit("x"))
        return frame.with_columns(
            card_id=card,
            memo=memo,
            name="Mx " + pl.col("card_id"),
            note="NOTE" + pl.col("category"),
        )

    detector = Detector(ignore="note").fit(personal(past))
    odd = {"payment_id": CARD, "latitude": int(CARD)}
    with Service(detector, state, history=personal(past)) as service:
        service.score(
            [*personal(later[1:200]).to_dicts(), personal(later).row(0, named=True) | odd]
        )
        assert service.decision(CARD)["id"] == CARD
        for secret in (b"41111111110", CARD.encode(), b"Mx C", b"NOTE", b"T0000"):
            assert secret not in stored(state)


def test_the_export_is_a_log_alone_and_beside_the_original(
    service, detector, past, later, scores, state, tmp_path
):
    replay(service, later)
    log = fraudsieve.export(state)
    log.write_csv(tmp_path / "export.csv")
    served = log[len(past) :]
    is_settled = later["time"] <= later["time"].max() - timedelta(days=7)
    assert served["is_fraud"].is_null().equals(~is_settled & (later["is_fraud"] == 0))
    for again in (
        detector.score(tmp_path / "export.csv")[len(past) :],
        detector.score(served, history=past),
    ):
        assert again["score"].to_list() == pytest.approx(scores["score"].to_list(), abs=1e-9)
    layout = fraudsieve.inspect([past.with_columns(leak="is_fraud"), tmp_path / "export.csv"])
    assert (layout.log.payments, layout.inputs) == (len(log), ["amount", "category"])
    with pytest.raises(InputError, match="own output"):
        fraudsieve.inspect(log, use="fraudsieve_score")
    with pytest.raises(InputError, match="FRAUDSIEVE_KEY"):
        detector.score(served.drop("fraudsieve_state"), history=past)


def test_a_blocked_payment_stays_unknown(past, later, state):
    detector = Detector(block_precision=0.3, label_delay="7d").fit(past)
    with Service(detector, state, history=past) as service:
        for part in later.iter_slices(1000):
            service.score(part.to_dicts())
    old = fraudsieve.export(state)[len(past) : -1500]
    assert old["is_fraud"].is_null().any()
    assert old["is_fraud"].is_null().equals(old["fraudsieve_decision"] == "block")


def test_a_model_that_needs_what_the_state_lacks_does_not_take_over(detector, past, later, state):
    first = Detector().fit(past[-3000:].drop("category"))
    with Service(first, state, history=past[-3000:].drop("category")) as service:
        name = service.model
        for other, cause in (
            (detector, "'category'"),
            (Detector().fit(past.drop("category")), "no payments from"),
        ):
            with pytest.raises(InputError, match=cause):
                service.swap(other)
        assert service.score(later.row(0, named=True))["model"] == name


def test_a_table_with_no_time_and_no_id_is_served(past, later, state):
    columns = ["amount", "category", "is_fraud"]
    detector, new = Detector().fit(past[columns]), later[:20][columns]
    with Service(detector, state) as service:
        assert_same(service.score(new.with_row_index("id").to_dicts()), detector.score(new))
    assert fraudsieve.export(state)["amount"].equals(new["amount"])


def test_an_assumed_label_yields_to_the_users_own(service, payments, later, state):
    for part in later.iter_slices(1000):
        service.score(part.to_dicts())
    both = fraudsieve.inspect([payments[:-10], fraudsieve.export(state)])
    assert both.log.frauds == payments[:-10]["is_fraud"].sum()


def test_older_history_does_not_turn_the_clock_back(detector, past, later, state):
    with Service(detector, state, history=past[2000:]) as service:
        replay(service, later)
    before = fraudsieve.export(state)
    Service(detector, state, history=past).close()
    assert fraudsieve.export(state)[2000:].equals(before)


def test_payment_ids_that_look_like_cards_still_match(payments, state):
    ids = pl.format("ord-{}", pl.int_range(pl.len()) * 7919 + 4 * 10**15)
    log = payments[:6000].select("time", "amount", payment_id=ids)
    chargebacks = log.filter(payments[:6000]["is_fraud"] == 1).select("payment_id")
    detector = Detector().fit(log, labels=chargebacks)
    Service(detector, state, history=log, labels=chargebacks).close()
    export = fraudsieve.export(state)
    assert 300 < (export["payment_id"] != log["payment_id"]).sum() < 900
    layout = fraudsieve.inspect([log, export.drop("is_fraud")], labels=chargebacks)
    assert (layout.log.payments, layout.log.frauds) == (6000, len(chargebacks))
    assert not any("match no" in note for note in layout.notes)


def test_a_model_of_listed_chargebacks_reads_its_export_and_retrains_alike(past, later, state):
    log, chargebacks = past.drop("is_fraud"), past.filter(is_fraud=1).select("payment_id")
    detector = Detector().fit(log, labels=chargebacks)
    with Service(detector, state, history=log, labels=chargebacks) as service:
        replay(service, later[:1000], size=1000)
    export = fraudsieve.export(state)
    assert detector.score(export)["score"][-1000:].equals(export["fraudsieve_score"][-1000:])
    layout = Detector.like(detector).fit(export).summary_.layout
    assert (layout.label_delay_days, layout.roles["label_time"]) == (30, None)
