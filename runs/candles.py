"""The candle study: cluster a whole history at once, and ask what follows what. It is in sample, and no backtest."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..base.errors import KbarsError
from ..base.parallel import workers
from ..base.settings import split_settings
from ..data.fills import fill_prices
from ..data.load import DateLike, Source, load_prices
from ..data.prices import OHLC, Prices, name_symbols, require_columns
from ..data.timing import day_numbers, format_date
from ..indicators.model import CandleModel
from ..indicators.rows import bar_rows
from .candle_settings import FEWEST_BARS, ROLLING_BARS, STUDY_SAMPLE, CandleStudySettings
from .candle_symbol import SymbolStudy, measure_symbol
from .candle_verdicts import verdicts_for_many, verdicts_for_one
from .journal import Journal, Record, journal_key
from .result import Result, Table, Verdict, describe_data

IN_SAMPLE = (
    "The clusters and the matrix are fitted to all the bars at once, so each label knows the future. "
    "Do not trade them: backtest is the rolling version."
)
_SYMBOL_FORMATS = {
    "bars": ",",
    **dict.fromkeys(["elbow_k", "silhouette_k", "log_loss_k"], ".0f"),
    **dict.fromkeys(["size_p", "direction_p"], ".2g"),
    **dict.fromkeys(["matrix_skill", "EWMA skill"], "+.1%"),
}


@dataclass(frozen=True, repr=False, eq=False)
class CandleStudy(SymbolStudy, Result):
    """What `candle_study` found. Its own `SymbolStudy` attributes are those of the first symbol.

    Attributes
    ----------
    studies : dict
        A `SymbolStudy` for each symbol.
    """

    studies: dict[str, SymbolStudy]
    prices: Prices
    settings: dict[str, Any]
    notes: list[str]

    @property
    def title(self) -> str:
        dates = [date for study in self.studies.values() for date in study.candles.index[[0, -1]]]
        return (
            f"In-sample study of the candles of {name_symbols(self.studies)}, "
            f"{format_date(min(dates))} to {format_date(max(dates))}"
        )

    @property
    def verdicts(self) -> list[Verdict]:
        return verdicts_for_many(list(self.studies.values())) if len(self.studies) > 1 else verdicts_for_one(self)

    @property
    def by_symbol(self) -> pd.DataFrame:
        """Each symbol's choices of k, its p-values, and the share of log-loss that each forecast saved."""
        rows = [
            {
                "bars": len(study.candles),
                **{f"{method}_k": np.nan if k is None else k for method, k in study.best_k.items()},
                **{f"{name}_p": study.tests[name].p_value or np.nan for name in ("size", "direction")},
                **{name: value for name, value in study.out_of_sample.items() if name.endswith("_skill")},
            }
            for study in self.studies.values()
        ]
        return pd.DataFrame(rows, pd.Index(self.studies, name="symbol"))

    @property
    def tables(self) -> list[Table]:
        by_symbol = Table("By symbol", self.by_symbol.rename(columns={"ewma_skill": "EWMA skill"}), _SYMBOL_FORMATS)
        if len(self.studies) > 1:
            return [by_symbol]
        joint = self.joint.rename_axis(index="% of pairs: this, next", columns=None)
        return [Table("Follow-on matrix", joint, dict.fromkeys(joint, ".2f")), by_symbol]

    def _facts(self) -> dict[str, Any]:
        symbols = {symbol: _symbol_facts(study) for symbol, study in self.studies.items()}
        return {
            "in_sample": True,
            "symbol": self.symbol,
            **symbols[self.symbol],
            **({"symbols": symbols} if len(symbols) > 1 else {}),
            "settings": self.settings,
            "data": describe_data(self.prices),
        }


def _symbol_facts(study: SymbolStudy) -> dict[str, Any]:
    return {
        "inertia": study.inertia,
        "counts": study.counts.to_numpy(),
        "clusters": study.clusters.to_dict("records"),
        "tests": study.tests,
        "mirrored_g": study.mirrored_g,
        "window": study.snapshots.settings.window,
        "out_of_sample": study.out_of_sample,
        "best_k": study.best_k,
        "by_k": study.by_k.reset_index().to_dict("records"),
        "drift": study.drift.reset_index().to_dict("records"),
    }


def candle_study(
    source: Source = STUDY_SAMPLE,
    *,
    start: DateLike = None,
    end: DateLike = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> CandleStudy:
    """Cluster each symbol's candles in sample, count what follows what, and test whether that means anything.

    `settings` are any fields of `CandleStudySettings`. Symbols are studied apart, on the `workers` that `jobs`
    and `scheduler` name. A study of several that is stopped resumes when it is run again.
    """
    (study,) = split_settings(settings, CandleStudySettings)
    loaded = load_prices(source, start, end)
    usable, left_out = _usable_bars(loaded, study)
    prices = loaded.only(usable)
    with workers(jobs, scheduler):
        records = _measure_symbols(usable, study)
    found = [SymbolStudy.from_record(*task, study, record) for task, record in zip(usable.items(), records)]
    remarks = [remark for each in found for remark in _remarks(each, usable[each.symbol], study)]
    return CandleStudy(
        **vars(found[0]),
        studies={each.symbol: each for each in found},
        prices=prices,
        settings=asdict(study),
        notes=[IN_SAMPLE, *remarks, *left_out, *prices.notes],
    )


def _measure_symbols(usable: dict[str, pd.DataFrame], study: CandleStudySettings) -> list[Record]:
    def measure(task: tuple[str, pd.DataFrame]) -> Record:
        return measure_symbol(*task, study)

    tasks = list(usable.items())
    if len(tasks) == 1:  # which leaves the workers free to try each k
        return [measure(tasks[0])]
    with Journal(journal_key(["candles", asdict(study)], usable)) as journal:
        return journal.run("symbol", measure, tasks, "Studying candles", holds_gil=True)


def _usable_bars(prices: Prices, study: CandleStudySettings) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Each symbol's bars from the first that has all its features, and a note for each symbol that is left out."""
    settings, usable, faults = study.rolling(FEWEST_BARS), {}, {}
    columns = list(settings.columns)
    for symbol, bars in prices.items():
        try:
            require_columns(bars, [*OHLC, *columns], symbol)
            bars = bars.loc[bars[columns].notna().all(axis=1).cummax()]
            CandleModel(1, 3, settings.features).take(bar_rows(bars, settings), symbol)  # refuses a bad value
        except KbarsError as error:
            faults[symbol] = str(error)
            continue
        if len(bars) >= study.fewest_bars:
            usable[symbol] = bars
            continue
        faults[symbol] = (
            f"{symbol}: too few bars. There are {len(bars):,}, and the study needs {study.fewest_bars:,}. "
            f"Give more history{' or a smaller window' if study.window else ''}."
        )
    if not usable:
        raise KbarsError(next(iter(faults.values())))
    return usable, [f"{fault} It was left out." for fault in faults.values()]


def _remarks(found: SymbolStudy, bars: pd.DataFrame, study: CandleStudySettings) -> list[str]:
    """What a reader of this symbol's figures must know."""
    opens, closes = bars["open"].to_numpy(), bars["close"].to_numpy()
    stale = int((fill_prices(day_numbers(bars.index), opens, closes) != opens).sum())
    rolled = ROLLING_BARS + found.snapshots.settings.window
    remarks = {
        f"only {len(found.clusters)} of {study.n_clusters} clusters could be made, for want of distinct candles.": (
            len(found.clusters) < study.n_clusters
        ),
        f"{stale:,} bars lie where the open repeats the last close. Their bodies hold an overnight move "
        "that nobody could trade.": stale > 0,
        f"the choice of k, the out-of-sample figures and the drift rest on the last {rolled:,} bars.": (
            len(bars) > rolled
        ),
    }
    return [f"{found.symbol}: {remark}" for remark, applies in remarks.items() if applies]
