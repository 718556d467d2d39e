from .clusters import Clusters as Clusters
from .clusters import cluster_assets as cluster_assets
from .features import asset_features as asset_features
from .sampling import sample_universe as sample_universe
from .selector import ClusterSelector as ClusterSelector
from .settings import ClusterSettings as ClusterSettings
from .settings import PortfolioSettings as PortfolioSettings
from .settings import SampleSettings as SampleSettings
