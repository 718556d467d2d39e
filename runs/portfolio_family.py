"""The cluster portfolio as a family that `walk_forward` can tune. Its placebos are portfolios drawn at random."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..base.settings import split_settings
from ..portfolio.history import History
from ..portfolio.plan import Plan, for_method, make_plans, survivorship_notes, universes, weight_rows
from ..portfolio.rebalancing import Screen
from ..portfolio.settings import DEFAULT_UNIVERSE, PortfolioSettings
from ..strategies.market import Targets
from .portfolios import load_inputs
from .search import Family, Placebo, Setting, Universe

_AFTER_FIT = ("n_names", "allocation", "weighting", "max_weight", "keep_holdings")


@dataclass(frozen=True)
class _Model:
    """A setting's clusters, and the same universes as one group."""

    clustered: Plan
    random: Plan
    notes: list[str]


class PortfolioFamily(Family):
    """A setting holds what `ClusterPortfolioStrategy` would. Placebo n holds random draw n + 1 in its place."""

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

    def first_step(self, universe: Universe, setting: Setting) -> int:
        history, settings = _history(universe), PortfolioSettings(**setting)
        return next(universes(history, Screen(history.symbols, settings, **universe.inputs), settings.rebalance))[0]

    def fit(self, universe: Universe, setting: Setting) -> _Model:
        history, settings = _history(universe), PortfolioSettings(**setting)
        screen = Screen(history.symbols, settings, **universe.inputs)
        plans = make_plans(history, screen, {"clustered": settings, "random": for_method(settings, "random")})
        return _Model(plans["clustered"], plans["random"], screen.facts.notes)

    def targets(self, universe: Universe, model: _Model, setting: Setting, placebo: Placebo | None) -> Targets:
        history, plan = _history(universe), model.random if placebo else model.clustered
        settings = PortfolioSettings(**setting)
        plan = replace(plan, rebalances=[each and replace(each, settings=settings) for each in plan.rebalances])
        holdings = plan.draw(np.array([placebo.number + 1 if placebo else 0]), history, universe.account.max_exposure)
        return Targets(plan.steps, weight_rows(holdings, 0, np.arange(len(history.symbols))), equal_slices=False)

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

    def benchmark(self, universe: Universe, model: _Model, setting: Setting) -> Targets:
        return Targets(model.random.steps, model.random.equal_weights(len(universe.prices)), equal_slices=False)

    def notes(self, universe: Universe, model: _Model, setting: Setting) -> list[str]:
        return [*survivorship_notes(model.random, _history(universe))[1], *model.notes]


def _history(universe: Universe) -> History:
    return History(universe.market.symbols, universe.market.days, universe.market.closes)


FAMILY = PortfolioFamily()
