"""`kbars candles`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from .. import runs
from ..runs.candle_settings import STUDY_SAMPLE, StudySettings
from . import options
from .output import deliver

app = Typer()

Window = Annotated[
    int | None,
    Option(help="Of the out-of-sample part. By default 500, or half of a shorter history.", rich_help_panel="Model"),
]
MaxClusters = Annotated[int, Option(help="Score each k from 2 to this.", rich_help_panel="Model")]


@app.command()
def candles(
    sources: options.Sources = None,
    start: options.Start = None,
    end: options.End = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    adjusted: options.Adjusted = False,
    seed: options.Seed = StudySettings.seed,
    n_clusters: options.Clusters = StudySettings.n_clusters,
    features: options.Features = str(StudySettings.features),
    window: Window = StudySettings.window,
    max_clusters: MaxClusters = StudySettings.max_clusters,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    out: options.Out = Path("results/candles"),
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Study in sample which candles follow which, and test it. No backtest (default: sample:sp500)."""
    arguments = options.run_arguments(locals(), STUDY_SAMPLE)
    arguments["features"] = options.parse_features(features)
    deliver(runs.candle_study(**arguments, jobs=jobs, scheduler=scheduler), out, no_report, as_json)
