"""What a report holds, apart from how it is written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from ..runs.result import Table


@dataclass(frozen=True)
class Section:
    """A heading, a sentence or two on how to read it, then figures by name and tables.

    Two `half` sections in a row stand side by side on a wide screen.
    """

    heading: str
    text: str
    figures: dict[str, go.Figure] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    half: bool = False


@dataclass(frozen=True)
class Tearsheet:
    """Net returns for quantstats, with a benchmark's on the same index."""

    returns: pd.Series
    benchmark: pd.Series
    benchmark_name: str
    periods_per_year: float
    cash_rate: float


@dataclass(frozen=True)
class Page:
    """All of a report that follows the result's own title and verdicts.

    Attributes
    ----------
    subtitle : str
        The settings that matter most, in one line.
    files : dict
        Frames to write beside the page, by CSV file name.
    """

    subtitle: str
    sections: list[Section]
    files: dict[str, pd.DataFrame] = field(default_factory=dict)
    tearsheet: Tearsheet | None = None


def describe_strategy(settings: Mapping[str, Any]) -> str:
    """For a subtitle: the clusters, the window and the rule of a backtest or of signals."""
    if "features" not in settings:
        clustered = f"{settings['length']}-bar patterns, refitted every {settings['refit_every']:,} bars"
    else:
        features = settings["features"]
        clustered = f"{features if isinstance(features, str) else ', '.join(features)} features"
    rule = settings["rule"] if isinstance(settings["rule"], str) else "own"
    return f"{settings['n_clusters']} clusters of {clustered} · window of {settings['window']:,} bars · {rule} rule"
