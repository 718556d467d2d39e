from .cerebro import plot_cerebro as plot_cerebro
from .write import figures as figures
from .write import write_report as write_report
