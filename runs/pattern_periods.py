"""Divide all symbols' windows at one date, into those that are fitted and those that test the fit."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.errors import KbarsError
from ..data.prices import Prices
from ..data.span import DateLike, parse_span
from ..data.timing import format_date
from ..indicators.pattern_settings import PatternStudySettings
from .histories import Ends, SymbolBars, require_bar_length

MAX_WINDOW_VALUES = 10**9  # the training windows then take 4 GB, and twice that while they are fitted


class Periods(NamedTuple):
    """Every `step`-th window up to `train_end`, and every window that begins after it, for the symbols with any."""

    train_end: pd.Timestamp
    train: Ends
    test: Ends


def split_periods(
    prices: Prices, histories: Mapping[str, SymbolBars], split: DateLike, settings: PatternStudySettings
) -> Periods:
    """Split at the last bar up to the date `split`, or without one by `test_share`."""
    first = next(iter(histories))
    require_bar_length(histories, histories[first].bar_days, first)
    train_end, train, test = _last_training_date(prices, split, settings.test_share), {}, {}
    for symbol, history in histories.items():
        cut = history.rows_to(train_end)
        if len(early := history.ends(settings.length, 0, cut, settings.step)):
            train[symbol] = early
        if len(late := history.ends(settings.length, cut)):
            test[symbol] = late
    periods = Periods(train_end, train, test)
    _require_windows(periods, settings)
    return periods


def _last_training_date(prices: Prices, split: DateLike, test_share: float) -> pd.Timestamp:
    if split is not None:
        with suppress(ValueError):  # not a date, or one before every bar
            span = parse_span(None, split)
            return max(early.index[-1] for bars in prices.values() if len(early := span.cut(bars)))
        raise KbarsError(f"split must be a date after the first bar, such as 2015-12-31, not {split!r}.")
    dates = np.sort(np.concatenate([bars.index.to_numpy("datetime64[us]") for bars in prices.values()]))
    return pd.to_datetime(dates[int((1 - test_share) * (len(dates) - 1))])


def _require_windows(periods: Periods, settings: PatternStudySettings) -> None:
    count, date = sum(map(len, periods.train.values())), format_date(periods.train_end)
    if count < (wanted := 1 if settings.n_clusters == "elbow" else int(settings.n_clusters)):
        raise KbarsError(
            f"There are only {count:,} training windows up to {date}, for {wanted} clusters. "
            "Give more bars or fewer clusters, or fit with a later split or a smaller step."
        )
    if not periods.test:
        raise KbarsError(f"No symbol has {settings.length} bars after {date} to test on. Fit with an earlier split.")
    if count * settings.length * settings.n_channels > MAX_WINDOW_VALUES:
        raise KbarsError(f"{count:,} training windows are too many to hold. Fit with a larger step.")
