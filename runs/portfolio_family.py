"""The cluster portfolio as a family that `walk_forward` can tune. Its placebos are portfolios drawn at random."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ..base.settings import split_settings
from ..portfolio.coverage import survivorship_notes
from ..portfolio.history import History
from ..portfolio.plan import Holdings, Plan, for_method, make_plans, universes, weight_rows
from ..portfolio.rebalancing import Screen
from ..portfolio.settings import DEFAULT_UNIVERSE, PortfolioSettings
from ..strategies.market import Targets
from .draws import history_of
from .portfolios import load_inputs
from .search import Basket, Family, Placebo, Setting

_BLOCK = 50
_AFTER_FIT = ("n_names", "allocation", "weighting", "max_weight", "keep_holdings")


@dataclass(frozen=True)
class _Model:
    """A setting's clusters, and the same universes as one group."""

    clustered: Plan
    random: Plan
    notes: list[str]
    _latest: dict[str, tuple[int, Holdings]] = field(default_factory=dict)

    def random_draw(
        self, number: int, settings: PortfolioSettings, history: History, exposure: float
    ) -> tuple[Holdings, int]:
        """A block of random draws, and the row of placebo `number` in it.

        Each way of clustering gets draws of its own, so that a placebo search has as many portfolios to choose
        from as the real one. A block costs little more than one draw, so each setting's latest is kept. A
        thread that finds another there only draws again, with the same result.
        """
        size, key = 1 if settings.optimised else _BLOCK, repr(settings)
        kind = zlib.crc32(f"{settings.method} {settings.n_clusters} {settings.scaling} {settings.allocation}".encode())
        block, kept = number // size, self._latest.get(key)
        if kept is None or kept[0] != block or settings.optimised:
            draws = (kind << 24) + block * size + np.arange(1, size + 1)
            kept = self._latest[key] = block, self.random.under(settings).draw(draws, history, exposure)
        return kept[1], number % size


class PortfolioFamily(Family):
    """A setting holds what `ClusterPortfolioStrategy` would. A placebo holds a random draw in its place."""

    name = "portfolio"
    grid = {
        "features": ("return-volatility", "correlation"),
        "n_clusters": (3, 5, 8),
        "allocation": ("proportional", "equal"),
    }
    fitted_by = tuple(each.name for each in fields(PortfolioSettings) if each.name not in (*_AFTER_FIT, "seed"))
    inputs = ("fundamentals", "membership")
    default_source = DEFAULT_UNIVERSE
    benchmark_name = "Equal-weighted universe"
    control_name = "Random picks"
    placebo_name = "random draws"

    def complete(self, given: Mapping[str, Any]) -> Setting:
        (settings,) = split_settings(given, PortfolioSettings)
        return vars(settings) | {"features": settings.method}

    def load_inputs(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        return load_inputs(given)

    def first_step(self, basket: Basket, setting: Setting) -> int:
        history, settings = history_of(basket.market), PortfolioSettings(**setting)
        return next(universes(history, Screen(history.symbols, settings, **basket.inputs), settings.rebalance))[0]

    def fit(self, basket: Basket, setting: Setting) -> _Model:
        history, settings = history_of(basket.market), PortfolioSettings(**setting)
        screen = Screen(history.symbols, settings, **basket.inputs)
        plans = make_plans(history, screen, {"clustered": settings, "random": for_method(settings, "random")})
        return _Model(plans["clustered"], plans["random"], screen.facts.notes)

    def targets(self, basket: Basket, model: _Model, setting: Setting, placebo: Placebo | None) -> Targets:
        history, settings = history_of(basket.market), PortfolioSettings(**setting)
        exposure = basket.account.max_exposure
        if placebo is None:
            holdings, row = model.clustered.under(settings).draw(np.zeros(1), history, exposure), 0
        else:
            holdings, row = model.random_draw(placebo.number, settings, history, exposure)
        return Targets(model.random.steps, weight_rows(holdings, row, np.arange(len(history.symbols))), False)

    def control(self, setting: Setting) -> Setting:
        """One cluster of the same assets, which is a pick at random. With one cluster, all features do alike."""
        settings = PortfolioSettings(**setting)
        same_assets = settings.method != "sector" and set(settings.features) & set(settings.fundamentals_used)
        return {
            **setting,
            "features": settings.method if same_assets else "random",
            "n_clusters": 1,
            "allocation": PortfolioSettings.allocation,
            "pick": "random",
        }

    def benchmark(self, basket: Basket, model: _Model, setting: Setting) -> Targets:
        return Targets(model.random.steps, model.random.equal_weights(len(basket.prices)), equal_slices=False)

    def notes(self, basket: Basket, model: _Model, setting: Setting) -> list[str]:
        _, bias = survivorship_notes(model.random, history_of(basket.market), basket.inputs.get("membership"))
        return [*bias, *model.notes]


FAMILY = PortfolioFamily()
