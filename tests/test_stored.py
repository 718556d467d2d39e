"""A file of each released format, made by the product, still opens. These files are never made again."""

from pathlib import Path

import pandas as pd
import pytest
from harness import simulated

from kbars.clustering import SlidingKMeans
from kbars.indicators import CandleModel, label_bars

STORED = Path(__file__).parent / "stored"


def test_sliding_kmeans():
    assert SlidingKMeans.load(STORED / "sliding-kmeans-1.npz").update([0.5]).inertia[0] == pytest.approx(0.625)


def test_candle_model():
    resumed = CandleModel.load(STORED / "candle-model-1.npz").update(simulated(60).iloc[30:])
    pd.testing.assert_frame_equal(resumed, label_bars(simulated(60), 3, 20).iloc[30:])
