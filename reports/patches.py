"""What stands in for parts of quantstats while it writes a tear-sheet: two repairs, and shortcuts to the same page.

quantstats compounds each week and month in a Python call of its own, and draws each chart three times. A test holds
the page to the one that it writes without the shortcuts.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import pandas as pd
from matplotlib import pyplot
from matplotlib.collections import PolyCollection
from quantstats import stats, utils
from quantstats._plotting import core

_MOST_DOTS, _MOST_CORNERS = 2000, 20_000  # of one set of dots or one filled area; more are drawn as an image


@contextmanager
def patched() -> Iterator[None]:
    """Within this block, call each stand-in with the function that it replaces and that function's arguments."""
    with ExitStack() as undo:
        for module, name, stand_in in [*_REPAIRS, *_SHORTCUTS]:
            original = getattr(module, name)
            undo.callback(setattr, module, name, original)
            setattr(module, name, partial(stand_in, original))
        yield


def _yearly_bars(original: Callable[..., Any], returns: pd.Series, benchmark: pd.Series, **options: Any) -> Any:
    """pandas puts dated bars at their years since 1970, but past ten years quantstats labels the places from 0."""
    by_year = (each.rename(lambda date: date.year) for each in (returns, benchmark))
    return original(*by_year, **options | {"resample": None})


def _rolling_greeks(original: Callable[..., Any], returns: pd.Series, benchmark: pd.Series, window: float) -> Any:
    """Only here does quantstats need a whole number of periods a year. Rounded everywhere, they would shift CAGR."""
    return original(returns, benchmark, math.ceil(window))


def _group_returns(original: Callable[..., Any], returns: pd.Series, groupby: Any, compounded: bool = False) -> Any:
    return (1 + returns).groupby(groupby).prod() - 1 if compounded else original(returns, groupby)


def _resample(original: Callable[..., Any], returns: pd.Series, period: str, how: Any = None) -> Any:
    return original(1 + returns, period, "prod") - 1 if how is stats.comp else original(returns, period, how)


def _prepare_benchmark(original: Callable[..., Any], benchmark: pd.Series, dates: Any, *rest: Any, **named: Any) -> Any:
    """quantstats compares two indexes date by date, to find that the benchmark needs no aligning."""
    return original(benchmark, None if benchmark.index.equals(dates) else dates, *rest, **named)


def _heatmap(original: Callable[..., Any], *data: Any, **options: Any) -> Any:
    """Its numbers lie within it, so the layout need not measure each."""
    axes = original(*data, **options)
    for number in axes.texts:
        number.set_in_layout(False)
    return axes


def _save(_: Callable[..., Any], **options: Any) -> None:
    """pyplot would draw once more for a screen, and a figure that has been laid out once more to measure it."""
    figure = pyplot.gcf()
    figure.set_layout_engine(None)
    for axes in figure.axes:
        for line in axes.lines:
            line.set_rasterized(line.get_marker() != "None" and len(line.get_path()) > _MOST_DOTS)
        for area in axes.findobj(PolyCollection):
            area.set_rasterized(sum(map(len, area.get_paths())) > _MOST_CORNERS)
    figure.savefig(**options, dpi=150)


_REPAIRS = [(core, "plot_returns_bars", _yearly_bars), (stats, "rolling_greeks", _rolling_greeks)]
_SHORTCUTS = [
    (utils, "group_returns", _group_returns),
    (utils, "_prepare_benchmark", _prepare_benchmark),
    (core, "safe_resample", _resample),
    (core._sns, "heatmap", _heatmap),  # pyright: ignore
    (pyplot, "savefig", _save),
]
