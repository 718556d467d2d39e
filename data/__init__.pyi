from .feed import BarFeed as BarFeed
from .fundamentals import load_fundamentals as load_fundamentals
from .load import load_prices as load_prices
from .membership import load_membership as load_membership
from .prices import Prices as Prices
from .simulate import simulate_prices as simulate_prices
from .timing import periods_per_year as periods_per_year
