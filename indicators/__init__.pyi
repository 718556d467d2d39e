from .model import CandleModel as CandleModel
from .model import Forecast as Forecast
from .model import label_bars as label_bars
from .rolling import FollowOn as FollowOn
from .rolling import RollingKMeans as RollingKMeans
from .settings import CandleSettings as CandleSettings
