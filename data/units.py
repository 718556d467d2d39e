"""Work out whether yields are percentages, and what market caps are counted in.

A unit comes from the caller, from the file's own marks, or from the values where only one reading is possible.
Anything else is refused.
"""

import re

import pandas as pd

from ..base.errors import KbarsError

YIELD_UNITS = {"fraction": 1.0, "percent": 0.01}
CAP_UNITS = {"units": 1.0, "thousands": 1e3, "millions": 1e6, "crores": 1e7, "billions": 1e9, "trillions": 1e12}

_UNIT_WORDS = {
    "percent": "%|percent|percentage|pct",
    "fraction": "fraction",
    "units": "units",
    "thousands": "k|000s?|thousands?",
    "millions": "m|mm|mn|mil|mio|mln|millions?",
    "crores": "cr|crores?",
    "billions": "b|bn|bil|bln|mrd|billions?",
    "trillions": "t|tn|trillions?",
}
UNIT_PATTERN = "|".join(_UNIT_WORDS.values())

# What the middle company of a list can be like. Each range is narrower than the step between two units.
_USUAL_YIELD = (0.002, 0.15)
_ANY_YIELD = (0.0001, 1.0)
_USUAL_SHARES = (2e7, 3e9)
_LEAST_WHOLE_CAP = 2e8


def unit_named(word: str) -> str | None:
    """The unit that a word such as `bn` or `%` stands for."""
    return next((unit for unit, words in _UNIT_WORDS.items() if re.fullmatch(words, word, re.IGNORECASE)), None)


def unit_in_heading(heading: str, units: dict[str, float]) -> str | None:
    """Which of `units` a heading such as `Market Cap ($bn)` states."""
    words = re.findall(r"%|[A-Z]?[a-z]+|[A-Z]+|\d+", heading)[1:]
    return next((unit for word in words if (unit := unit_named(word)) in units), None)


def infer_yield_unit(yields: pd.Series, implied: pd.Series, stated: str | None, name: str) -> str:
    """The unit of `yields`, given the fractions `implied` by rate over price and what the heading `stated`."""
    paid = yields[yields > 0]
    ratio = (implied / paid)[lambda ratios: ratios > 0].median()
    low, high = _USUAL_YIELD if len(paid) >= 3 else _ANY_YIELD
    fits = [
        unit
        for unit, scale in YIELD_UNITS.items()
        if low <= paid.median() * scale <= high and paid.quantile(0.8) * scale <= 2 * high
    ]
    agreed = [unit for unit, scale in YIELD_UNITS.items() if 0.5 < ratio / scale < 2]
    if len(fits) != 1 and agreed:
        fits = agreed
    elif agreed and agreed != fits:  # a price in pence against a dividend in pounds looks like a percentage
        fits = list(YIELD_UNITS)
    # A spreadsheet stores a cell that shows 2.5% as 0.025, whatever its heading says.
    if stated and (stated in fits or not fits):
        return stated
    if len(fits) == 1 and not stated:
        return fits[0]
    raise KbarsError(
        f"{name}: a dividend yield of {paid.median():g} could be a percentage or a fraction. "
        "Write a % after each value, or pass yield_unit='percent' or 'fraction' to load_fundamentals."
    )


def infer_cap_unit(caps: pd.Series, prices: pd.Series, symbols: pd.Series, name: str) -> str:
    """The unit of market caps that state none: whole currency if they are large, or what the share prices allow."""
    if caps.median() >= _LEAST_WHOLE_CAP:
        return "units"
    shares = (caps / prices).dropna()
    low, high = _USUAL_SHARES
    fits = [unit for unit, scale in CAP_UNITS.items() if unit != "crores" and low <= shares.median() * scale <= high]
    # Indian lists count in crores, which are too near millions to tell apart.
    if fits and len(shares) >= 10 and not symbols.str.endswith((".NS", ".BO")).any() and prices.median() < 300:
        return fits[0]
    raise KbarsError(
        f"{name}: a market cap of {caps.median():g} does not show its unit. Name the column "
        "'Market Cap (millions)', or units, thousands, crores or billions, or pass cap_unit to load_fundamentals."
    )
