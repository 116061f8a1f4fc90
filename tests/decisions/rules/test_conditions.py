import itertools
import math
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fraudsieve.decisions.rules.rule_set import first_match
from fraudsieve.errors import InputError

NUMBERS = [None, math.nan, 0.0, 1.0, -2.5, 4.0]
ROWS = list(itertools.product(NUMBERS, NUMBERS, [None, "ab", "b_"], [None, "ab", "Abc"]))
COLUMNS = dict(
    zip(["items", "risk", "country", "coupon"], map(list, zip(*ROWS, strict=True)), strict=True)
)


def joined(template, *parts):
    return st.builds(template.format, *parts)


def one_of(*words):
    return st.sampled_from(words)


# Each side of a comparison starts with what has a type, since `risk` has none by itself.
number_literals = one_of("0.0", "1.0", "2.0", "-2.5", "4.0", "1e308")
numbers = st.recursive(
    one_of("items", "(risk + 0.0)", "length(coupon) * 1.0") | number_literals,
    lambda inner: st.one_of(
        joined("({} {} {})", inner, one_of("+", "-", "*", "/"), inner),
        joined("{} {} {}", inner, one_of("+", "*", "/"), inner),
        joined("{}({})", one_of("abs", "floor", "ceil", "- "), inner),
        joined("{}({}, {})", one_of("coalesce", "nullif", "mod"), inner, inner),
        joined("coalesce({}, null, {})", inner, inner),
    ),
    max_leaves=4,
)
text_columns = one_of("coupon", "lower(coupon)", "upper(country)", "lower(upper(country))")
text_literals = one_of("'ab'", "'AB'", "'Abc'", "'abc'", "'b_'")
texts = text_columns | joined("coalesce({}, {})", text_columns, text_literals)
patterns = st.text("aAb_%", max_size=3).map("'{}'".format)
maybe_not = one_of("", "not ")
comparisons = st.one_of(
    joined("{} {} {}", numbers, one_of("<", "<=", "=", "!=", "<>", ">", ">="), numbers),
    joined("{} is {}null", numbers | texts, maybe_not),
    joined("{} {}between {} and {}", numbers, maybe_not, numbers, numbers),
    joined("{} {}in ({}, {}, {})", numbers, maybe_not, *[numbers | one_of("null")] * 3),
    joined("{} is {}distinct from {}", numbers, maybe_not, numbers),
    joined("{} {} {}", texts, one_of("=", "!="), texts | text_literals),
    joined("{} {}in ({}, {})", texts, maybe_not, text_literals, text_literals | one_of("null")),
    joined("{} {}like {}{}", text_columns, maybe_not, patterns, one_of("", " escape '!'")),
    joined("country {} {}", one_of("=", "!="), one_of("'ab'", "'b_'")),
    one_of("true", "false", "null", "items"),
)
conditions = st.recursive(
    comparisons,
    lambda inner: st.one_of(
        joined("{} {} {}", inner, one_of("and", "or"), inner),
        joined("({}) {} ({})", inner, one_of("and", "or"), inner),
        joined("not ({})", inner),
        joined("({}) is {}{}", inner, maybe_not, one_of("true", "false", "null")),
    ),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def database():
    def blank_unless_finite(function):
        def call(*arguments):
            try:
                return None if None in arguments else float(function(*arguments))
            except ValueError:
                return None

        return call

    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("pragma case_sensitive_like = true")
        # Not every build of SQLite has these.
        for name, function in {"floor": np.floor, "ceil": np.ceil, "mod": math.fmod}.items():
            connection.create_function(name, -1, blank_unless_finite(function))
        connection.execute("create table payments (items real, risk real, country, coupon)")
        connection.executemany("insert into payments values (?, ?, ?, ?)", ROWS)
        yield connection


@given(st.lists(conditions, min_size=4, max_size=4))
def test_conditions_agree_with_sqlite(shared_bench, database, written):
    # A condition and its opposite together tell false from blank.
    written = [*written, *(f"not ({condition})" for condition in written)]
    matches = shared_bench.matches(*shared_bench.bind(*written), **COLUMNS)
    for condition, flags in zip(written, matches, strict=True):
        query = f"select rowid - 1 from payments where {condition} order by 1"
        expected = [row for (row,) in database.execute(query)]
        assert flags.nonzero()[0].tolist() == expected, condition


def test_the_first_true_rule_is_found_in_any_number_of_payments(bench):
    rules, _ = bench.bind("items % 7 = 0", "items > 249990", "items % 2 = 0")
    items = np.arange(250_001.0)
    features = np.empty((len(items), 0), np.float32)
    expected = np.select([items % 7 == 0, items > 249_990, items % 2 == 0], [0, 1, 2], -1)
    assert (rules.program.first_true(items[np.newaxis], features) == expected).all()
    assert (first_match(rules.program.all_true(items[np.newaxis], features)) == expected).all()


@pytest.mark.parametrize(
    ("condition", "columns", "rows"),
    [
        ("country = 'US'", {"country": ["us", "US ", "GB"]}, [0, 1]),
        ("COUNTRY like 'U%'", {"country": ["us", "GB"]}, [0]),
        ("country in (5411, -1)", {"country": ["5411.0", "-1", "5412"]}, [0, 1]),
        ("card = '4111 1111 1111 1111'", {"card": [4111111111111111, 4111111111111112]}, [0]),
        ("card.bin = 411111", {"card": [4111111111111111, 5111111111111112]}, [0]),
        ("email = 'Ann.Lee@gmail.com'", {"email": ["annlee+x@GMAIL.com", "ann@gmail.com"]}, [0]),
        ("email.domain = 'Shop.com'", {"email": ["a@shop.com", "b@mail.com", None]}, [0]),
        ("email.disposable", {"email": ["a@mailinator.com", "b@example.org"]}, [0]),
        ("ip = '2001:DB8:0::1'", {"ip": ["2001:db8::1", "2001:db8::2"]}, [0]),
        ("ip.network = '10.0.0.0/24'", {"ip": ["10.0.0.9", "10.0.1.9"]}, [0]),
        ("ip.network in ('10.0.1.7', '::/48')", {"ip": ["10.0.0.9", "10.0.1.9", "::1"]}, [1, 2]),
        ("email.domain = '@GoogleMail.com'", {"email": ["a@googlemail.com", "b@mail.com"]}, [0]),
        ("opened < date '2025-01-01'", {"opened": ["2024-12-31", "2025-01-01"]}, [0]),
        ("score * 100 > 40", {"items": [1]}, [0]),
        ("coupon = country", {"coupon": ["AB", "AB"], "country": ["AB", "AC"]}, [0]),
        ("coupon ilike 'a!%%' escape '!'", {"coupon": ["A%b", "Ab"]}, [0]),
        ("coalesce(coupon, '') = ''", {"coupon": ["A", None]}, [1]),
        ("is_vip", {"is_vip": ["Yes", "no", "TRUE", None, "1"]}, [0, 2, 4]),
        ("is_vip = false", {"is_vip": [True, False, None]}, [1]),
        ("risk >= 50", {"risk": ["49", "1e2", None]}, [1]),
        ("\"Sales Channel\" = 'Web'", {"Sales Channel": ["web", "shop"]}, [0]),
        ('"score" > 100 and score = 0.5', {"score": [700, 7]}, [0]),
        ("opened < '2025-01-01'", {"opened": ["2024-12-31", "2025-01-01"]}, [0]),
        ("opened > paid_at", {"opened": ["2024-12-31", "2025-01-02"]}, [1]),
        ("time >= '2025-01-01T10:00:01' and time.hour >= 10", {"items": [1, 1]}, [1]),
        ("amount = 10", {"total": [1000, 2000, 1000], "currency": ["EUR", "USD", "XXX"]}, [0, 1]),
        ("total.as_written = 1000", {"total": [1000, 2000], "currency": ["EUR", "USD"]}, [0]),
        ("card.average_amount_1d <= 0.1", {"total": [10, 10], "card": ["a", "a"]}, [1]),
        ("card.count_60m = 1", {"card": ["a", "b", "a"]}, [2]),
        ("ip.count_2s = 2", {"ip": ["::1", "0::1", "::1", "::1", None]}, [2, 3]),
        ("ip.network.count_1h > 0", {"ip": ["10.0.0.1", "10.0.1.1", "10.0.0.2"]}, [2]),
        ("ip.other_payers = 1", {"ip": ["::1"] * 3, "card": ["a", "a", "b"]}, [2]),
        ('"ip+country".count_1d = 1', {"ip": ["::1"] * 3, "country": ["a", "b", "A"]}, [2]),
    ],
)
def test_names_and_values_are_read_as_the_log_is(bench, condition, columns, rows):
    assert bench.rows(condition, **columns) == rows


def test_a_declared_column_is_read_as_its_kind(bench):
    head = '[columns]\ncountry = "number"\nsender.address = "email"\n'
    columns = {"country": ["7", "70"], "sender.address": ["A+1@b.org"] * 2}
    assert bench.rows("country > 10 and sender.address = 'a@b.org'", head, **columns) == [1]


def test_a_column_that_is_declared_as_text_is_seen_as_written(bench):
    head = '[columns]\nemail = "text"\n'
    assert bench.rows("email like '%+%'", head, email=["a@b.org", "a+1@b.org"]) == [1]


def test_only_what_the_model_lacks_is_computed_besides(bench):
    own, _ = bench.bind("card.count_1h > 1", "card.count_24h > 1")
    more, schema = bench.bind("ip.count_10m > 1", "ip.average_amount_10m > 1 or ip.count_600s > 2")
    assert len(more.plan.groups) == len(own.plan.groups) + 1
    assert schema.entities == [("card",), ("ip",)]


@pytest.mark.parametrize(
    ("condition", "problem"),
    [
        ("amuont > 1", "amuont is no column or feature. Did you mean amount?"),
        ("card.cuont_1h > 1", "Did you mean card.count_1h?"),
        ("card.cuont_10m > 1", "Did you mean card.count_10m?"),
        ("disposable", "Did you mean email.disposable?"),
        ("country = US", "put text in single quotation marks"),
        ("ip in ('10.0.0.0/8')", "is a range, which no address equals. Put it in a list."),
        ("email like '%+%'", "since a value has lost its +tag"),
        ("email like '%+!%' escape '!'", "since a value has lost its +tag"),
        ("email like 'ann.lee%@gmail.com'", "has lost the dots"),
        ("card like '4111 11%'", "has lost its spaces"),
        ("ip.network = '10.0.0.0/16'", "Put other ranges in a list."),
        ("score < 90", "from 0 to 1"),
        ("score between 0.5 and 75", "from 0 to 1"),
        ("1 < items < 5", "or write between"),
        ("country = \u2018us\u2019", "straight quotation marks"),
        ("email = ann@shop.com", "Text goes in single quotation marks"),
        ("[Sales Channel] = 'a'", "double"),
        ("extract(hour from paid_at) < 5", "such as time.hour"),
        ("paid_at - opened < 7", "days_ago"),
        ("paid_at.hour < 5", "Did you mean time.hour?"),
        ("client_ip_address.count_10m > 1", "Did you mean ip.count_10m?"),
        ("e_mail.count_10m > 1", "Did you mean email.count_10m?"),
        ("sales_channel = 'a'", 'Did you mean "Sales Channel"?'),
        ("zzz > 1", "Declare a column"),
        ("card.count_0m > 1", "is no column or feature"),
        ("card.count_400d > 1", "A window is at most 1 year long."),
        ("is_fraud = 1", "the payment's own label"),
        ("STATUS = 'failed'", "the payment's own outcome"),
        ("status.count_1h > 1", "the payment's own outcome"),
        ("refund > 0", "written after the payment is decided"),
        ("cvv = 123", "a secret"),
        ("amount > 'big'", "A value is text, where a number is needed."),
        ("country + 1 > 2", "country is text, where a number is needed."),
        ("country = items", "items is a number, where text is needed."),
        ("country > 'a'", "Text has no order."),
        ("opened + 1 > 2", "opened is a time"),
        ("opened > 'soon'", "is not a time"),
        ("amount", "amount is a number. Compare it with something."),
        ("amount > 1 and 2", "A value is a number. Compare"),
        ("country = null", "Write is null"),
        ("email = ''", "is read as a blank"),
        ("lowr(country) = 'a'", "Did you mean lower?"),
        ("random() > 0.5", "The functions are"),
        ("floor(amount, 2) > 0", "floor takes one argument"),
        ("case when items > 1 then true end", "takes no case"),
        ("card in @stolen", "@stolen is not under [lists]."),
        ("card = @stolen", "A list follows in"),
        ("card in ()", "After in come values"),
        ("card in (select 1)", "Write only the condition"),
        ("items > 1; items > 2", "without a semicolon"),
        ("items > 1 && items < 2", "at character 11 of the condition. Write and."),
        ("items > 1 || items < 2", "Write or"),
        ("items > 1,000", "without commas"),
        ("items >", "cannot be read"),
        ("items > 1 items", "cannot be read"),
        ("(items > 1", "brackets"),
        ("country = 'a", "never closed"),
        ("-- nothing", "empty"),
        ("coupon like country", "a pattern"),
        ("(" * 26 + "true" + ")" * 26, "nested at most 25 deep"),
        ("not " * 26 + "true", "nested at most 25 deep"),
        ("not " * 3000 + "true", "nested at most 25 deep"),
        ("1 + " * 3000 + "1 > 0", "nested at most 25 deep"),
        ("true or " * 3000 + "true", "at most 20,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_gets_its_line_and_its_cause(bench, condition, problem):
    with pytest.raises(InputError, match=re.escape(problem)) as refusal:
        bench.bind("true", condition)
    assert str(refusal.value).startswith("rules.toml, line 7, rule 'r1': ")


def test_a_long_chain_is_not_deep(bench):
    condition = " or ".join(f"items = {number}" for number in range(1200))
    assert bench.rows(condition, items=[1199, 1200]) == [0]


def test_a_mistake_in_a_long_condition_gets_its_own_line(bench):
    text = '[[rule]]\nname = "a"\naction = "allow"\nwhen = """\nitems > 1\nand itmes < 5"""'
    with pytest.raises(InputError, match="line 6, rule 'a': itmes"):
        bench.bind_text(text)


@pytest.mark.parametrize(
    "condition",
    [
        'email = "ann.lee@example.org"',
        "email = ann.lee@example.org",
        "email = 'ann.lee@example.org",
        "amount > 'ann.lee@example.org'",
        "card = 4111 1111 1111 1111",
        'card = "4111111111111111"',
        "card_4111111111111111 > 1",
        'coupon = "Ann Lee"',
    ],
)
def test_a_mistake_shows_nothing_personal(bench, condition, caplog):
    with pytest.raises(InputError) as refusal:
        bench.bind(condition)
    assert not re.search("(?i)ann.lee|4111", str(refusal.value) + caplog.text)


WORDS = """( ) , . - * = < @ ' " [ ] :: ? 1 1e 'x' a card items in is not null and like as between
escape abs( if( coalesce("""


@given(st.lists(one_of(*WORDS.split()), max_size=7))
def test_any_text_is_taken_or_refused(shared_bench, words):
    try:
        rules, _ = shared_bench.bind(" ".join(words))
    except InputError as error:
        assert "line 3" in str(error)  # noqa: PT017
    else:
        assert len(rules.program.conditions) == 1
