"""Settings of the rolling candle model, and their defaults."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..base.errors import KbarsError, require_whole
from ..base.limits import MAX_FEATURES
from ..clustering.settings import SlidingSettings

FEATURE_SETS = ("scaled", "ratios")


@dataclass(frozen=True, kw_only=True)
class CandleSettings(SlidingSettings):
    """`SlidingSettings`, and how a candle becomes a point.

    Attributes
    ----------
    features : "scaled", "ratios", or a list of column names
        `ratios` are high, low and close over the open. `scaled` are their logs over the recent range,
        so that a shape keeps its cluster when volatility changes. Your own columns are clustered as
        they are: bring them to one scale first, from past bars only.
    """

    features: str | Sequence[str] = "scaled"

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.features, str) and self.features in FEATURE_SETS:
            return
        if not isinstance(self.features, list | tuple) or not all(isinstance(name, str) for name in self.features):
            raise KbarsError(f"features must be scaled, ratios or a list of column names, not {self.features!r}.")
        require_whole("The number of features", len(self.features), 1, MAX_FEATURES)
        object.__setattr__(self, "features", tuple(name.lower() for name in self.features))

    @property
    def columns(self) -> tuple[str, ...]:
        """The user's own feature columns, if any."""
        return () if isinstance(self.features, str) else tuple(self.features)

    @property
    def prior_strength(self) -> float:
        """How many bars' worth of the label frequencies each row of the follow-on matrix starts from."""
        return 50.0 if self.features == "ratios" else 200.0
