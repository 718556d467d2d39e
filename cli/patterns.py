"""`kbars patterns fit` and `kbars patterns scan`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from ..base.errors import KbarsError
from ..base.progress import announce
from ..indicators.pattern_settings import DEFAULT_SAMPLES, NEIGHBOURS, RANKINGS, StudySettings
from . import options, pattern_options
from .output import deliver, printable
from .pattern_options import pattern_option, stated

app, _patterns = Typer(), Typer(help="Cluster chart patterns by DTW, and scan for them.")
app.add_typer(_patterns, name="patterns")

MODEL_FILE = Path("patterns.npz")

Clusters = Annotated[
    str | None,
    pattern_option("How many, or elbow.", StudySettings.n_clusters, "--n-clusters", "--clusters", "-k", metavar="K"),
]
Split = Annotated[str | None, pattern_option("The last date of training.", "by --test-share", metavar="DATE")]
TestShare = Annotated[float | None, pattern_option("The share of bars kept for the test.", StudySettings.test_share)]
Restarts = Annotated[int | None, pattern_option("Fits, of which the best is kept.", StudySettings.restarts)]
Control = Annotated[bool, Option(help="Also fit sign-flipped bars, twice.", rich_help_panel="Patterns")]

_SCAN = "Scan"
Model = Annotated[
    Path | None,
    Option(
        help=f"From `patterns fit`. By default {MODEL_FILE}, if it knows any of these symbols; else they are fitted.",
        metavar="FILE",
    ),
]
Only = Annotated[
    list[str] | None, Option("--cluster", help="Keep only these clusters.", metavar="A,B", rich_help_panel=_SCAN)
]
Shown = Annotated[int | None, Option(help="Which horizon to show.", show_default="the shortest", rich_help_panel=_SCAN)]
Rank = Annotated[str, Option(help=f"Order by {' or '.join(RANKINGS)}.", rich_help_panel=_SCAN)]
Like = Annotated[
    str | None, Option(help="Find past windows like this one instead.", metavar="SYMBOL:DATE", rich_help_panel=_SCAN)
]
Top = Annotated[
    int | None, Option(help="How many rows.", show_default=f"all; with --like, {NEIGHBOURS}", rich_help_panel=_SCAN)
]


@_patterns.command()
def fit(
    sources: options.Sources = None,
    model: Annotated[Path, Option(help="Where to write the model.", metavar="FILE")] = MODEL_FILE,
    start: options.Start = None,
    end: options.End = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    adjusted: options.Adjusted = False,
    seed: options.Seed = StudySettings.seed,
    n_clusters: Clusters = None,
    length: pattern_options.Length = None,
    step: pattern_options.Step = None,
    channel_weights: pattern_options.ChannelWeights = None,
    band: pattern_options.Band = None,
    horizons: pattern_options.Horizons = None,
    split: Split = None,
    test_share: TestShare = None,
    restarts: Restarts = None,
    control: Control = StudySettings.control,
    jobs: options.Jobs = None,
    out: options.Out = Path("results/patterns"),
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Fit patterns on early bars, and test them on later ones (default: sample:nasdaq and sample:sp500)."""
    given = dict(locals())
    from ..runs.patterns import pattern_study

    del given["model"]
    _refuse_to_overwrite(model)
    if n_clusters is not None and n_clusters.isdecimal():
        given["n_clusters"] = int(n_clusters)
    study = pattern_study(**stated(options.run_arguments(given, DEFAULT_SAMPLES)), jobs=jobs)
    try:
        study.model.save(model)
        announce(f"Model: {printable(model)}")
    finally:  # a long fit's result is shown even if the model cannot be written
        deliver(study, out, no_report, as_json)


@_patterns.command()
def scan(
    sources: options.Sources = None,
    model: Model = None,
    start: options.Start = None,
    end: options.End = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    adjusted: options.Adjusted = False,
    seed: options.Seed = StudySettings.seed,
    clusters: Only = None,
    horizon: Shown = None,
    rank: Rank = RANKINGS[0],
    like: Like = None,
    top: Top = None,
    length: pattern_options.Length = None,
    channel_weights: pattern_options.ChannelWeights = None,
    band: pattern_options.Band = None,
    horizons: pattern_options.Horizons = None,
    jobs: options.Jobs = None,
    out: options.Out = Path("results/scan"),
    no_report: options.NoReport = False,
    as_json: options.Json = False,
) -> None:
    """Say which pattern each symbol is in, and what followed it (default: sample:nasdaq and sample:sp500)."""
    given = dict(locals(), clusters=",".join(clusters) if clusters else None)
    from ..runs import scanner

    arguments = options.run_arguments(given, DEFAULT_SAMPLES)
    if model is None and like is None:
        arguments["model"] = _model_at_hand(arguments["source"])
    deliver(scanner.scan(**stated(arguments), jobs=jobs), out, no_report, as_json)


def _model_at_hand(symbols: Iterable[str]) -> Path | None:
    """The last fit in this folder, unless it was of another market."""
    from ..indicators.pattern_model import PatternModel

    if not MODEL_FILE.exists():
        return None
    if set(PatternModel.load(MODEL_FILE).symbols).isdisjoint(symbols):
        announce(f"{MODEL_FILE} was tested on none of these symbols. To use it all the same, add --model {MODEL_FILE}.")
        return None
    announce(f"Model: {MODEL_FILE}")
    return MODEL_FILE


def _refuse_to_overwrite(path: Path) -> None:
    """A slip such as `--model prices.csv` must not cost the user their prices."""
    from ..indicators.pattern_model import PatternModel

    file = path.expanduser()
    if os.path.isfile(file) and file.stat().st_size and file.suffix != MODEL_FILE.suffix:  # noqa: PTH113 (never raises)
        try:
            PatternModel.load(file)
        except KbarsError as error:
            raise KbarsError(f"{path} exists and is not a pattern model. Give --model another name.") from error
