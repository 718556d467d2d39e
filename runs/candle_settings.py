"""Settings of the candle study, and their defaults."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..base.errors import require_whole
from ..base.limits import MAX_WINDOW
from ..indicators.settings import CandleSettings

STUDY_SAMPLE = "sample:sp500"
MOST_CLUSTERS = 30  # a matrix of 900 cells
FEWEST_BARS = 60
ROLLING_BARS = 20_000  # the latest bars, after one window, on which k is chosen and drift is measured


@dataclass(frozen=True, kw_only=True)
class CandleStudySettings:
    """What the candle study clusters, and what it tries beside that.

    Attributes
    ----------
    n_clusters, features, seed
        As in `CandleSettings`, but the default features are the article's `ratios`.
    window : int, optional
        Of the rolling model behind the out-of-sample figures and the drift. By default 500, or half of
        the bars if there are fewer than 1,000.
    max_clusters : int
        Each k from 2 to this is scored.
    """

    n_clusters: int = CandleSettings.n_clusters
    features: str | Sequence[str] = "ratios"
    window: int | None = None
    max_clusters: int = 10
    seed: int = CandleSettings.seed

    def __post_init__(self) -> None:
        require_whole("n_clusters", self.n_clusters, 2, MOST_CLUSTERS)
        require_whole("max_clusters", self.max_clusters, 2, MOST_CLUSTERS)
        if self.window is not None:
            require_whole("window", self.window, FEWEST_BARS // 2, MAX_WINDOW)
        self.rolling(FEWEST_BARS)

    @property
    def fewest_bars(self) -> int:
        """How many bars a symbol needs."""
        return FEWEST_BARS if self.window is None else self.window + FEWEST_BARS // 2

    @property
    def ks(self) -> list[int]:
        """The numbers of clusters that are scored."""
        return sorted({*range(2, self.max_clusters + 1), self.n_clusters})

    def rolling(self, n_bars: int) -> CandleSettings:
        """The rolling model's settings for a history of this length."""
        window = self.window or min(CandleSettings.window, n_bars // 2)
        return CandleSettings(n_clusters=self.n_clusters, window=window, features=self.features, seed=self.seed)
