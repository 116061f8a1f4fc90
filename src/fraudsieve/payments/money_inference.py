"""Working out from a log how its amounts become one currency."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from fraudsieve.durations import SECOND, YEAR
from fraudsieve.errors import InputError
from fraudsieve.io import periods
from fraudsieve.io.tables import Table, located
from fraudsieve.messages import Message, Option
from fraudsieve.payments import exchange_rates
from fraudsieve.payments.derivations import parsed_column
from fraudsieve.payments.exchange_rates import Rates, iso_code
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.schema import Money, Schema
from fraudsieve.schema.vocabulary import words
from fraudsieve.settings import Hints

_IMPLAUSIBLE_MEDIAN = 250  # euros: whole amounts that are typically larger are minor units
_WORSE_SPREAD = 0.7  # in logs: a conversion that spreads the medians this much more is wrong
_MINOR_WORDS = {"cents", "minor", "pence", "centavos", "centimes"}


class _Currency(NamedTuple):
    """What a log shows of one currency."""

    value: str
    """As it stands in the currency column."""
    code: str
    payments: int
    median: float
    """Of the written amounts, without their signs."""
    is_whole: bool


def infer_money(
    tables: Sequence[Table], schema: Schema, hints: Hints, earlier: Money | None
) -> tuple[Money | None, list[Message]]:
    """Work out how the amounts become one currency, and write notes on what was assumed."""
    if schema.amount is None:
        return None, []
    column = _currency_column(schema)
    named = _named_currency(schema, hints, column)
    if named:
        column = None
    currencies = _currencies_in(tables, schema, column, named)
    if not currencies:
        if hints.minor_units or hints.rates:
            option = Option("minor_units" if hints.minor_units else "rates")
            raise InputError(option, " needs the currency. Name it with ", Option("currency"), ".")
        return None, []
    if earlier and (hints.rates, hints.minor_units, hints.currency) == (None, None, None):
        return _with_estimates(msgspec.structs.replace(earlier, column=column), currencies)

    reference = exchange_rates.reference_rates(_last_day(tables, schema))
    rates = reference
    target = currencies[0].code
    if hints.rates:
        medians = {currency.code: currency.median for currency in currencies}
        target, rates = exchange_rates.read_rates(hints.rates, reference, medians)
    minor_units = hints.minor_units
    if minor_units is None:
        minor_units = _looks_like_minor_units(schema.amount, currencies, reference)
    if target not in rates:
        target = next((currency.code for currency in currencies if currency.code in rates), target)
    factors = _factors(rates, target, minor_units)
    factors |= {c.value: factors[c.code.lower()] for c in currencies if c.code.lower() in factors}
    if not hints.rates and _are_converted_already(currencies, factors):
        return None, [_converted_already_note(schema.amount, column)]

    if minor_units:
        factors |= _with_hidden_cents(currencies, factors)
    money = Money(currency=target, column=column, factors=factors, minor_units=minor_units)
    money, notes = _with_estimates(money, currencies)
    return money, [*_conversion_notes(money, currencies, hints), *notes]


def _currency_column(schema: Schema) -> str | None:
    """Of several columns of currencies, take the one whose name adds the least."""
    names = [name for name, column in schema.columns.items() if column.meaning is Meaning.CURRENCY]
    amount_words = set(words(schema.amount or ""))
    return min(names, key=lambda name: len(set(words(name)) - amount_words), default=None)


def _named_currency(schema: Schema, hints: Hints, column: str | None) -> str | None:
    """Find the one currency that an option gives, or a name such as `amount_usd`."""
    if hints.currency and hints.currency.casefold() not in map(str.casefold, schema.columns):
        if code := iso_code(hints.currency):
            return code
        cause = f" takes a column or a currency's code, such as EUR; got {hints.currency!r}."
        raise InputError(Option("currency"), cause)
    if hints.currency and column:
        return None
    codes = (word.upper() for word in words(schema.amount or ""))
    return next((code for code in codes if code in exchange_rates.COMMON_CODES), None)


def _currencies_in(
    tables: Sequence[Table], schema: Schema, column: str | None, named: str | None
) -> list[_Currency]:
    """Describe each currency of the log, the commonest first."""
    if schema.amount is None or not (column or named):
        return []
    parts = []
    for table in tables:
        table.require([schema.amount])
        with located(table):
            amount = parsed_column(table.frame, schema.amount, schema).abs().alias("amount")
            value = parsed_column(table.frame, column, schema) if column else pl.lit(named)
        parts.append(amount.to_frame().with_columns(value=value))
    rows = pl.concat(parts).filter(pl.col("amount") > 0).drop_nulls()
    groups = rows.group_by("value").agg(
        payments=pl.len(), median=pl.median("amount"), is_whole=(pl.col("amount") % 1 == 0).all()
    )
    groups = groups.sort("payments", "value", descending=True)
    return [
        _Currency(value, iso_code(value) or value.upper(), payments, median, is_whole)
        for value, payments, median, is_whole in groups.iter_rows()
    ]


def _last_day(tables: Sequence[Table], schema: Schema) -> date | None:
    """Find the log's last date, unless its times count from a zero of their own."""
    if schema.time is None:
        return None
    last = max(periods.payment_times(t, schema.time).to_numpy().max(initial=0) for t in tables)
    return datetime.fromtimestamp(last / SECOND, UTC).date() if last > 20 * YEAR else None


def _looks_like_minor_units(amount: str, currencies: list[_Currency], reference: Rates) -> bool:
    """Tell cents from whole units: none has a fraction, and as whole units they would be huge."""
    if _MINOR_WORDS & set(words(amount)):
        return True
    telling = [c for c in currencies if c.code in reference and exchange_rates.digits(c.code)]
    if not telling or not all(currency.is_whole for currency in currencies):
        return False
    return telling[0].median * reference[telling[0].code] > _IMPLAUSIBLE_MEDIAN


def _factors(rates: Rates, target: str, minor_units: bool) -> dict[str, float]:
    rates = rates if target in rates else {target: 1.0}
    factors = {}
    for code, rate in sorted(rates.items()):
        unit = 10.0 ** -exchange_rates.digits(code) if minor_units else 1.0
        factors[code.lower()] = float(f"{unit * rate / rates[target]:.6g}")
    return factors


def _are_converted_already(currencies: list[_Currency], factors: dict[str, float]) -> bool:
    """Tell whether the currencies' amounts are far more alike before a conversion than after."""
    known = [currency for currency in currencies if currency.value in factors]
    written = np.log([currency.median for currency in known])
    converted = written + np.log([factors[currency.value] for currency in known])
    is_common = np.array([currency.payments >= 30 for currency in known], bool)
    if is_common.sum() < 2:
        return False
    return bool(np.std(converted[is_common]) > np.std(written[is_common]) + _WORSE_SPREAD)


def _with_hidden_cents(currencies: list[_Currency], factors: dict[str, float]) -> dict[str, float]:
    """Find the currencies, such as the forint, whose cents are out of use but still counted."""
    known = [currency for currency in currencies if currency.value in factors]
    with_cents = [currency for currency in known if exchange_rates.digits(currency.code)]
    if not with_cents:
        return {}
    typical = with_cents[0].median * factors[with_cents[0].value]
    return {
        currency.value: factors[currency.value] / 100
        for currency in known
        if currency not in with_cents and currency.median * factors[currency.value] > 20 * typical
    }


def _with_estimates(money: Money, currencies: list[_Currency]) -> tuple[Money, list[Message]]:
    """Scale each currency without a rate so that its median payment is that of the others."""
    known = [currency for currency in currencies if currency.value in money.factors]
    unknown = [currency for currency in currencies if currency.value not in money.factors]
    if not (known and unknown):
        return money, []
    medians = [currency.median * money.factors[currency.value] for currency in known]
    typical = np.exp(np.average(np.log(medians), weights=[c.payments for c in known]))
    estimates = {currency.value: float(f"{typical / currency.median:.3g}") for currency in unknown}
    note = Message(
        f"No rate is known for {', '.join(currency.code for currency in unknown)}, so a scale was "
        "estimated from the amounts. To set it, pass ",
        Option("rates"),
        ".",
    )
    return msgspec.structs.replace(money, factors=money.factors | estimates), [note]


def _conversion_notes(money: Money, currencies: list[_Currency], hints: Hints) -> list[Message]:
    notes = []
    if money.minor_units and hints.minor_units is None:
        assumption = "The amounts are read as minor units, such as cents. If they are not, pass "
        notes.append(Message(assumption, Option("minor_units", False), "."))
    elif hints.minor_units is None and _could_be_minor_units(currencies):
        assumption = "No amount has a fraction. If they are minor units, such as cents, pass "
        notes.append(Message(assumption, Option("minor_units", True), "."))
    if len({currency.code for currency in currencies} | {money.currency}) > 1:
        source = "the given rates" if hints.rates else "the European Central Bank's reference rates"
        notes.append(Message(f"The amounts are converted to {money.currency} by {source}."))
    return notes


def _could_be_minor_units(currencies: list[_Currency]) -> bool:
    has_fractions = any(exchange_rates.digits(currency.code) for currency in currencies)
    return has_fractions and all(currency.is_whole for currency in currencies)


def _converted_already_note(amount: str, column: str | None) -> Message:
    return Message(
        f"The amounts in {amount} are alike whatever {column} says, so they are taken to be in one "
        "currency already. Name that with ",
        Option("currency"),
        ", or convert them with ",
        Option("rates"),
        ".",
    )
