"""Today's candle type, the odds of tomorrow's, and the weight to hold, for each symbol of a watchlist."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..base.settings import split_settings
from ..data.load import DateLike, Source, load_prices
from ..data.prices import Prices, name_symbols
from ..data.settings import DEFAULT_SAMPLE
from ..data.timing import day_numbers, format_date
from ..indicators.model import CandleModel
from ..indicators.names import EMPTY
from ..indicators.settings import CandleSettings
from ..strategies.orders import current_targets
from ..strategies.settings import Account, RuleSettings
from .labelling import forecast_symbols
from .result import Result, Table, describe_data

_FORMATS = {"expected_bps": "+.1f", "target_weight": ".1%"}
_ODDS_SHOWN = 3  # so that a symbol takes one line


@dataclass(frozen=True, repr=False, eq=False)
class SignalResult(Result):
    """What `signal` found.

    Attributes
    ----------
    signals : DataFrame
        By symbol: the last `date`, its `label` and that cluster's `name`, the forecast's `expected_return`
        and `volatility`, the rule's `weight`, and the `target_weight` that this comes to as a share of one
        account that trades the whole watchlist.
    odds : dict
        By symbol, the probability of each cluster on the next bar, by name.
    models : dict
        Each symbol's `CandleModel` at its last bar.
    """

    signals: pd.DataFrame
    odds: dict[str, dict[str, float]]
    models: dict[str, CandleModel]
    prices: Prices
    settings: dict[str, Any]
    notes: list[str]

    @property
    def title(self) -> str:
        return f"Signals for {name_symbols(self.prices)} at the close of {format_date(self.signals['date'].max())}"

    @property
    def tables(self) -> list[Table]:
        likeliest = [sorted(odds.items(), key=lambda pair: -pair[1])[:_ODDS_SHOWN] for odds in self.odds.values()]
        frame = self.signals[["date"]].assign(
            candle=self.signals["name"],
            likeliest_next=["; ".join(f"{share:.0%} {name}" for name, share in pairs) for pairs in likeliest],
            expected_bps=self.signals["expected_return"] * 1e4,
            target_weight=self.signals["target_weight"],
        )
        return [Table("Signals", pd.DataFrame(frame), _FORMATS)]

    def _facts(self) -> dict[str, Any]:
        signals = {
            symbol: {**row, "odds": self.odds[str(symbol)]} for symbol, row in self.signals.to_dict("index").items()
        }
        return {"signals": signals, "settings": self.settings, "data": describe_data(self.prices)}


def signal(
    source: Source = DEFAULT_SAMPLE,
    *,
    start: DateLike = None,
    end: DateLike = None,
    max_exposure: float = Account.max_exposure,
    **settings: Any,
) -> SignalResult:
    """Give the decision that `backtest`, with the same arguments, makes at the last close.

    `settings` are any fields of `CandleSettings` or `RuleSettings`.
    """
    candles, rule = split_settings(settings, CandleSettings, RuleSettings)
    cap = Account(max_exposure=max_exposure).max_exposure
    loaded = load_prices(source, start, end)
    forecasts, left_out = forecast_symbols(loaded, candles)
    prices = loaded.only(forecasts)
    rows, odds = {}, {}
    for symbol, each in forecasts.items():
        label, names, last = int(each.labels[-1]), each.model.names, each.frame.iloc[-1]
        rows[symbol] = {
            "date": last.name,
            "label": label,
            "name": names[label],
            **last[["expected_return", "volatility"]],
            "weight": each.weights(rule)[-1],
        }
        odds[symbol] = {name: float(share) for name, share in zip(names, each.model.matrix[label]) if name != EMPTY}
    signals = pd.DataFrame.from_dict(rows, "index").rename_axis("symbol")
    last_days = np.array([day_numbers(bars.index[-2:]) for bars in prices.values()])
    signals["target_weight"], ended = current_targets(signals["weight"].to_numpy(), last_days, cap)
    stale = [
        f"{symbol}: its last bar is from {format_date(date)}"
        + (", so it counts as ended and gets no weight." if gone else ".")
        for symbol, date, gone in zip(signals.index, signals["date"], ended)
        if date < signals["date"].max()
    ]
    return SignalResult(
        signals=signals,
        odds=odds,
        models={symbol: each.model for symbol, each in forecasts.items()},
        prices=prices,
        settings={**asdict(candles), **vars(rule), "max_exposure": cap},
        notes=[*stale, *left_out, *prices.notes],
    )
