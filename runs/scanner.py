"""Which pattern each symbol is in now, or which past windows are most like a given one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError, require_choice, require_whole
from ..base.files import PathLike
from ..base.parallel import workers
from ..base.settings import split_settings
from ..clustering.barycentres import as_series, nearest_centroids
from ..clustering.batches import band_width
from ..data.load import DateLike, Source, load_prices
from ..data.prices import Prices, name_symbols
from ..data.timing import format_date
from ..indicators.pattern_model import PatternModel
from ..indicators.pattern_settings import DEFAULT_SAMPLES, MAX_NEIGHBOURS, NEIGHBOURS, RANKINGS, PatternStudySettings
from .evidence import SIGNIFICANCE
from .histories import SymbolBars, read_histories, require_bar_length, stack_windows
from .likeness import Likeness, find_alike
from .outcomes import OUTCOME_FORMATS
from .pattern_fits import fit_model
from .pattern_periods import split_periods
from .result import Result, Table, Verdict, describe_data

_STALE_BARS = 5  # a symbol whose last bar is older than this, and than a long weekend, is not "now"
_OLD_MODEL_BARS = 250  # since the end of its test
_NO_TEST = "These returns describe the past and test nothing. Matches that share dates are one event."
_SHOWN = ["date", "cluster", "pattern", "distance", "closeness", "occurrences", "excess", "p_value"]


@dataclass(frozen=True, repr=False, eq=False)
class ScanResult(Result):
    """What `scan` found.

    Attributes
    ----------
    matches : DataFrame
        By symbol, in rank order: the last `date`, the `cluster`, its `pattern` in words, the `distance` to it, the
        `closeness` (see `PatternModel.closeness`), and the cluster's row of `PatternModel.outcomes` at `horizon`.
        Symbols whose bars stop early are not `current`, and come last.
        With `like`, the nearest past windows instead: see `Likeness.matches`.
    windows : ndarray of shape (matches, length, channels)
    model : PatternModel or None
        None for a `like` search without one.
    like : Likeness or None
    """

    matches: pd.DataFrame
    windows: Array
    horizon: int
    model: PatternModel | None
    like: Likeness | None
    settings: PatternStudySettings
    prices: Prices
    notes: list[str]

    @property
    def title(self) -> str:
        if self.like:
            return f"Windows like {self.like.symbol} to {format_date(self.like.date)}"
        return f"Patterns in {name_symbols(self.prices)} on {format_date(self._last_date)}"

    @property
    def _last_date(self) -> pd.Timestamp:
        return max(bars.index[-1] for bars in self.prices.values())

    @property
    def verdicts(self) -> list[Verdict]:
        if self.like or self.model is None or not self.matches["current"].any():
            return []
        question = "Is any symbol listed here in a pattern that foretold returns out of sample?"
        strongest = self.model.outcomes.reset_index().sort_values("p_value", kind="stable").drop_duplicates("cluster")
        best = self.matches.loc[self.matches["current"], ["cluster"]].join(strongest.set_index("cluster"), "cluster")
        if best["p_value"].isna().all():
            return [Verdict(question, "Unknown", "These patterns came too rarely in the test period to tell.")]
        if len(proven := best[best["p_value"] <= SIGNIFICANCE]):
            named = name_symbols(
                f"{symbol} ({row['excess']:+.2%} over {row['horizon']:.0f} bars)" for symbol, row in proven.iterrows()
            )
            reason = f"{named}: the pattern's excess stood out from luck in {name_symbols(self.model.symbols)}"
            return [Verdict(question, "Yes", f"{reason}, before costs.")]
        return [Verdict(question, "No", "What followed these patterns is within luck, given how many were tried.")]

    @property
    def tables(self) -> list[Table]:
        formats = {**OUTCOME_FORMATS, "distance": ".2f", "closeness": ".0%"}
        if self.like:
            returns = dict.fromkeys(self.matches.filter(like="return_"), "+.2%")
            after = {**formats, "matches": ",d", "median_return": "+.2%", "own_return": "+.2%"}
            return [
                Table("Nearest windows", self.matches, formats | returns),
                Table("What followed", self.like.after, after),
            ]
        excess = f"excess_{self.horizon}"
        shown = self.matches.loc[:, _SHOWN].rename(columns={"excess": excess})
        if self.matches["date"].eq(self._last_date).all():  # the title gives it
            shown = shown.drop(columns="date")
        return [Table("Matches", shown, formats | {excess: formats["excess"]})]

    def _facts(self) -> dict[str, Any]:
        common = {"settings": asdict(self.settings), "data": describe_data(self.prices)}
        if self.like:
            return {
                "like": {"symbol": self.like.symbol, "date": self.like.date, "searched": self.like.searched},
                "matches": self.matches.reset_index().to_dict("records"),
                "after": self.like.after.to_dict("index"),
                **common,
            }
        fitted = {name: getattr(self.model, name) for name in ("train_end", "test_end", "symbols")}
        return {"horizon": self.horizon, "matches": self.matches.to_dict("index"), "model": fitted, **common}


def scan(
    source: Source = DEFAULT_SAMPLES,
    model: PatternModel | PathLike | None = None,
    *,
    start: DateLike = None,
    end: DateLike = None,
    clusters: Sequence[int] = (),
    horizon: int | None = None,
    rank: str = RANKINGS[0],
    like: str | None = None,
    top: int | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> ScanResult:
    """Match each symbol's latest window to a model's patterns, or find the past windows most `like` one.

    Parameters
    ----------
    source, start, end
        As for `load_prices`.
    model : PatternModel or path, optional
        From `pattern_study`. Without one, `source` is fitted and tested first. `like` needs none.
        Notes name symbols that it was not tested on, and say if its test ends after the bars, or over 250 before.
    clusters : sequence of int
        Keep only the symbols in these.
    horizon : int, optional
        Which of the model's horizons to show. By default, the shortest.
    rank : "distance" or "excess"
        The closest match first, or the pattern with the highest excess return.
    like : "SYMBOL:DATE" or "SYMBOL"
        Search all symbols for windows like the one that ends then, or at the symbol's last bar.
    top : int, optional
        How many rows to keep. By default all symbols, or 20 windows.
    jobs : int, optional
        How many cores to use. By default, all.
    **settings
        Any field of `PatternStudySettings`. With a `model`, its own are used.
    """
    require_choice("rank", rank, RANKINGS)
    if top is not None:
        require_whole("top", top, 1, MAX_NEIGHBOURS if like else 10**6)
    if model is not None and not isinstance(model, PatternModel):
        model = PatternModel.load(model)
    chosen = _settings(model, settings)
    horizon = chosen.horizons[0] if horizon is None else horizon
    if horizon not in chosen.horizons:
        raise KbarsError(f"horizon must be one of {', '.join(map(str, chosen.horizons))}, not {horizon!r}.")
    if like is not None and (len(clusters) or rank != RANKINGS[0]):
        raise KbarsError("like ranks past windows by distance. It takes neither clusters nor another rank.")
    if isinstance(k := chosen.n_clusters, int):  # before a long fit, if it is known
        _require_clusters(clusters, k)
    loaded = load_prices(source, start, end)
    histories, notes = read_histories(loaded, chosen)
    prices = loaded.only(histories)
    with workers(jobs):
        if like is not None:
            alike = find_alike(prices, histories, like, top or NEIGHBOURS, chosen)
            return ScanResult(
                alike.matches, alike.windows, horizon, model, alike, chosen, prices, [_NO_TEST, *notes, *prices.notes]
            )
        if model is None:
            periods = split_periods(prices, histories, None, chosen)
            model = fit_model(histories, periods, replace(chosen, control=False), jobs).model
            on_model = [f"No model was given, so one was fitted on these bars up to {format_date(model.train_end)}."]
        else:
            on_model = _model_notes(histories, model)
    _require_clusters(clusters, len(model.centroids))
    require_bar_length(histories, model.bar_days, "the model")
    matches, windows, on_symbols = _match_latest(histories, model, horizon)
    order = _rank(matches, rank, clusters)[:top]
    on_filter = [] if len(order) else [f"No symbol is in cluster {' or '.join(map(str, clusters))} now."]
    notes = [*on_filter, *on_model, *notes, *on_symbols, *prices.notes]
    return ScanResult(matches.iloc[order], windows[order], horizon, model, None, model.settings, prices, notes)


def _require_clusters(clusters: Sequence[int], n_clusters: int) -> None:
    for cluster in clusters:
        require_whole("Each cluster", cluster, 0, n_clusters - 1)


def _rank(matches: pd.DataFrame, rank: str, clusters: Sequence[int]) -> Array:
    """The rows to keep, in order: current symbols first, and ties by distance."""
    keys = ["current", "excess", "distance"] if rank == "excess" else ["current", "distance"]
    ranked = matches.reset_index().sort_values(keys, ascending=[key == "distance" for key in keys], kind="stable")
    return ranked.index[ranked["cluster"].isin(clusters) | (not len(clusters))].to_numpy()


def _settings(model: PatternModel | None, given: Mapping[str, Any]) -> PatternStudySettings:
    (chosen,) = split_settings(given, PatternStudySettings)
    if model is None:
        return chosen
    for name in given.keys() - {"seed"}:
        if getattr(chosen, name) != (own := getattr(model.settings, name)):
            raise KbarsError(f"The model was fitted with {name}={own}. Leave {name} out, or fit again.")
    return model.settings


def _model_notes(histories: Mapping[str, SymbolBars], model: PatternModel) -> list[str]:
    """Where the model's record is of other dates or other symbols than these."""
    notes, test_end = [], format_date(model.test_end)
    if max(history.dates[-1] for history in histories.values()) < model.test_end:
        notes.append(
            f"The model has seen bars up to {test_end}, later than these. Its outcomes could not have been known at "
            "the time: fit with the same end date to see what could."
        )
    if (since := max(len(each.days) - each.rows_to(model.test_end) for each in histories.values())) > _OLD_MODEL_BARS:
        notes.append(f"The model's outcomes end on {test_end}, and {since:,} bars have come since. Fit it again.")
    if strangers := [symbol for symbol in histories if symbol not in model.symbols]:
        notes.append(
            f"The model's outcomes are those of {name_symbols(model.symbols)}. "
            f"It was not tested on {name_symbols(strangers)}."
        )
    return notes


def _match_latest(
    histories: Mapping[str, SymbolBars], model: PatternModel, horizon: int
) -> tuple[pd.DataFrame, Array, list[str]]:
    """Each symbol's row of `ScanResult.matches`, its window, and notes on those that are skipped or not current."""
    settings, ends, current, notes = model.settings, {}, [], []
    today = max(history.days[-1] for history in histories.values())
    for symbol, history in histories.items():
        last = history.ends(settings.length, len(history.days) - settings.length)
        if not len(last):
            notes.append(f"{symbol}: skipped, since it has under {settings.length} bars since a long pause.")
            continue
        ends[symbol] = last
        current.append(today - history.days[-1] <= max(_STALE_BARS * model.bar_days, 4))
        if not current[-1]:
            notes.append(f"{symbol}: its bars end on {format_date(history.dates[-1])}, so its match is not current.")
    if not ends:
        raise KbarsError(f"No symbol ends with {settings.length} bars that are free of long pauses.")
    windows = stack_windows(histories, ends, settings)
    labels, distances = nearest_centroids(as_series(windows), model.centroids, band_width(settings.band), jobs=1)
    columns = {
        "date": [histories[symbol].dates[-1] for symbol in ends],
        "current": current,
        "cluster": labels,
        "pattern": np.array(model.names)[labels],
        "distance": distances,
        "closeness": model.closeness(distances),
    }
    matches = pd.DataFrame(columns, pd.Index(ends, name="symbol")).join(model.outcomes.loc[horizon], "cluster")
    return matches, windows, notes
