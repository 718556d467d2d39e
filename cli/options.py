"""Options that several commands take. Their defaults are the library's."""

from collections.abc import Callable, Sequence
from functools import partial

from ..base.errors import KbarsError
from ..indicators.pattern_settings import PatternSettings
from ..indicators.settings import FEATURE_SETS, CandleSettings
from ..strategies.settings import RULES, Account, RuleSettings
from .command import Option


def one_of(choices: tuple[str, ...]) -> str:
    """The help of an option that takes one of these."""
    return f"One of {', '.join(choices)}."


def number_or_word(text: str) -> int | str:
    """As in `-k 5` and `-k elbow`."""
    return int(text) if text.isdecimal() else text


def parse_numbers(name: str, kind: Callable[[str], float], text: str) -> tuple[float, ...]:
    """Numbers with commas between."""
    try:
        return tuple(map(kind, text.split(",")))
    except ValueError as error:
        words = "whole numbers" if kind is int else "numbers"
        raise KbarsError(f"{name} must be {words} with commas between, not {text!r}.") from error


def numbers(name: str, kind: Callable[[str], float], help: str, default: Sequence[float]) -> Option:
    """An option that takes several numbers."""
    shown = ",".join(f"{value:g}" for value in default)
    return Option(name, str, help, shown=shown, metavar="A,B,...", parse=partial(parse_numbers, name, kind))


def _parse_features(text: str) -> str | list[str]:
    return text.lower() if text.lower() in FEATURE_SETS else [name.strip() for name in text.split(",")]


SEED = Option("seed", int, "Fixes every random choice.", CandleSettings.seed)
JOBS = Option("jobs", int, "How many cores to use. By default, all.")
WORKERS = [JOBS, Option("scheduler", str, "Run on the Dask scheduler at this address.", metavar="ADDRESS")]

N_CLUSTERS = Option("n_clusters", int, "How many clusters.", flags=("--n-clusters", "--clusters", "-k"))
WINDOW = Option("window", int, "How many of the latest bars are clustered.")
FEATURES = Option("features", str, "scaled, ratios, or your own columns with commas between.", parse=_parse_features)
RULE = [
    Option("rule", str, one_of(RULES), RuleSettings.rule),
    Option("threshold_bps", float, "The expected return at which the rule changes side. 4 for daily bars."),
]

SHAPE = [
    Option("length", int, "Bars in a pattern.", shown=PatternSettings.length),
    numbers(
        "channel_weights", float, "Of close, range and body. 1,0,0 needs closes alone.", PatternSettings.channel_weights
    ),
    Option("band", int, "How many bars the warping may stray. 0 is Euclidean.", shown="no limit"),
]
STEP = Option("step", int, "Fit on every so many windows.", shown=PatternSettings.step)

MEMBERSHIP = Option("membership", str, "A table of who was in the index, and when.", metavar="PATH")
FUNDAMENTALS = Option("fundamentals", list[str], "A table of fundamentals, or a folder of dated ones.", metavar="PATH")

MAX_EXPOSURE = Option("max_exposure", float, "The most that is invested, as a share of equity.", Account.max_exposure)
LONG_ACCOUNT = [
    Option("cash", float, "At the start.", Account.cash),
    Option("cost_bps", float, "Commission on each buy and each sale.", Account.cost_bps),
    Option("slippage_bps", float, "How much worse than the bar's price each fill is.", Account.slippage_bps),
    Option("cash_rate", float, "Yearly interest on cash: 0.01 is 1%.", Account.cash_rate),
    MAX_EXPOSURE,
    Option("whole_shares", bool, "Trade no fractions of a share.", Account.whole_shares),
]
ACCOUNT = [*LONG_ACCOUNT, Option("borrow_rate", float, "Yearly fee on shorts: 0.01 is 1%.", Account.borrow_rate)]
