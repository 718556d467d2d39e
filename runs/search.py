"""What `walk_forward` needs to know of a kind of strategy in order to tune it.

A family only says what each setting would hold on each day of the whole history, from the bars up to
that day. Folds, selection, switching, costs, workers and statistics are the same for all families.
`followon_family.py` is the shortest example.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, TypeAlias

from ..base.errors import require_choice
from ..data.prices import Prices
from ..strategies.market import Market, Targets
from ..strategies.settings import Account
from .evidence import LEAST_SHIFT

Setting: TypeAlias = Mapping[str, Any]  # one value for each of a family's settings, `seed` among them

# The module whose `FAMILY` is each strategy. Each is imported only when it is needed.
_MODULES = {"follow-on": ".followon_family", "portfolio": ".portfolio_family", "patterns": ".pattern_family"}


@dataclass(frozen=True)
class Basket:
    """What one search trades: all the symbols, or a single one for a `per_symbol` family.

    Attributes
    ----------
    inputs : mapping
        Those of the family's `inputs` that the user gave, as `Family.load_inputs` returned them.
    """

    prices: Prices
    market: Market
    account: Account
    inputs: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Placebo:
    """One repeat of the whole search with the clusters' information removed. All settings get the same one.

    Attributes
    ----------
    number : int
        From 0. A family whose placebos are random draws seeds them with this and the setting's `seed`.
    offset : int
        Random, and the same for all symbols. A family that shifts labels reads it through `shift`.
    first : int
        The step at which every setting has warmed up. Nothing before it is scored.
    """

    number: int
    offset: int
    first: int

    def shift(self, length: int) -> int:
        """How far to roll a sequence of `length` labels: at least `LEAST_SHIFT` either way, or else half-way."""
        choices = length - 2 * LEAST_SHIFT + 1
        return LEAST_SHIFT + self.offset % choices if choices > 0 else length // 2


class Family(ABC):
    """A kind of strategy. Its methods run in threads or on other machines, so they change nothing shared.

    Attributes
    ----------
    name : str
        As `walk_forward(strategy=...)` takes it.
    grid : mapping
        The values to try for each setting, when the user gives no grid. It should hold the defaults.
    fitted_by : tuple of str
        The settings, besides `seed`, that `fit` reads. Settings that agree on these share one model.
    inputs : tuple of str
        Keyword arguments that are data and not settings, such as "membership".
    per_symbol : bool
        If true each symbol has a search of its own, whose targets must be `equal_slices`, and the
        results share one account. If false one setting is chosen for the whole basket.
    default_source : str
        The bars to use when the user names none.
    benchmark_name, control_name, placebo_name : str
        For reports. The last completes "199 searches with ...".
    """

    name: str
    grid: Mapping[str, Sequence[Any]]
    fitted_by: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    per_symbol: bool = False
    default_source: str = "sample:nasdaq"
    benchmark_name: str = "Buy and hold"
    control_name: str = "No clusters"
    placebo_name: str = "shifted labels"

    @property
    def shifts_labels(self) -> bool:
        """Whether placebos are shifts in time, of which a short history has only so many."""
        return self.placebo_name == Family.placebo_name

    @abstractmethod
    def complete(self, given: Mapping[str, Any]) -> Setting:
        """Every setting, `seed` included, with defaults for those not `given`. Refuse bad names and values."""

    @abstractmethod
    def first_step(self, basket: Basket, setting: Setting) -> int:
        """The step of the market at which the setting first decides. Quick: it is asked before any `fit`.

        If the bars are too few, return a step past the end or raise `KbarsError`.
        """

    @abstractmethod
    def fit(self, basket: Basket, setting: Setting) -> Any:
        """The slow work, such as labels for every bar or clusters for every rebalance. It must pickle."""

    @abstractmethod
    def targets(self, basket: Basket, model: Any, setting: Setting, placebo: Placebo | None) -> Targets:
        """What the setting holds from its first step to the end, or would hold as this `placebo`.

        It is called for each setting under each placebo, so it should be quick. Steps may be sparse: on a
        switch of setting, the account moves to the new one's latest row.
        """

    @abstractmethod
    def control(self, setting: Setting) -> Setting:
        """The same strategy with no use of clusters. The control is a search over these."""

    @abstractmethod
    def benchmark(self, basket: Basket, model: Any, setting: Setting) -> Targets:
        """What doing nothing clever would hold. It is asked of the untuned setting."""

    def load_inputs(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Read the `inputs` that the user gave, which may be paths, once for the whole run."""
        return given

    def notes(self, basket: Basket, model: Any, setting: Setting) -> list[str]:
        """What a reader must know, such as that the basket holds survivors only. Asked of the untuned setting."""
        return []


def find_family(strategy: str | Family) -> Family:
    """The family of this name."""
    if isinstance(strategy, Family):
        return strategy
    require_choice("strategy", strategy, _MODULES)
    return import_module(_MODULES[strategy], __package__).FAMILY
