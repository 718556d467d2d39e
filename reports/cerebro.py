"""backtrader's own chart, on a machine with no display."""

from pathlib import Path
from typing import Any

from ..base.files import PathLike, staged_file


def plot_cerebro(cerebro: Any, path: PathLike, **options: Any) -> Path:
    """Save `cerebro.plot(**options)` as an image, after a run.

    backtrader insists on a window toolkit when its plotting is first imported; this chooses none.
    """
    import backtrader.plot
    from matplotlib import pyplot

    pyplot.switch_backend("Agg")
    plotter = backtrader.plot.Plot(**options)
    plotter.show = lambda: None
    figure = cerebro.plot(plotter, iplot=False)[0][0]
    figure.set_size_inches(16, 9)
    with staged_file(path) as stage:
        figure.savefig(stage, bbox_inches="tight")
    pyplot.close(figure)
    return Path(path)
