"""The largest inputs that kbars accepts. Anything larger is refused before work starts."""

MAX_CLUSTERS = 200
MAX_WINDOW = 100_000
MAX_FEATURES = 100
MAX_SEED = 2**32 - 1  # scikit-learn's limit
