"""`kbars candles`."""

from dataclasses import replace
from typing import Any

from typer import Typer

from .. import runs
from ..runs.candle_settings import STUDY_SAMPLE, CandleStudySettings
from . import options
from .command import READING, Option, Request, command

app = Typer()

_CANDLES = {
    "Options": [replace(options.SEED, default=CandleStudySettings.seed)],
    "Data": READING,
    "Model": [
        replace(options.N_CLUSTERS, default=CandleStudySettings.n_clusters),
        replace(options.FEATURES, default=CandleStudySettings.features),
        Option("window", int, "Of the out-of-sample part. By default 500, or half of a shorter history."),
        Option("max_clusters", int, "Score each k from 2 to this.", CandleStudySettings.max_clusters),
    ],
    "Workers": options.WORKERS,
}


@command(app, "results/candles", _CANDLES)
def candles(request: Request, **settings: Any) -> None:
    """Study in sample which candles follow which, and test it. No backtest (default: sample:sp500)."""
    request.deliver(runs.candle_study(request.prices(STUDY_SAMPLE), **settings))
