from .choice import choose_k as choose_k
from .dtw import dtw_distances as dtw_distances
from .outliers import rolling_outliers as rolling_outliers
from .series import SeriesKMeans as SeriesKMeans
from .settings import SlidingSettings as SlidingSettings
from .sliding import SlidingKMeans as SlidingKMeans
