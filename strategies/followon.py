"""The follow-on strategy."""

from dataclasses import asdict

from ..indicators.rolling import FollowOn
from ..indicators.settings import CandleSettings
from .trader import ForecastStrategy


class FollowOnStrategy(ForecastStrategy):
    """Trade each feed on the forecast of its own follow-on matrix.

    The feeds that have warmed up share the account equally. A weight is decided at the close, and filled
    at the next open, or at the next close where opens cannot be traded.

    Parameters are those of `CandleSettings`, `RuleSettings` and `WeightStrategy`. `indicators` holds each
    feed's `FollowOn`.
    """

    params = asdict(CandleSettings())
    indicator_type, settings_type = FollowOn, CandleSettings
