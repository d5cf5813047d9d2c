"""Published accuracy on the released BBCSport folds, beside the paper presets and the defaults.

    python benchmarks/bbcsport.py

The published figures are from the supplement to Wen et al., "A Survey on Incomplete Multi-view
Clustering", IEEE Transactions on Systems, Man, and Cybernetics: Systems, 2022. They were tuned on
this set with the true labels. The presets were not tuned.
"""

import pandas as pd
from markdown_tables import show

import imvc

RATES = (0.3, 0.5)
PUBLISHED = {
    "multinmf": (42.8, 40.3),
    "mic": (46.2, 46.0),
    "omvc": (51.4, 48.8),
    "daimc": (63.5, 56.9),
    "mkkm-ik-mkc": (75.7, 67.1),
    "pic": (74.5, 69.5),
    "imsc-agl": (74.5, 69.3),
    "coreg-centroid": (70.1, 61.4),
    "amgl": (44.1, 38.5),
    "mlan": (34.7, 31.4),
}
STEM = "$IMVC_DATA/as-published/bbcsport4vbigRnSp"


def main():
    data = {"files": [f"{STEM}.mat"], "masks": {r: f"{STEM}_percentDel_{r}.mat" for r in RATES}}
    presets = [{"method": name, "preset": "paper"} for name in PUBLISHED]
    results = imvc.bench({"data": [data], "methods": [*PUBLISHED, *presets, "auto"]})
    means = 100 * results.means().set_index(["method", "rate"])["mean"]
    rows = {}
    for name, published in {**PUBLISHED, "auto": (None, None)}.items():
        rows[name] = {}
        for rate, figure in zip(RATES, published, strict=True):
            rows[name] |= {
                f"{rate:.0%} missing: published": figure,
                f"{rate:.0%}: paper preset": means.get((f"{name} (paper)", rate)),
                f"{rate:.0%}: defaults": means[name, rate],
            }
    show(pd.DataFrame(rows).T.rename_axis("method"), "Accuracy (%) over ten folds")


if __name__ == "__main__":
    main()
