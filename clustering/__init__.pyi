from .settings import SlidingSettings as SlidingSettings
from .sliding import SlidingKMeans as SlidingKMeans
