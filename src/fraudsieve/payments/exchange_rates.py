"""Currencies and their rates: the European Central Bank's, or those in a user's file."""

from datetime import date, timedelta
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.read import read_tables
from fraudsieve.io.tables import Table, located, refuse

if TYPE_CHECKING:
    from currency_converter import CurrencyConverter

Rates = dict[str, float]
"""For each ISO code, what one unit is worth in some common currency."""

_NUMERIC_CODES = {
    36: "AUD", 124: "CAD", 156: "CNY", 203: "CZK", 208: "DKK", 344: "HKD", 348: "HUF", 356: "INR",
    360: "IDR", 376: "ILS", 392: "JPY", 410: "KRW", 458: "MYR", 484: "MXN", 554: "NZD", 578: "NOK",
    608: "PHP", 702: "SGD", 710: "ZAR", 752: "SEK", 756: "CHF", 764: "THB", 826: "GBP", 840: "USD",
    946: "RON", 949: "TRY", 978: "EUR", 985: "PLN", 986: "BRL",
}  # fmt: skip
COMMON_CODES = frozenset(_NUMERIC_CODES.values())
SIGNS = {
    "$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "₩": "KRW",
    "R$": "BRL", "A$": "AUD", "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "MX$": "MXN", "zł": "PLN",
}  # fmt: skip

_FIXED_DAY_LAG = 7  # days to look back for a rate, over weekends and holidays


def iso_code(written: str) -> str | None:
    """Read a currency's letters, number or sign as its ISO code.

    >>> iso_code("eur"), iso_code("840"), iso_code("£"), iso_code("points")
    ('EUR', 'USD', 'GBP', None)
    """
    from babel.numbers import is_currency  # slow to import, and scoring does without it

    if written.isdecimal():
        return _NUMERIC_CODES.get(int(written))
    code = SIGNS.get(written) or SIGNS.get(written.upper(), written.upper())
    return code if is_currency(code) else None


def digits(code: str) -> int:
    """Get the number of decimals that a currency's minor unit takes."""
    from babel.numbers import get_currency_precision  # as above

    return get_currency_precision(code)


def reference_rates(day: date | None) -> Rates:
    """Get the bank's rates in euros, of this day or the nearest that it has. None is the latest."""
    from currency_converter import RateNotFoundError  # slow to load, and scoring does without it

    bank = _bank()
    first, last = bank.bounds["USD"]
    day = min(max(day or last, first + timedelta(_FIXED_DAY_LAG)), last)
    rates = {}
    for code in bank.currencies:
        for lag in range(_FIXED_DAY_LAG):
            try:
                rates[code] = bank.convert(1, code, "EUR", day - timedelta(lag))
            except RateNotFoundError:
                continue
            break
    return rates


def read_rates(path: str, reference: Rates, medians: dict[str, float]) -> tuple[str, Rates]:
    """Read a file of rates, and fill it up from the reference rates.

    Returns the currency that the file's rates are in, and the rates. A file may give the worth of
    one unit, or its inverse. The reference rates tell which, else the log's median amounts.
    """
    (table, *others) = read_tables(path, "the rates")
    if others:
        raise InputError(f"{path} holds several files. Give the rates in one.")
    written = _written_rates(table)
    inverted = {code: 1 / rate for code, rate in written.items()}
    expected = reference
    if len(written.keys() & reference.keys()) < 2:
        expected = {code: 1 / median for code, median in medians.items()}
    rates = min(written, inverted, key=lambda candidate: _disagreement(candidate, expected))

    if shared := sorted(rates.keys() & reference.keys()):
        euro = float(np.median([rates[code] / reference[code] for code in shared]))
        rates = {code: rate * euro for code, rate in reference.items()} | rates
    # The file's own currency is worth 1, whether or not the file lists it.
    candidates = [code for code in (*medians, *written, "USD", "EUR") if code in rates]
    return min(candidates, key=lambda code: abs(np.log(rates[code]))), rates


@cache
def _bank() -> "CurrencyConverter":
    from currency_converter import CurrencyConverter  # as above

    return CurrencyConverter()


def _written_rates(table: Table) -> Rates:
    """Take the column of currencies and the column of numbers. With dates, the last rate stands."""
    frame = table.frame
    dates = [name for name in frame.columns if times.looks_like_dates(frame[name])]
    numbers = [name for name in frame.columns if cells.looks_numeric(frame[name])]
    texts = [name for name in frame.columns if name not in dates + numbers]
    if len(numbers) != 1 or not texts:
        raise InputError(f"{table.name} needs one column of currencies and one of rates.")
    with located(table):
        rates = cells.numbers(frame[numbers[0]])
        refuse(
            frame[numbers[0]], ~(rates > 0).fill_null(False) | rates.is_infinite(), "is not a rate."
        )
        codes = cells.text(frame[max(texts, key=lambda name: frame[name].n_unique())])
        refuse(codes, codes.is_null(), "is not a currency.")
        rows = pl.DataFrame({"code": codes, "rate": rates})
        if dates:
            days = times.read_times(frame, times.TimeColumn((dates[0],)))
            rows = rows.sort(pl.lit(days), maintain_order=True)
    return {iso_code(code) or code.upper(): rate for code, rate in rows.iter_rows()}


def _disagreement(rates: Rates, expected: Rates) -> float:
    ratios = [rates[code] / expected[code] for code in rates.keys() & expected.keys()]
    return float(np.std(np.log(ratios))) if ratios else 0
