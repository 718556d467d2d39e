"""The page of a walk-forward."""

import pandas as pd

from ..runs.evidence import SIGNIFICANCE
from ..runs.result import Table
from ..runs.verdicts import leads
from ..runs.walk_result import WalkForwardResult
from . import search_figures
from .page import Page, Section, Tearsheet
from .performance import cost_figure, equity_figure, placebo_figure

_MEANINGS = {
    "buy_and_hold": "What the same money made with no strategy, over the same spans and at the same costs.",
    "no_clusters": "The same search, without clusters. What this earns, the clusters did not.",
    "untuned": "One setting, fixed beforehand and held through every test span.",
    "p_value": "The share of placebo searches that did as well. It allows for all of the choosing.",
    "deflated_sharpe": "The probability that the best setting in hindsight has an edge over the benchmark, "
    "given how many were tried.",
    "spa": "How often the best of these settings would lead the benchmark by this much if none had an edge.",
    "pbo": "How often the best setting on half of the history is below the median on the rest. Noise gives 0.5.",
    "seeds": "The whole search again with other random starts. An edge should not depend on the seed.",
}
_SHARPES = {"train_sharpe": ".2f", "test_sharpe": ".2f"}


def build_page(result: WalkForwardResult) -> Page:
    """Lay out the result."""
    settings, grid = result.settings, result.grid
    train, test = (
        span if isinstance(span, str) else f"{span:,} bars" for span in (settings["train"], settings["test"])
    )
    names = result.by_setting["name"]
    folds, choices = (frame.assign(setting=frame["setting"].map(names)) for frame in (result.folds, result.choices))
    searched, many = len(grid.settings) > 1, len(result.by_symbol) > 1
    return Page(
        subtitle=(
            f"{result.family.name} strategy · {len(grid.settings):,} settings · "
            f"{len(folds):,} {'anchored' if settings['anchored'] else 'rolling'} "
            f"folds · train {train}, gap {settings['gap']:,}, test {test} · {settings['cost_bps']:g} bp a side"
        ),
        sections=[
            _equity(result),
            _checks(result),
            _folds(result),
            *([_choices(result), _grid(result)] if searched else []),
            _decay(result),
            _luck(result),
            _seeds(result),
            _costs(result),
            *([_symbols(result)] if many else []),
            _fold_table(folds, many),
        ],
        files={
            "folds.csv": folds,
            "choices.csv": choices,
            "settings.csv": result.by_setting,
            "symbols.csv": result.by_symbol,
            "fills.csv": result.fills,
            "equity.csv": result.equity,
        },
        tearsheet=Tearsheet(
            result.returns.loc[:, "strategy"],
            result.returns.loc[:, "buy_and_hold"],
            result.family.benchmark_name,
            result.periods_per_year,
            settings["cash_rate"],
        ),
    )


def _latest(folds: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """As many folds as a figure can show, and a sentence if that is not all."""
    most = search_figures.MOST_FOLDS
    return folds.iloc[-most:], f" The last {most} folds are shown; folds.csv has all." * (len(folds) > most)


def _averaged(result: WalkForwardResult) -> str:
    return " Sharpe ratios here are averages over the symbols." * (len(result.by_symbol) > 1)


def _equity(result: WalkForwardResult) -> Section:
    order = ["strategy", "buy_and_hold", "no_clusters", "untuned"]  # so that the colours are a backtest's
    equity, returns = (
        frame.loc[:, order].rename(columns=result.run_names) for frame in (result.equity, result.returns)
    )
    text = (
        "The test spans, joined into one backtrader run that pays for every switch of setting: "
        f"{result.run.orders.filled:,} orders were filled and {result.run.orders.refused:,} refused. The other three "
        "come from kbars' ledger, which fills orders as backtrader does."
    ) + " Each symbol has its own choices and an equal slice of the account." * (len(result.by_symbol) > 1)
    return Section("Out of sample", text, {"equity": equity_figure(equity, returns)}, [result.tables[-2]])


def _checks(result: WalkForwardResult) -> Section:
    frame = result.tables[-1].frame.assign(meaning=[_MEANINGS[name] for name in result.checks])
    text = (
        "There is no edge unless the search beats both its placebos and the control. The deflated Sharpe ratio and "
        "SPA look at returns beyond a holding of the benchmark with the same beta, so a rising market earns no credit."
    )
    return Section("The checks", text, tables=[Table("Checks", frame)])


def _folds(result: WalkForwardResult) -> Section:
    folds, shown = _latest(result.folds)
    text = f"Each fold takes the setting with the best net Sharpe ratio in the grey span, and trades the blue.{shown}"
    return Section("Folds", text, {"folds": search_figures.timeline_figure(folds, result.grid)})


def _choices(result: WalkForwardResult) -> Section:
    folds, shown = _latest(result.folds)
    before = result.choices.groupby("symbol")["setting"].shift()
    switched = (result.choices["setting"] != before)[before.notna()]
    often = f" {switched.mean():.0%} of the choices differed from the one before." if len(switched) else ""
    text = f"A real preference shows as an unbroken band, and noise as a scatter.{often}{shown}"
    return Section("Choices", text, {"choices": search_figures.choices_figure(result.choices, folds, result.grid)})


def _grid(result: WalkForwardResult) -> Section:
    benchmark = float(result.by_setting["benchmark_sharpe"].iloc[0])
    text = (
        "Each setting's Sharpe ratio had it been held through all the test spans, and in brackets its share of the "
        f"choices. Blue is above the benchmark's {benchmark:.2f}. The best cell is known only in hindsight."
    ) + " Here the symbols are equally weighted on every bar, which the account is not." * (len(result.by_symbol) > 1)
    return Section("The grid", text, {"grid": search_figures.grid_figure(result.by_setting, result.grid, benchmark)})


def _decay(result: WalkForwardResult) -> Section:
    text = "Each point is one choice. Those under the dotted line did worse once traded than they had in training."
    figure = search_figures.decay_figure(result.choices, result.grid)
    return Section("In sample against out of sample", text, {"decay": figure}, half=True)


def _luck(result: WalkForwardResult) -> Section:
    evidence = result.evidence
    if not len(evidence.placebo_sharpes):
        return Section("Against luck", "No placebos were run.", half=True)
    text = (
        f"Each placebo repeats the whole search with {result.family.placebo_name}. A real edge stands to the right "
        f"of nearly all.{_averaged(result)}"
    )
    figure = placebo_figure(evidence.placebo_sharpes, evidence.sharpe)
    return Section("Against luck", text, {"placebos": figure}, half=True)


def _seeds(result: WalkForwardResult) -> Section:
    evidence = result.evidence
    if len(evidence.by_seed) == 1:
        return Section("By seed", "Only one seed was run.", half=True)
    text = f"The whole search under other seeds. The reported one, in blue, was fixed beforehand.{_averaged(result)}"
    figure = search_figures.seeds_figure(evidence.by_seed, evidence.benchmark_sharpe, result.family.benchmark_name)
    return Section("By seed", text, {"seeds": figure}, half=True)


def _costs(result: WalkForwardResult) -> Section:
    text = f"The whole search at other commissions, at which it may choose calmer settings.{_averaged(result)}"
    figure = cost_figure(result.evidence.by_cost.to_frame("Tuned"), result.settings["cost_bps"])
    return Section("By cost", text, {"costs": figure}, half=True)


def _symbols(result: WalkForwardResult) -> Section:
    table = result.by_symbol
    ahead, tested = sum(map(leads, table["sharpe"], table["buy_and_hold"])), table["p_value"].dropna()
    text = f"Each symbol in an account of its own: {ahead:,} of {len(table):,} beat their benchmark's Sharpe ratio."
    if len(tested):
        text += (
            f" The p-value is {SIGNIFICANCE} or less for {(tested <= SIGNIFICANCE).sum():,}, where luck alone would "
            f"give about {SIGNIFICANCE * len(tested):,.1f}."
        )
    figure = search_figures.symbols_figure(table, result.family.benchmark_name)
    return Section("By symbol", text, {"symbols": figure}, [result.symbol_table("usual_choice")])


def _fold_table(folds: pd.DataFrame, many: bool) -> Section:
    folds, shown = _latest(folds)
    text = "The setting that most symbols chose, their share, and the mean Sharpe ratio of all the choices."
    if not many:
        folds, text = folds.drop(columns="share"), "Each choice, with its Sharpe ratio in training and as traded."
    return Section("Fold by fold", text + shown, tables=[Table("Folds", folds, {**_SHARPES, "share": ".0%"})])
