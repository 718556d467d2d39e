"""Settings of asset clusters and of the portfolios drawn from them, their defaults and their limits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..base.errors import KbarsError, require_choice, require_number, require_whole
from ..base.limits import MAX_CLUSTERS, MAX_SEED

DEFAULT_UNIVERSE = "sample:stocks"
PRICE_FEATURES = ("return", "volatility")
FUNDAMENTALS = ("pe", "dividend_yield", "dividend_rate", "price_to_book", "market_cap")
FEATURES = (*PRICE_FEATURES, *FUNDAMENTALS)
UNCLUSTERED = ("sector", "random")  # ways to group a portfolio without k-means
GROUPINGS = ("correlation", *UNCLUSTERED)  # each stands alone, in place of a list of features
SCALINGS = ("robust", "standard", "max-abs", "none")
ALLOCATIONS = ("proportional", "equal")
OPTIMISERS = ("hrp", "min-variance", "risk-parity", "max-diversification")
WEIGHTINGS = ("inverse-volatility", "equal", "equal-per-cluster", *OPTIMISERS)
SCHEDULES = ("weekly", "monthly", "quarterly", "half-yearly", "yearly")

NAMES = 20  # held by default, or half of a smaller universe
STALE_YEARS = 2  # after which a backtest refuses fundamentals
DRAWS = 1000
MAX_DRAWS = 100_000
MAX_NAMES = 10_000


def parse_features(features: str | Sequence[str]) -> tuple[str, ...]:
    """The names in a list, or in text such as "return-volatility", "pe,dividend_yield" or "correlation"."""
    if isinstance(features, str):
        text = features.lower().replace(" ", "")
        for name in FEATURES:
            text = text.replace(name.replace("_", "-"), name)
        features = text.replace("-", ",").split(",")
    if not isinstance(features, Sequence) or not features:
        raise KbarsError(f"features must be text or a list of names, not {features!r}.")
    for name in features:
        require_choice("Each feature", name, FEATURES + GROUPINGS)
        if name in GROUPINGS and len(features) > 1:
            raise KbarsError(f"{name} cannot be mixed with other features. Give it alone.")
    return tuple(dict.fromkeys(features))


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    """How assets are clustered.

    Attributes
    ----------
    scaling : "robust", "standard", "max-abs" or "none"
        `robust` takes logs of volatility, P/E, price to book and market cap, centres each feature on its
        median, divides by its median absolute deviation, and clips at 3.
    n_clusters : int, "elbow" or "silhouette"
        The k of k-means, or how to choose it from 2 to `max_clusters`.
    outlier_sigmas : float or None
        An asset this many deviations from the mean of any unscaled feature is an outlier.
    bounds : mapping from feature to (low, high), optional
        Assets outside them are set aside: `{"pe": (None, 200)}`.
    exclude : list of str
        Symbols to set aside.
    """

    scaling: str = "robust"
    n_clusters: int | str = "elbow"
    max_clusters: int = 10
    outlier_sigmas: float | None = 3.0
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None
    exclude: Sequence[str] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("scaling", self.scaling, SCALINGS)
        if isinstance(self.n_clusters, str):
            require_choice("n_clusters, if not a number,", self.n_clusters, ("elbow", "silhouette"))
        else:
            require_whole("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
        require_whole("max_clusters", self.max_clusters, 2, MAX_CLUSTERS)
        if self.outlier_sigmas is not None:
            require_number("outlier_sigmas", self.outlier_sigmas, 0.1, 100)
        require_whole("seed", self.seed, 0, MAX_SEED)
        object.__setattr__(self, "exclude", (self.exclude,) if isinstance(self.exclude, str) else tuple(self.exclude))
        bounds = {} if self.bounds is None else self.bounds
        if not isinstance(bounds, Mapping) or not all(
            isinstance(ends, Sequence) and len(ends) == 2 for ends in bounds.values()
        ):
            raise KbarsError(f"bounds must map features to (low, high), as in {{'pe': (None, 200)}}, not {bounds!r}.")
        for name, (low, high) in bounds.items():
            low = -math.inf if low is None else low
            require_number(f"The lower bound of {name}", low, -math.inf, math.inf)
            require_number(f"The upper bound of {name}", math.inf if high is None else high, low, math.inf)


@dataclass(frozen=True, kw_only=True)
class FeatureSettings:
    """What is measured, and on which assets.

    Attributes
    ----------
    features : text or list
        Any of `return`, `volatility`, `pe`, `dividend_yield`, `dividend_rate`, `price_to_book` and
        `market_cap`; or `correlation` alone. A portfolio may also group by `sector`, or at `random`.
    min_history_years : float
        An asset is included once it has this many years' worth of bars.
    """

    features: str | Sequence[str] = "return-volatility"
    min_history_years: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "features", parse_features(self.features))
        require_number("min_history_years", self.min_history_years, 0, 100)

    @property
    def method(self) -> str:
        """The features as one name, such as `return-volatility`."""
        return "-".join(self.features)


@dataclass(frozen=True, kw_only=True)
class SampleSettings:
    """How names are picked from clusters, and weighted.

    Attributes
    ----------
    n_names : int, optional
        By default 20, or half of a smaller universe.
    allocation : "proportional" or "equal"
        Each cluster's quota follows its size, or is the same. Equal quotas overweight small, wild clusters.
    pick : "random", "centroid", a feature, or a function
        Within a cluster: at random, nearest the centroid, or by the highest score. "return" scores by
        that feature, and "-volatility" by its negative. A function takes the table of features, and
        returns a score for each symbol.
    weighting : a name or a skfolio optimiser
        `inverse-volatility`, `equal`, `equal-per-cluster`, or skfolio's `hrp`, `min-variance`,
        `risk-parity` or `max-diversification`.
    max_weight : float, optional
        A cap on each name. The excess goes to the others, and to cash once all are at the cap.
    """

    n_names: int | None = None
    allocation: str = "proportional"
    pick: Any = "random"
    weighting: Any = "inverse-volatility"
    max_weight: float | None = None

    def __post_init__(self) -> None:
        if self.n_names is not None:
            require_whole("n_names", self.n_names, 1, MAX_NAMES)
        require_choice("allocation", self.allocation, ALLOCATIONS)
        if not isinstance(self.pick, str) and not callable(self.pick):
            raise KbarsError("pick must be random, centroid, a feature, or a function of the table of features.")
        if not hasattr(self.weighting, "fit"):
            require_choice("weighting, if not a skfolio optimiser,", self.weighting, WEIGHTINGS)
        if self.max_weight is not None:
            require_number("max_weight, a fraction,", self.max_weight, 1e-6, 1)

    @property
    def optimised(self) -> bool:
        """Whether the weights come from skfolio."""
        return not isinstance(self.weighting, str) or self.weighting in OPTIMISERS


@dataclass(frozen=True, kw_only=True)
class PortfolioSettings(FeatureSettings, ClusterSettings, SampleSettings):
    """All of the above, and when to rebalance. Here outliers by sigma stay eligible, with their features clipped.

    Attributes
    ----------
    rebalance : a name, or a number of bars
        `weekly`, `monthly`, `quarterly`, `half-yearly` or `yearly`: at the close of the period's first bar.
    lookback_years : float
        How far back the features reach. An asset needs `min_history_years` of it, or half if that is less.
    keep_holdings : bool
        Keep a holding that still fits its cluster's quota, unless a newly eligible asset wins its seat.
        Otherwise each rebalance picks afresh.
    """

    n_clusters: int | str = 5
    rebalance: str | int = "quarterly"
    lookback_years: float = 2.0
    keep_holdings: bool = True

    def __post_init__(self) -> None:
        for kind in (FeatureSettings, ClusterSettings, SampleSettings):
            kind.__post_init__(self)
        if isinstance(self.rebalance, str):
            require_choice("rebalance, if not a number of bars,", self.rebalance, SCHEDULES)
        else:
            require_whole("rebalance", self.rebalance, 1, 10_000_000)
        require_number("lookback_years", self.lookback_years, 1e-5, 100)
        for name in self.bounds or ():
            require_choice("Each feature in bounds", name, FEATURES)
        if isinstance(self.pick, str):
            require_choice("pick", self.pick.removeprefix("-"), ("random", "centroid", *FEATURES))
        if self.pick == "centroid" and self.method in UNCLUSTERED:
            raise KbarsError(f"Grouping by {self.method} has no centroids. Pick at random or by a score.")

    @property
    def fundamentals_used(self) -> list[str]:
        """The columns of fundamentals that these settings read."""
        named = [*self.features, *(self.bounds or ()), str(self.pick).removeprefix("-")]
        return [name for name in (*FUNDAMENTALS, "sector") if name in named]
