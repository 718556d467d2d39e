from .feed import BarFeed as BarFeed
from .load import load_prices as load_prices
from .prices import Prices as Prices
from .simulate import simulate_prices as simulate_prices
from .timing import periods_per_year as periods_per_year
