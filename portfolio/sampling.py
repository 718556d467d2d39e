"""Draw one diversified universe from clusters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError, require_whole
from ..base.limits import MAX_SEED
from ..base.settings import split_settings
from ..data.load import Source, load_prices
from .clusters import Clusters
from .history import History
from .picking import pick_names, preference
from .settings import SampleSettings
from .weighting import weigh


def sample_universe(
    clusters: Clusters,
    n_names: int | None = None,
    *,
    seed: int = 0,
    held: Any = (),
    prices: "Source | None" = None,
    **settings: Any,
) -> pd.DataFrame:
    """Pick names across clusters, and weigh them.

    Outliers by sigma stay eligible, in the cluster whose centroid is nearest. Those set aside by name or by
    bounds do not, nor do assets whose prices have stopped.

    Parameters
    ----------
    clusters : Clusters
        From `cluster_assets`.
    n_names : int, optional
        By default 20, or half of a smaller universe.
    held : list of str, or an earlier sample
        Symbols that are kept if they fit their cluster's quota.
    prices : optional
        As for `load_prices`. An optimiser is fitted to these.
    **settings
        Any other field of `SampleSettings`: `allocation`, `pick`, `weighting`, `max_weight`. Here `pick` may
        also be a Series or mapping of scores by symbol.

    Returns
    -------
    DataFrame
        By symbol: `weight`, `cluster` and its `name`.
    """
    if not isinstance(clusters, Clusters):
        raise KbarsError(f"sample_universe takes what cluster_assets returns, not a {type(clusters).__name__}.")
    if isinstance(scores := settings.get("pick"), pd.Series | Mapping):
        settings["pick"] = lambda _: pd.Series(scores)
    (chosen,) = split_settings({"n_names": n_names, **settings}, SampleSettings)
    require_whole("seed", seed, 0, MAX_SEED)
    table = clusters.eligible
    if table.empty:
        raise KbarsError("No asset is eligible: the prices of all that were clustered have stopped. Give an end.")
    if n_names is not None and n_names > len(table):
        raise KbarsError(f"Only {len(table):,} assets are eligible. Ask for fewer than {n_names:,} names.")
    volatility = table["volatility"].to_numpy(float) if "volatility" in table.columns else np.zeros(len(table))
    if chosen.weighting == "inverse-volatility" and not (volatility > 0).all():
        raise KbarsError("Inverse-volatility weights need a positive volatility column. Add one, or weigh equally.")
    if chosen.optimised and prices is None:
        raise KbarsError("An optimiser needs returns. Pass prices= as well.")

    def history_of(rows: Array) -> History:
        loaded = load_prices(prices)  # pyright: ignore
        if missing := [symbol for symbol in table.index[rows] if symbol not in loaded]:
            raise KbarsError(f"{missing[0]} was picked, but is not in the prices. Pass those that were clustered.")
        return History.from_prices(loaded.only(table.index[rows]))

    labels, ranks = table["cluster"].to_numpy(), preference(table, table["distance"].to_numpy(), chosen.pick)
    held = held.index if isinstance(held, pd.DataFrame) else [held] if isinstance(held, str) else list(held)
    picks = pick_names(labels, ranks, np.flatnonzero(table.index.isin(held))[None], chosen, seed, np.zeros(1))
    weights = weigh(picks, labels, volatility, chosen, history_of)
    picked = table.iloc[picks[0]].assign(weight=weights[0])
    return picked.loc[:, ["weight", "cluster", "name"]].sort_values(["cluster", "weight"], ascending=[True, False])
