"""Settings of pattern windows, of the study and of the rolling model, and their defaults."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..base.errors import KbarsError, require_number, require_whole
from ..base.limits import MAX_CLUSTERS, MAX_SEED, MAX_WINDOW

CHANNELS = ("close", "range", "body")
MAX_LENGTH = 500  # bars in a pattern
MAX_HORIZON = 1000
MAX_HORIZONS = 8
DEFAULT_SAMPLES = ["sample:nasdaq", "sample:sp500"]
NEIGHBOURS = 20
MAX_NEIGHBOURS = 1000
RANKINGS = ("distance", "excess")


@dataclass(frozen=True, kw_only=True)
class WindowSettings:
    """How bars become shapes, and how shapes are compared.

    Attributes
    ----------
    length : int
        Bars in a pattern.
    step : int
        Clusters are fitted on every `step`-th window. Every window is labelled.
    channel_weights : three numbers
        Of the close, the range (high less low, over the open) and the body (close over open, less 1). Each is
        standardised within its window, then multiplied by its weight. A flat one is all zeros.
        (1, 0, 0) needs closes alone.
    band : int, optional
        How many bars the warping may stray. 0 is Euclidean distance.
    seed : int
        Fixes every random choice.
    """

    length: int = 50
    step: int = 5
    channel_weights: Sequence[float] = (1.0, 0.5, 0.5)
    band: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_whole("length", self.length, 4, MAX_LENGTH)
        require_whole("step", self.step, 1, MAX_WINDOW)
        require_whole("seed", self.seed, 0, MAX_SEED)
        if self.band is not None:
            require_whole("band", self.band, 0, MAX_LENGTH)
        weights = self.channel_weights
        if not isinstance(weights, list | tuple) or len(weights) != len(CHANNELS):
            raise KbarsError(f"channel_weights must be three numbers, for close, range and body, not {weights!r}.")
        for name, weight in zip(CHANNELS, weights):
            require_number(f"The weight of the {name}", weight, 0.001 if name == "close" else 0, 1000)
        object.__setattr__(self, "channel_weights", tuple(map(float, weights)))

    @property
    def n_channels(self) -> int:
        """A channel with no weight is left out."""
        return sum(weight > 0 for weight in self.channel_weights)


@dataclass(frozen=True, kw_only=True)
class PatternStudySettings(WindowSettings):
    """`WindowSettings`, and how one model is fitted and tested.

    Attributes
    ----------
    n_clusters : int or "elbow"
    horizons : sequence of int
        Bars over which forward returns are measured, from the next fill.
    test_share : float
        Of all bars, the latest are kept for the test, unless a `split` date is given.
    restarts : int
        Fits from different seeds, of which the best is kept.
    control : bool
        Also fit sign-flipped bars, twice, to see which shapes noise has too.
    """

    n_clusters: int | str = 50
    horizons: Sequence[int] = (5, 10, 20)
    test_share: float = 0.3
    restarts: int = 1
    control: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_clusters != "elbow":
            require_whole('n_clusters, unless it is "elbow",', self.n_clusters, 1, MAX_CLUSTERS)
        require_number("test_share", self.test_share, 0.01, 0.99)
        require_whole("restarts", self.restarts, 1, 100)
        if not isinstance(self.horizons, list | tuple) or not 1 <= len(self.horizons) <= MAX_HORIZONS:
            raise KbarsError(f"horizons must list 1 to {MAX_HORIZONS} numbers of bars, not {self.horizons!r}.")
        for horizon in self.horizons:
            require_whole("Each horizon", horizon, 1, MAX_HORIZON)
        object.__setattr__(self, "horizons", tuple(sorted(set(map(int, self.horizons)))))


@dataclass(frozen=True, kw_only=True)
class PatternSettings(WindowSettings):
    """`WindowSettings`, and how one symbol's patterns are refitted as bars arrive.

    Attributes
    ----------
    n_clusters : int
        Fewer than in a study, since one symbol's window holds few shapes.
    window : int
        How many of the latest bars each fit learns from. The first label comes with bar number `window`.
    refit_every : int
        Bars from one fit to the next.
    horizon : int
        Bars over which what followed each pattern is measured, from the next fill.
    """

    n_clusters: int = 10
    window: int = 1000
    refit_every: int = 250
    horizon: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
        require_whole("refit_every", self.refit_every, 1, MAX_WINDOW)
        require_whole("horizon", self.horizon, 1, MAX_HORIZON)
        least = self.length + max((self.n_clusters - 1) * self.step, self.horizon + 2)
        require_whole("For this length, step, horizon and n_clusters, window", self.window, least, MAX_WINDOW)
