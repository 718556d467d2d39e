"""The page of a backtest."""

from ..runs.backtests import RUN_NAMES, BacktestResult
from ..runs.result import Table
from .candles import MOST_SYMBOLS_DRAWN, candle_figure, model_sections
from .page import Page, Section, Tearsheet, describe_strategy
from .performance import cost_figure, equity_figure, placebo_figure, yearly_figure

_CANDLES_SHOWN = 160


def build_page(result: BacktestResult) -> Page:
    """Lay out the result."""
    settings, returns = result.settings, result.returns
    sections = _patterns if settings["strategy"] == "patterns" else _clusters
    symbols = list(result.models)[:MOST_SYMBOLS_DRAWN]
    return Page(
        subtitle=(
            f"{describe_strategy(settings)} · {settings['cost_bps']:g} bp a side · "
            f"{result.periods_per_year:,.0f} bars a year"
        ),
        sections=[
            _equity(result),
            *(section for symbol in symbols for section in sections(result, symbol)),
            _years(result),
            _costs(result),
            _luck(result),
        ],
        files={"decisions.csv": result.decisions, "fills.csv": result.fills, "equity.csv": result.equity},
        tearsheet=Tearsheet(
            returns.loc[:, "strategy"],
            returns.loc[:, "buy_and_hold"],
            "Buy and hold",
            result.periods_per_year,
            settings["cash_rate"],
        ),
    )


def _equity(result: BacktestResult) -> Section:
    orders = result.runs["strategy"].orders
    text = (
        "All three accounts pay the same costs and start at the first decision, after warm-up. "
        "“No clusters” is the same rule with everything in one cluster. "
        f"The strategy had {orders.filled:,} orders filled and {orders.refused:,} refused; "
        f"{orders.cut:,} were cut to the cash that an opening gap left."
    )
    figure = equity_figure(result.equity.rename(columns=RUN_NAMES), result.returns.rename(columns=RUN_NAMES))
    return Section("Equity and drawdown", text, {"equity": figure}, result.tables)


def _clusters(result: BacktestResult, symbol: str) -> list[Section]:
    model, several = result.models[symbol], len(result.models) > 1
    decisions = result.decisions[result.decisions["symbol"] == symbol].iloc[-_CANDLES_SHOWN:]
    bars = result.prices[symbol].iloc[-len(decisions) :]
    figure = candle_figure(bars, decisions["label"].to_numpy(), model.names, decisions["adopted"].to_numpy())
    text = (
        f"The last {len(bars)} bars, each with the label that it got at its own close. Rising candles are hollow. "
        f"Clusters are named for their centroids at the last bar.{_shown(result)}"
    )
    candles = Section(f"{symbol}: candles by cluster", text, {f"candles {symbol}" if several else "candles": figure})
    return [candles, *model_sections(model, symbol, several)]


def _patterns(result: BacktestResult, symbol: str) -> list[Section]:
    from .patterns import gallery_figure

    model = result.models[symbol]
    now = int(result.decisions.loc[result.decisions["symbol"] == symbol, "label"].iloc[-1])
    captions = [
        f"{expected * 1e4:+.1f} bp a bar · {count:,} times{' · <b>now</b>' * (label == now)}"
        for label, (expected, count) in enumerate(zip(model.table[:, 0], model.occurrences))
    ]
    text = (
        "The close of each centroid at the last fit, its forecast, and how many separate outcomes in the window that "
        f"rests on. The forecasts are fitted to the past; the equity above shows how they fared.{_shown(result)}"
    )
    figure = gallery_figure(model.centroids, model.settings, captions)
    return [Section(f"{symbol}: the patterns", text, {"patterns" + f" {symbol}" * (len(result.models) > 1): figure})]


def _shown(result: BacktestResult) -> str:
    are_all = len(result.models) <= MOST_SYMBOLS_DRAWN
    return "" if are_all else f" The first {MOST_SYMBOLS_DRAWN} symbols are drawn; decisions.csv has all."


def _years(result: BacktestResult) -> Section:
    by_year = result.by_year.rename(columns=RUN_NAMES)
    ahead = int((by_year["Strategy"] > by_year["Buy and hold"] + 1e-9).sum())
    text = f"The strategy was ahead of buy-and-hold in {ahead} of {len(by_year)} years."
    return Section("By year", f"{text} The first and last may be part years.", {"years": yearly_figure(by_year)})


def _costs(result: BacktestResult) -> Section:
    cost, by_cost = result.evidence.break_even_bps, result.by_cost.rename(columns=RUN_NAMES)
    if cost is None:
        text = "The strategy's Sharpe ratio stays above buy-and-hold's at any commission."
    elif cost:
        text = f"Break-even is at {cost:.1f} bp a side: there the strategy's Sharpe ratio falls to buy-and-hold's."
    else:
        text = (
            "Break-even is at 0 bp: even with no commission, the strategy's Sharpe ratio is not above buy-and-hold's."
        )
    table = Table("Sharpe ratio", by_cost, {"cost_bps": "g", **dict.fromkeys(by_cost, ".2f")})
    return Section("By cost", text, {"costs": cost_figure(by_cost, result.settings["cost_bps"])}, [table], half=True)


def _luck(result: BacktestResult) -> Section:
    placebos, real = result.evidence.placebo_sharpes, result.runs["strategy"].metrics["sharpe"]
    if not len(placebos):
        return Section("Against luck", "No placebos were run.", half=True)
    text = (
        "Each placebo reads the same forecasts with the labels shifted in time. "
        "If the labels say something, the strategy stands to the right of nearly all."
    )
    return Section("Against luck", text, {"placebos": placebo_figure(placebos, real)}, half=True)
