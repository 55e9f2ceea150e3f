"""The README's chart."""

import matplotlib.pyplot as plt
from measure import HEADLINES


def draw(path):
    bars = sorted(HEADLINES.items(), key=lambda bar: -bar[1])
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "oploader", "font.size": 10})
    figure, axes = plt.subplots(figsize=(8, 0.9 + 0.3 * len(bars)), layout="constrained")
    labels = ["{} (against {})".format(*name.rsplit(", ", 1)) for name, _ in bars]
    drawn = axes.barh(labels, [ratio for _, ratio in bars], color=["#2a6fb0" if r < 1 else "#c4572e" for _, r in bars])
    axes.bar_label(drawn, fmt="%.2g", padding=3)
    axes.axvline(1, color="#555555", linewidth=1, linestyle="--")
    axes.set_xlabel("oploader's cost, where the peer's is 1")
    axes.margins(x=0.1, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    figure.savefig(path, facecolor="white", metadata={"Date": None} if str(path).endswith(".svg") else None)
