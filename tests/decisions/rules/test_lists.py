import ipaddress
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fraudsieve.decisions.rules import list_files
from fraudsieve.decisions.rules.entries import ALWAYS, are_within, is_within
from fraudsieve.errors import InputError
from fraudsieve.evaluation.backtesting import undated_lists

FROM_FILE = '[lists]\nbad = "bad.csv"\n'


def test_values_are_normalised_as_entities_are(bench):
    head = '[lists]\ncards = ["4111-1111-1111-1111", 7]\nmails = ["Ann.Lee+x@GoogleMail.com"]\n'
    cards = ["4111111111111111", "7.0", "07", None]
    assert bench.rows("card in @cards", head, card=cards) == [0, 1]
    assert bench.rows("card not in (@cards)", head, card=cards) == [2]
    assert bench.rows("email in @mails", head, email=["annlee@gmail.com", "ann@gmail.com"]) == [0]


# Few bits vary, so that addresses often fall within the ranges.
addresses = st.one_of(
    st.tuples(st.integers(0, 3), st.integers(0, 3)).map(
        lambda bits: ipaddress.IPv4Address(bits[0] << 30 | bits[1])
    ),
    st.tuples(st.integers(0, 3), st.integers(0, 3)).map(
        lambda bits: ipaddress.IPv6Address(bits[0] << 126 | bits[1])
    ),
)


@given(
    st.lists(st.tuples(addresses, st.sampled_from([0, 1, 2, 31, 32, 127, 128])), max_size=3),
    st.lists(addresses, min_size=8, max_size=8),
)
def test_ranges_agree_with_ipaddress(shared_bench, ranges, seen):
    written = [f"{address}/{min(bits, address.max_prefixlen)}" for address, bits in ranges]
    networks = [ipaddress.ip_network(text, strict=False) for text in written]
    expected = [row for row, address in enumerate(seen) if any(address in n for n in networks)]
    head = f"[lists]\nbad = {written}\n"
    assert shared_bench.rows("ip in @bad", head, ip=[one.exploded for one in seen]) == expected


def test_addresses_match_in_any_spelling(bench):
    head = '[lists]\nbad = ["::ffff:192.0.2.0/120", "010.0.0.1"]\n'
    seen = ["192.0.2.9:443", "::FFFF:10.0.0.1", "192.0.3.1", "unknown host"]
    assert bench.rows("ip in @bad", head, ip=seen) == [0, 1]
    assert bench.rows("ip.network in @bad", head, ip=seen) == [0, 1]


def test_an_entry_within_a_network_stands_for_it(bench):
    head = '[lists]\nbad = ["10.0.0.128/25", "10.0.1.9", "10.2.0.0/16"]\n'
    seen = ["10.0.0.1", "10.0.1.1", "10.0.2.1", "10.2.7.7"]
    assert bench.rows("ip.network in @bad", head, ip=seen) == [0, 1, 3]


@pytest.mark.parametrize(
    ("column", "entry"),
    [
        ("email", "@shop.com"),
        ("email", "*@shop.com"),
        ("email", "Shop.com"),
        ("email", "Ann <ann@shop.com>"),
        ("email.domain", "@shop.com"),
        ("email.domain", "*.shop.com"),
    ],
)
def test_an_entry_that_no_cell_can_equal_is_refused(bench, column, entry):
    with pytest.raises(InputError, match="entry 1: the value is not a plain"):
        bench.bind(f"{column} in @bad", head=f'[lists]\nbad = ["{entry}"]\n')


def test_a_database_s_first_and_last_days_mean_always(bench):
    (bench.folder / "bad.csv").write_text("value,start,expiry\na,0001-01-01,9999-12-31 23:59:59")
    assert bench.rows("card in @bad", FROM_FILE, card=["a", "b"]) == [0]


def test_an_entry_holds_from_its_start_up_to_its_expiry(bench):
    (bench.folder / "bad.csv").write_text(
        "card;Expiry;start;note\n"
        "a;2025-01-01 10:00:02;2025-01-01 10:00:01;stolen; reported by phone\n"
        "a;;2025-01-01T10:00:03Z\n"
        "b;2025-01-01\n"
    )
    assert bench.rows("card in @bad", FROM_FILE, card=[*"aaaab"]) == [1, 3]
    assert bench.rows("card not in @bad", FROM_FILE, card=[*"aaaab"]) == [0, 2, 4]
    head = '[lists]\nbad = [{value = "10.0.0.0/8", start = 2025-01-01T10:00:01, note = "x"}]\n'
    assert bench.rows("ip in @bad", head, ip=["10.1.1.1"] * 2) == [1]


def test_many_payments_are_held_to_their_spans_as_single_ones_are():
    spans = [None, ((2, 5),), (), ((0, 1), (3, 4), (6, 9)), ALWAYS]
    codes, times = np.divmod(np.arange(50), 10)
    expected = [is_within(spans[code] or (), time) for code, time in zip(codes, times, strict=True)]
    assert are_within(spans, codes, times).tolist() == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("header", ["", "value\r\n"])
def test_a_list_is_read_as_people_save_it(bench, encoding, header):
    text = f'{header}a\r\n# from the bank\r\n\r\n "b,c" \r\né'
    (bench.folder / "bad.csv").write_bytes(text.encode(encoding))
    cards = ["a", "b,c", "é", "value", "# from the bank"]
    assert bench.rows("card in @bad", FROM_FILE, card=cards) == [0, 1, 2]


@pytest.mark.parametrize(
    "text",
    [
        "a,\nb,\n,\n",
        "sep=;\na  # stolen, says the bank\nb",
        "Stolen cards,,\n,,\nvalue,start,\na,2025-01-01,\n,,\nb,,",
        "Start|Card|Note\n2025-01-01|a|x\n|b|",
        'added_by\tvalue\tnote\nc\ta\t"two\nlines\n"\nc\tb',
        ",card,note\n0,a,x\n\ufeff,card,note\n0,b,y",
    ],
)
def test_a_list_is_read_as_spreadsheets_lay_it_out(bench, text):
    (bench.folder / "bad.csv").write_text(text, "utf-8")
    rules, schema = bench.bind("card in @bad", head=FROM_FILE)
    assert bench.matches(rules, schema, card=[*"abc"]).tolist() == [[True, True, False]]
    assert rules.lists["bad"].counts()["in_file"] == 2


@pytest.mark.parametrize(
    ("column", "first_line", "is_header"),
    [
        ("card", "card_id", True),
        ("card", "Card Number", True),
        ("email", "E-Mail", True),
        ("country", "Country", True),
        ("coupon", "coupon", True),
        ("card", "card_xqzvwk", False),
        ("card", "card_17", False),
        ("card", "cus_vafqbgsbmppopy", False),
        ("email", "mail@email.id", False),
        ("country", "card", False),
    ],
)
def test_a_lone_header_is_no_entry(bench, column, first_line, is_header):
    (bench.folder / "bad.csv").write_text(f"{first_line}\na@b.org")
    rules, _ = bench.bind(f"{column} in @bad", head=FROM_FILE)
    assert rules.lists["bad"].counts()["in_file"] == (1 if is_header else 2)


def test_only_a_file_of_lone_values_may_start_with_a_header(bench):
    (bench.folder / "bad.csv").write_text("value,note\nvalue,x")
    for head in (FROM_FILE, '[lists]\nbad = ["value"]\n'):
        assert bench.rows("country in @bad", head, country=["value"]) == [0]


def test_a_backtest_notes_entries_whose_start_is_an_empty_cell(bench):
    (bench.folder / "bad.csv").write_text("value,start\na,2025-01-01\nb,\nc, ")
    rules, _ = bench.bind("card in @bad", head=FROM_FILE)
    (note,) = undated_lists(rules)
    assert "without a start (2 of 3)" in str(note)


def test_a_list_of_addresses_takes_any_header(bench):
    (bench.folder / "bad.csv").write_text("Client IPv4\n10.0.0.0/8")
    assert bench.rows("ip in @bad", FROM_FILE, ip=["10.1.1.1", "11.1.1.1"]) == [0]


@given(
    st.sampled_from(["card", "email", "country"]),
    st.lists(st.from_regex(r" ?[aB.+É]{0,2}[07][07.@ -]{0,3}[0B] ?", fullmatch=True), max_size=5),
)
def test_a_file_is_normalised_as_single_values_are(shared_bench, column, entries):
    rules, _ = shared_bench.bind(f"{column} in @bad", head=f"[lists]\nbad = {entries}\n")
    value_list = rules.lists["bad"]
    expected = [value_list.read_value(entry).text for entry in entries]
    assert value_list.texts_in(rules.file.lists["bad"]) == expected
    assert value_list.counts()["in_file"] == len(set(expected))
    assert all(map(value_list.spans_of, expected))


def test_a_list_past_the_limit_is_refused(bench, monkeypatch):
    monkeypatch.setattr(list_files, "MAX_ENTRIES", 2)
    (bench.folder / "bad.csv").write_text("a\nb\nc")
    with pytest.raises(InputError, match="at most 2 entries"):
        bench.bind("card in @bad", head=FROM_FILE)


@pytest.mark.parametrize("text", ["", "value,start,expiry,note\n"])
def test_an_empty_list_holds_nothing(bench, text):
    (bench.folder / "bad.csv").write_text(text)
    assert bench.rows("card not in @bad", FROM_FILE, card=["a"]) == [0]


@pytest.mark.parametrize(
    ("column", "content", "problem"),
    [
        ("ip", "10.0.0.1\n\n10.0.0\n", "line 3: the value is not an IP address"),
        ("ip", "10.0.0.0/33", "line 1: the value is not an IP address"),
        ("card", "a\n4.11111E+15", "line 2: the value has lost digits"),
        ("card", "a\nN/A", "line 2: the value is blank"),
        ("card", "fs1_abcdefghijkl", "is a service's token"),
        ("card", "4111111111111111,2025-01-01", "line 1: a list with several columns starts"),
        ("card", "a\n4111111111111111,2025-01-01", "line 2: a list with several columns starts"),
        ("card", "card,added_on\na,2025-01-01", "line 1: a list with several columns starts"),
        ("card", 'a\n"b\nc"', "line 2: a list with several columns starts"),
        ("card", "value,added_on\na,2025-01-01", "line 1: column 2 holds dates. Call it start"),
        ("card", "id,card,note\n1,a,x", "line 1: call the column that holds the list's values"),
        ("card", "value,start,start\na,,", "line 1: two columns have the same name"),
        ("card", "4111111111111111\nvalue,note\na,x", "line 1 stands above the header"),
        ("card", "a\n" + "b" * 1001, "line 2: the value is longer than 1,000 characters"),
        ("card", "value,start\na,2025-01-01,x", "line 2 has more cells"),
        ("card", 'value,note\na,"x\nb,y', "a quotation mark"),
        ("email", "value,start\nann@example.org,soon", "line 2: the start is not a time"),
        ("card", "value,start,expiry\na,2025-02-01,2025-01-01", "expiry is not after the start"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_entry_gets_its_line_and_is_not_shown(bench, column, content, problem):
    (bench.folder / "bad.csv").write_text(content)
    with pytest.raises(InputError, match=re.escape(problem)) as refusal:
        bench.bind(f"{column} in @bad", head=FROM_FILE)
    assert not re.search(r"4111|ann@|10\.0", str(refusal.value).replace(str(bench.folder), ""))


def test_a_list_serves_one_kind_of_column(bench):
    with pytest.raises(InputError, match="columns of different kinds"):
        bench.bind("card in @bad or email in @bad", head="[lists]\nbad = []\n")
