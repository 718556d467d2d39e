"""Correlation of returns: as points that k-means can cluster, and as a measure of a portfolio."""

import numpy as np

from ..base.arrays import Array

FACTORS = 10
FACTOR_PREFIX = "factor_"


def unit_returns(returns: Array) -> Array:
    """Each column of (steps, symbols) demeaned and of length 1, so that products are correlations. Gaps are 0."""
    seen = ~np.isnan(returns)
    unit = np.where(seen, returns, 0.0)
    unit -= unit.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    unit *= seen
    lengths = np.sqrt(np.einsum("ij,ij->j", unit, unit))
    unit /= np.where(lengths > 1e-14, lengths, np.inf)
    return unit


def factor_correlations(returns: Array) -> Array:
    """Each symbol's correlation with the leading principal components of all, of shape (symbols, up to 10).

    With every component, the distance between two symbols would be sqrt(2 (1 - their correlation)). The
    components left out are mostly noise. A short history is compared on its own dates only, so it is not
    mistaken for a weak correlation.
    """
    from scipy.linalg import eigh

    unit = unit_returns(returns)
    wide = unit.shape[1] > len(unit)
    products = unit @ unit.T if wide else unit.T @ unit  # the smaller of the two has the same spectrum
    size = len(products)
    values, vectors = eigh(products, subset_by_index=(max(size - FACTORS, 0), size - 1), overwrite_a=True)
    vectors = vectors[:, values > 1e-10 * values[-1]][:, ::-1]
    factors = vectors if wide else unit @ vectors
    lengths = np.sqrt((unit != 0).T @ factors**2)
    loadings = unit.T @ factors / np.where(lengths > 0, lengths, np.inf)
    return loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)


def mean_correlation(unit: Array, picks: Array) -> Array:
    """The mean correlation over the pairs in each row of `picks`; NaN where fewer than two of them moved.

    `unit` is what `unit_returns` gives, and `picks` has shape (draws, names).
    """
    rows, total = np.ascontiguousarray(unit.T), np.zeros((len(picks), len(unit)))
    for column in picks.T:
        total += rows[column]
    moved = np.asarray(rows.any(axis=1))[picks].sum(axis=1)
    return (np.einsum("ij,ij->i", total, total) - moved) / np.where(moved > 1, moved * (moved - 1), np.nan)
