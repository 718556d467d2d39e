"""`kbars backtest` and `kbars signal`."""

from dataclasses import replace
from typing import Any

from typer import Typer

from .. import runs
from ..base.errors import KbarsError
from ..data.settings import DEFAULT_SAMPLE
from ..indicators.pattern_settings import PatternSettings
from ..indicators.settings import CandleSettings
from ..runs.settings import PLACEBOS, STRATEGY
from . import options
from .command import READING, Option, Request, command

app = Typer()

_FEATURES = replace(options.FEATURES, shown=CandleSettings.features)
_SIZES = (options.N_CLUSTERS, options.WINDOW)
_PATTERNS = [
    *options.SHAPE,
    options.STEP,
    Option("horizon", int, "Bars over which outcomes are measured.", shown=PatternSettings.horizon),
    Option("refit_every", int, "Bars from one fit to the next.", shown=PatternSettings.refit_every),
]


def _by_strategy(option: Option) -> Option:
    shown = f"{getattr(CandleSettings, option.name)}; for patterns, {getattr(PatternSettings, option.name)}"
    return replace(option, shown=shown)


_BACKTEST = {
    "Options": [
        Option("strategy", str, "follow-on or patterns.", STRATEGY),
        Option("placebos", int, "How many runs with shifted labels the p-value rests on.", PLACEBOS),
        options.SEED,
    ],
    "Data": READING,
    "Model": [*map(_by_strategy, _SIZES), _FEATURES, *options.RULE],
    "Patterns": _PATTERNS,
    "Account": options.ACCOUNT,
    "Workers": options.WORKERS,
}


@command(app, "results/backtest", _BACKTEST)
def backtest(request: Request, **settings: Any) -> None:
    """Backtest a strategy, and say whether the clusters earned anything (default: sample:nasdaq)."""
    if settings["strategy"] == STRATEGY and (wrong := [each.name for each in _PATTERNS if each.name in settings]):
        raise KbarsError(f"--{wrong[0].replace('_', '-')} is for patterns. Add --strategy patterns.")
    request.deliver(runs.backtest(request.prices(DEFAULT_SAMPLE), **settings))


_SIGNAL = {
    "Options": [options.SEED],
    "Data": READING,
    "Model": [
        *(replace(each, default=getattr(CandleSettings, each.name)) for each in _SIZES),
        _FEATURES,
        *options.RULE,
    ],
    "Account": [options.MAX_EXPOSURE],
}


@command(app, "results/signal", _SIGNAL)
def signal(request: Request, **settings: Any) -> None:
    """Give each symbol's latest candle type, the odds of the next, and the weight to hold."""
    request.deliver(runs.signal(request.prices(DEFAULT_SAMPLE), **settings))
