"""`kbars patterns fit` and `kbars patterns scan`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from typer import Typer

from .. import indicators, runs
from ..base.errors import KbarsError
from ..base.progress import announce, printable
from ..indicators.pattern_settings import DEFAULT_SAMPLES, NEIGHBOURS, RANKINGS, PatternStudySettings
from . import options
from .command import READING, Option, Request, command

app, _patterns = Typer(), Typer(help="Cluster chart patterns by DTW, and scan for them.")
app.add_typer(_patterns, name="patterns")

MODEL_FILE = Path("patterns.npz")

_N_CLUSTERS = replace(
    options.N_CLUSTERS,
    kind=str,
    help="How many, or elbow.",
    shown=PatternStudySettings.n_clusters,
    metavar="K",
    parse=options.number_or_word,
)
_HORIZONS = options.numbers("horizons", int, "Bars over which outcomes are measured.", PatternStudySettings.horizons)
_FIT = {
    "Options": [Option("model", Path, "Where to write the model.", MODEL_FILE, metavar="FILE"), options.SEED],
    "Data": READING,
    "Patterns": [
        _N_CLUSTERS,
        *options.SHAPE,
        options.STEP,
        _HORIZONS,
        Option("split", str, "The last date of training.", shown="by --test-share", metavar="DATE"),
        Option("test_share", float, "The share of bars kept for the test.", PatternStudySettings.test_share),
        Option("restarts", int, "Fits, of which the best is kept.", PatternStudySettings.restarts),
        Option("control", bool, "Also fit sign-flipped bars, twice.", PatternStudySettings.control),
    ],
    "Workers": [options.JOBS],
}


@command(_patterns, "results/patterns", _FIT)
def fit(request: Request, model: Path, **settings: Any) -> None:
    """Fit patterns on early bars, and test them on later ones (default: sample:nasdaq and sample:sp500)."""
    _refuse_to_overwrite(model)
    study = runs.pattern_study(request.prices(DEFAULT_SAMPLES), **settings)
    try:
        study.model.save(model)
        announce(f"Model: {printable(model)}")
    finally:  # a long fit's result is shown even if the model cannot be written
        request.deliver(study)


_WHICH_MODEL = f"From `patterns fit`. By default {MODEL_FILE}, if it knows any of these symbols; else they are fitted."
_SCAN = {
    "Options": [Option("model", Path, _WHICH_MODEL, metavar="FILE"), options.SEED],
    "Data": READING,
    "Scan": [
        Option(
            "clusters",
            list[str],
            "Keep only these clusters.",
            flags=("--cluster",),
            metavar="A,B",
            parse=lambda texts: options.parse_numbers("clusters", int, ",".join(texts)),
        ),
        Option("horizon", int, "Which horizon to show.", shown="the shortest"),
        Option("rank", str, f"Order by {' or '.join(RANKINGS)}.", RANKINGS[0]),
        Option("like", str, "Find past windows like this one instead.", metavar="SYMBOL:DATE"),
        Option("top", int, "How many rows.", shown=f"all; with --like, {NEIGHBOURS}"),
    ],
    "Patterns": [replace(_N_CLUSTERS, flags=("--n-clusters", "-k")), *options.SHAPE, _HORIZONS],
    "Workers": [options.JOBS],
}


@command(_patterns, "results/scan", _SCAN)
def scan(request: Request, model: Path | None = None, **settings: Any) -> None:
    """Say which pattern each symbol is in, and what followed it (default: sample:nasdaq and sample:sp500)."""
    prices = request.prices(DEFAULT_SAMPLES)
    if model is None and "like" not in settings:
        model = _model_at_hand(prices)
    request.deliver(runs.scan(prices, model, **settings))


def _model_at_hand(symbols: Iterable[str]) -> Path | None:
    """The last fit in this folder, unless it was of another market."""
    if not MODEL_FILE.exists():
        return None
    if set(indicators.PatternModel.load(MODEL_FILE).symbols).isdisjoint(symbols):
        announce(f"{MODEL_FILE} was tested on none of these symbols. To use it all the same, add --model {MODEL_FILE}.")
        return None
    announce(f"Model: {MODEL_FILE}")
    return MODEL_FILE


def _refuse_to_overwrite(path: Path) -> None:
    """A slip such as `--model prices.csv` must not cost the user their prices."""
    file = path.expanduser()
    if os.path.isfile(file) and file.stat().st_size and file.suffix != MODEL_FILE.suffix:  # noqa: PTH113 (never raises)
        try:
            indicators.PatternModel.load(file)
        except KbarsError as error:
            raise KbarsError(f"{path} exists and is not a pattern model. Give --model another name.") from error
