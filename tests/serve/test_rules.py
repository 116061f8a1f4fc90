"""Rules and lists in the service, against the same file on files."""

import json
import shutil
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_rules import few_examples, rule_files
from serve.helpers import assert_same, events_of

import fraudsieve
from fraudsieve import InputError
from fraudsieve.decisions.rules.rule_file import parse_rule_file
from fraudsieve.store.events import Deployment

CARD = "4111111111111111"
LISTS = f"""
[columns]
ip = "ip"
buyer.email = "email"

[lists]
cards = "cards.csv"
networks = ["198.51.100.0/24"]
emails = []
unused = ["{CARD}"]

[[rule]]
name = "stolen"
when = "card_id in @cards or ip in @networks or buyer.email in @emails"
action = "block"
"""


def rule(when, action="review", name="rule"):
    return f"[[rule]]\nname = '{name}'\nwhen = {json.dumps(when)}\naction = '{action}'\n"


def assert_same_rules(answers, scores):
    assert_same(answers, scores)
    decided = [(answer["rule"], answer["rules_version"]) for answer in answers]
    assert decided == scores["rule", "rules_version"].rows()


@pytest.fixture(scope="module")
def today(small):
    return small[2500:2580].drop("is_fraud")


@pytest.fixture(scope="module")
def filled_state(small, small_detector, tmp_path_factory):
    """A state with the history, which has never served with rules."""
    state = tmp_path_factory.mktemp("filled") / "state"
    fraudsieve.Service(small_detector, state, history=small[:2500]).close()
    return state


@pytest.fixture
def serve(small_detector, filled_state, state, tmp_path):
    """Starts a service on the text of a rule file, or again on the same state and file."""
    shutil.copytree(filled_state, state)
    (tmp_path / "cards.csv").write_text("C-in-file\n")
    services = []

    def started(text=None):
        for earlier in services:
            earlier.close()
        if text is not None:
            (tmp_path / "rules.toml").write_text(text)
        services[:] = [fraudsieve.Service(small_detector, state, rules=tmp_path / "rules.toml")]
        return services[0]

    yield started
    services[0].close()


@pytest.fixture
def decide(today):
    """Gives the rule that decides a new payment with these fields."""
    ids = iter(range(1000))

    def rule_of(service, **fields):
        return service.score(today.row(0, named=True) | {"payment_id": next(ids)} | fields)["rule"]

    return rule_of


@few_examples(8)
@given(st.data())
def test_random_rules_decide_as_on_files(
    small, small_detector, today, filled_state, tmp_path_factory, data
):
    rules = parse_rule_file(data.draw(rule_files(today)))
    scores = small_detector.score(today, history=small[:2500], rules=rules)
    assert scores["rule"].n_unique() > 3
    state = shutil.copytree(filled_state, tmp_path_factory.mktemp("random") / "state")
    requests = json.loads(today.write_json())
    with fraudsieve.Service(small_detector, state, rules=rules) as service:
        answers = [*map(service.score, requests[:20]), *service.score(requests[20:])]
    assert_same_rules(answers, scores)


def test_joined_derived_and_unread_columns_decide_as_on_files(shop, shop_detector, state):
    network = shop.later["ip_address"].str.extract(r"^(\d+\.\d+)\.").drop_nulls()[0]
    rules = parse_rule_file(
        f'[lists]\nnetworks = ["{network}.0.0/17", "{network}.128.0/17"]\n'
        + rule("ip_address in @networks", "block", "range")
        + rule("ip_address.network.count_20d > 0 and amount < 30", name="network")
        + rule("billing_postcode.count_9d > 0 and amount > 100", name="postcode")
        + rule("customers.tier != 'basic' and score < 0.9", "allow", "tier")
        + rule("email like 'a%' or email.domain like '%.net'", name="email")
        + rule("customers.signed_up_at < '2025-01-01' and card_country != ip_country", name="old")
    )
    payments = shop.later[:300].drop("status", "decline_code", "amount_refunded")
    sources = {"history": shop.past, "labels": shop.disputes, "join": shop.join, "rules": rules}
    scores = shop_detector.score(payments, **sources)
    assert scores["rule"].n_unique() == 7
    with fraudsieve.Service(shop_detector, state, **sources) as service:
        assert_same_rules(service.score(json.loads(payments.write_json())), scores)


def test_a_reload_and_a_restart_keep_the_history_of_a_new_entity(
    small, small_detector, today, serve, state, tmp_path
):
    service = serve("")
    requests = json.loads(today.write_json())
    answers = service.score(requests[:30])
    assert {answer["rule"] for answer in answers} == {None}

    path = tmp_path / "rules.toml"
    path.write_text(rule('"terminal_id+category".count_50h >= 1 or category.count_20m >= 1'))
    scores = small_detector.score(today, history=small[:2500], rules=path)
    service.reload_rules()
    assert_same_rules(service.score(requests[30:55]), scores[30:55])
    service = serve()
    assert_same_rules(service.score(requests[55:]), scores[55:])
    assert service.score(requests[0]) == service.decision(answers[0]["id"]) == answers[0]
    assert 0 < scores["rule"][30:].count() < 50

    versions = [None, answers[0]["rules_version"], service.rules_version]
    deployments = [event for event in events_of(state) if isinstance(event, Deployment)]
    assert [deployment.rules_version for deployment in deployments] == versions
    exported = fraudsieve.export(state)[-50:].sort("payment_id")
    decided = exported["fraudsieve_rule", "fraudsieve_rules_version"]
    assert decided.rows() == scores[30:].sort("payment_id")["rule", "rules_version"].rows()


def test_an_entity_that_the_state_never_stored_counts_from_now(serve, decide, today, caplog):
    service = serve("")
    decide(service, ip="10.0.0.1")
    service.reload_rules(parse_rule_file('[columns]\nip = "ip"\n' + rule("ip.count_1h = 1")))
    assert "Some stored payments lack 'ip'" in caplog.text
    assert decide(service, ip="10.0.0.1") is None
    assert decide(service) is None
    assert "A payment came without 'ip'" in caplog.text
    later = today["time"][0].replace(microsecond=1)
    assert decide(service, ip="::ffff:10.0.0.1", time=later) == "rule"


def test_edits_outlast_reloads_and_restarts_and_leave_nothing_readable(serve, decide, state):
    service = serve(LISTS)
    secrets = [CARD, "ann.lee@gmail.com", "annlee", "203.0.113", "2001:db8", "D-77"]
    note = f"seen with {CARD}, ann.lee@gmail.com, 203.0.113.9 and 2001:db8::7 as d-77"
    service.edit_list("cards", add=[CARD, {"value": "D-77", "note": note}], remove=["C-in-file"])
    service.edit_list("emails", add=["Ann.Lee@gmail.com"])
    service.edit_list(
        "networks", add=["203.0.113.0/25", "2001:db8::/32"], remove=["198.51.100.0/24"]
    )

    def check(service):
        assert decide(service, card_id="4111 1111 1111 1111") == "stolen"
        assert decide(service, buyer={"email": "annlee+1@gmail.com"}) == "stolen"
        assert decide(service, ip="203.0.113.9") == decide(service, ip="2001:DB8::7") == "stolen"
        assert decide(service, card_id="C-in-file", ip="198.51.100.1") is None
        assert decide(service, ip="203.0.113.200") is None
        assert service.count_list("cards") == {"in_file": 1, "added": 2, "removed": 1}
        (lookup,) = service.look_up("cards", ["D-77"])
        assert lookup["note"] == "seen with ************1111, ***@***, *** and *** as ***"

    check(service)
    service.reload_rules()
    check(service)
    check(serve())
    stored = b"".join(path.read_bytes() for path in state.iterdir()).lower()
    assert [secret for secret in secrets if secret.lower().encode() in stored] == []


def test_no_value_of_a_rule_file_is_stored_logged_or_exported(serve, decide, state, caplog):
    caplog.set_level("DEBUG", "fraudsieve")
    other_card, email = "5500005555555559", "bob.ray@example.org"
    service = serve(LISTS + rule(f"card_id = '{other_card}' or buyer.email = '{email}'"))
    assert decide(service, card_id="C-in-file") == "stolen"
    assert decide(service, card_id=other_card) == decide(service, buyer={"email": email}) == "rule"
    written = b"".join(path.read_bytes() for path in state.iterdir())
    written += (fraudsieve.export(state).write_csv() + caplog.text).encode()
    secrets = [CARD, other_card, "bob.ray", "c-in-file", "198.51.100"]
    assert [secret for secret in secrets if secret.encode() in written.lower()] == []


def test_an_edit_is_judged_against_the_payments_time(serve, decide, today):
    service = serve(LISTS)
    start, expiry = today["time"][10], today["time"][20]
    service.edit_list("cards", add=[{"value": "new", "start": start, "expiry": expiry}])
    span = {"start": start.isoformat(), "expiry": expiry.isoformat()}
    assert service.look_up("cards", ["new", "C-in-file"]) == [
        {"listed": False, "entries": [span], "note": None},
        {"listed": True, "entries": [{"start": None, "expiry": None}], "note": None},
    ]
    rules = [decide(service, card_id="new", time=today["time"][row]) for row in (9, 10, 19, 20)]
    assert rules == [None, "stolen", "stolen", None]


def test_an_old_edit_does_not_hide_what_the_file_gains_later(serve, decide, tmp_path):
    service = serve(LISTS)
    service.edit_list("cards", add=[{"value": "expired", "expiry": "2020-01-01"}, "cleared"])
    service.edit_list("cards", remove=["cleared"])
    assert decide(service, card_id="expired") is decide(service, card_id="cleared") is None
    (tmp_path / "cards.csv").write_text("expired\ncleared\n")
    service.reload_rules()
    assert decide(service, card_id="expired") == decide(service, card_id="cleared") == "stolen"


def test_a_refused_edit_changes_nothing_and_shows_no_value(serve, decide):
    service = serve(LISTS)
    for name, edit, status, problem in [
        ("unused", {"add": ["a"]}, 404, "The rules use cards, networks, emails."),
        ("cards", {"add": "ann"}, 422, "'add' must be an array"),
        ("cards", {"add": ["ann"] * 1001}, 413, "at most 1,000"),
        ("cards", {"add": ["ann", None]}, 422, "Item 1 of 'add': The field 'value' is blank."),
        ("cards", {"add": [{"value": "a", "ann": 1}]}, 422, "An entry has only"),
        ("cards", {"add": [{"value": "a", "start": "ann"}]}, 422, "'start' is not a time"),
        ("networks", {"remove": ["ann"]}, 422, "is not an IP address"),
    ]:
        with pytest.raises(InputError) as refusal:
            service.edit_list(name, **edit)
        assert (refusal.value.status, problem in str(refusal.value)) == (status, True)
        assert "ann" not in str(refusal.value)
    assert service.count_list("cards") == {"in_file": 1, "added": 0, "removed": 0}


def test_a_rule_reads_an_export_by_its_key(small_detector, today, serve, state):
    cards = today["card_id"].to_list()
    text = f"[lists]\ncards = {cards[:5]}\n" + rule(f"card_id in @cards or card_id = '{cards[9]}'")
    answers = serve(text).score(json.loads(today.write_json()))
    export = fraudsieve.export(state)
    scores = small_detector.score(export[2500:], history=export[:2500], rules=parse_rule_file(text))
    assert dict(scores["payment_id", "rule"].rows()) == {one["id"]: one["rule"] for one in answers}
    assert scores["rule"].count() >= 6
    with pytest.raises(InputError, match="holds only their hashes"):
        small_detector.score(export, rules=parse_rule_file(rule("card_id like 'C%'")))


def test_the_process_takes_edits_and_reloads_on_sighup(start, requests, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text(LISTS)
    (tmp_path / "cards.csv").write_text("")
    server = start("--rules", rules)
    counts = {"in_file": 0, "added": 1, "removed": 0}
    assert server.call("/v1/lists/cards", {"add": [CARD]}) == (200, counts)
    assert server.call("/v1/lists/cards") == (200, counts)
    assert server.call("/v1/lists/cards/lookup", {"values": [CARD]})[1][0]["listed"]
    for path, body, status in [
        ("/v1/lists/cards", [CARD], 422),
        ("/v1/lists/cards", {CARD: 1}, 422),
        ("/v1/lists/cards/lookup", None, 405),
        (f"/v1/lists/cards/{CARD}", None, 404),
    ]:
        got, answer = server.call(path, body)
        assert (got, "1111" in answer["error"]) == (status, False)

    first = server.call("/v1/score", requests[0] | {"card_id": CARD})[1]
    assert (first["decision"], first["reasons"]) == ("block", "matched the rule 'stolen'")
    shapes = server.call("/openapi.json")[1]["components"]["schemas"]
    assert set(shapes["Decision"]["properties"]) == set(first)
    assert "ip" in set(shapes["Payment"]["properties"]) - set(shapes["Payment"]["required"])
    assert 'rule_decisions_total{rule="stolen"} 1' in server.call("/metrics")[1]

    rules.write_text(LISTS.replace("card_id in", "card_di in"))
    server.process.send_signal(signal.SIGHUP)
    server.wait_for("stays: .*line 14, rule 'stolen': card_di .* Did you mean card_id")
    assert server.call("/healthz")[1]["rules_version"] == first["rules_version"]
    rules.write_text(LISTS.replace("block", "review").replace('"stolen"', r"""'a"} 1 \n'"""))
    server.process.send_signal(signal.SIGHUP)
    server.wait_for("has taken over")
    second = server.call("/v1/score", requests[1] | {"card_id": CARD})[1]
    assert second["decision"] == "review"
    assert second["rules_version"] != first["rules_version"]
    assert r'rule_decisions_total{rule="a\"} 1 \\n"} 1' in server.call("/metrics")[1]
