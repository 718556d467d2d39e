"""k-means finds as many clusters as it is asked for: three Gaussians, cut into three and into four.

Usage: python examples/three_gaussians.py [PAGE.html]
"""

import sys
from pathlib import Path

import numpy as np
from plotly.subplots import make_subplots

from kbars.clustering.choice import choose_k
from kbars.clustering.restarts import fit_kmeans
from kbars.reports.style import cluster_colour

MEANS = np.array([(7, 5), (8, 12), (1, 10)])
VARIANCES = np.array([(0.5, 1.0), (2.0, 3.5), (3.0, 5.0)])

truth = np.repeat(np.arange(3), 100)
points = np.random.default_rng(1).normal(MEANS[truth], np.sqrt(VARIANCES[truth]))

figure = make_subplots(1, 2, shared_yaxes=True, subplot_titles=["k = 3", "k = 4"])
for column, k in enumerate((3, 4), start=1):
    fit = fit_kmeans(points, k)
    print(f"k = {k}: inertia {fit.inertia:.0f}")
    for gaussian, mean in enumerate(MEANS.tolist()):
        print(f"  the 100 points around {mean}, by cluster: {np.bincount(fit.labels[truth == gaussian], minlength=k)}")
    colours = [cluster_colour(label) for label in fit.labels]
    figure.add_scatter(x=points[:, 0], y=points[:, 1], mode="markers", marker_color=colours, row=1, col=column)
    cross = {"symbol": "x", "size": 12, "color": "black"}
    figure.add_scatter(x=fit.centroids[:, 0], y=fit.centroids[:, 1], mode="markers", marker=cross, row=1, col=column)

for method in ("elbow", "silhouette"):
    print(f"The {method} chooses k = {choose_k(points, method=method).k}")

page = Path(sys.argv[1] if len(sys.argv) > 1 else "results/three_gaussians.html")
page.parent.mkdir(parents=True, exist_ok=True)
figure.update_layout(template="plotly_white", showlegend=False, height=520).write_html(page)
print(f"Figure: {page}")
