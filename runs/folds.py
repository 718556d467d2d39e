"""Divide a calendar into training and test spans. Folds count from the start, so new bars change no old fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..data.timing import format_date
from .settings import FEWEST_TRAINING_BARS, MAX_FOLDS, Span, WalkSettings, calendar_span

_FEWEST_TEST_BARS = 3  # in all, for a Sharpe ratio


@dataclass(frozen=True)
class Folds:
    """Each fold as four steps of a calendar. A span holds the returns from the close of one to the close of the next.

    Attributes
    ----------
    train_from, train_to, test_from, test_to : ndarray of shape (folds,)
        The choice is made at the close of `test_from`, which is the `test_to` of the fold before.
    """

    train_from: Array
    train_to: Array
    test_from: Array
    test_to: Array

    def __len__(self) -> int:
        return len(self.test_from)

    def moved(self, dates: pd.DatetimeIndex, own: pd.DatetimeIndex, first: int) -> Self:
        """The same folds on one symbol's `own` calendar, on which nothing before step `first` is scored.

        A symbol with no bar on the day of a choice takes it up at its next. After its last, that is past the end.
        """
        all_stamps, stamps = dates.to_numpy(), own.to_numpy()
        train_from, train_to = (
            np.maximum(stamps.searchsorted(all_stamps[steps], "right") - 1, first)
            for steps in (self.train_from, self.train_to)
        )
        test_from, test_to = (stamps.searchsorted(all_stamps[steps]) for steps in (self.test_from, self.test_to))
        return type(self)(train_from, train_to, test_from, np.minimum(test_to, len(own) - 1))

    def frame(self, dates: pd.DatetimeIndex) -> pd.DataFrame:
        """The first and last bar of each span, by fold from 1."""
        steps = {
            "train_start": self.train_from + 1,
            "train_end": self.train_to,
            "test_start": self.test_from + 1,
            "test_end": self.test_to,
        }
        index = pd.RangeIndex(1, len(self) + 1, name="fold")
        return pd.DataFrame({name: dates[each] for name, each in steps.items()}, index)


def plan_folds(dates: pd.DatetimeIndex, first: int, settings: WalkSettings) -> Folds:
    """Folds whose first training span starts at the close of step `first`. The last test span may be short."""
    last = len(dates) - 1
    trained = _after(dates, first, settings.train, 1) if first < last else last
    start = trained + settings.gap
    if start + _FEWEST_TEST_BARS > last:
        train = settings.train if isinstance(settings.train, str) else f"{settings.train:,} bars"
        warm_up = f"a warm-up of {first + 1:,} and" if first < last else "the warm-up and"
        raise KbarsError(
            f"Too few bars for a walk-forward. Of {len(dates):,}, {warm_up} a "
            f"training span of {train} leave none to test on. Give more history, or shorten train or the warm-up."
        )
    choices: list[int] = []
    for times in range(MAX_FOLDS + 1):
        if (step := _after(dates, start, settings.test, times)) >= last:
            break
        choices.append(step)
    else:
        raise KbarsError(f"A test span of {settings.test} makes over {MAX_FOLDS:,} folds. Make it longer.")
    test_from = np.unique(choices)
    train_to = test_from - settings.gap
    train_from = np.array([first if settings.anchored else _after(dates, to, settings.train, -1) for to in train_to])
    train_from = np.maximum(train_from, first)
    if (bars := train_to[0] - train_from[0]) < FEWEST_TRAINING_BARS:
        raise KbarsError(
            f"The training span of {settings.train} to {format_date(dates[train_to[0]])} holds {bars} bars, "
            f"and a choice needs {FEWEST_TRAINING_BARS}. Make train longer."
        )
    return Folds(train_from, train_to, test_from, np.append(test_from[1:], last))


def _after(dates: pd.DatetimeIndex, step: int, span: Span, times: int) -> int:
    """The last step that is no more than so many spans after `step`."""
    if not isinstance(span, str):
        return int(step + times * span)
    unit, length = calendar_span("A span", span)
    try:
        date = dates[step] + pd.DateOffset(**{unit: times * length})  # pyright: ignore
    except (OverflowError, ValueError):  # past the year 9999
        return times * len(dates)
    return int(dates.searchsorted(date, "right")) - 1
