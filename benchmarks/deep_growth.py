"""How the time of a fit grows with the samples, on three synthetic views.

python benchmarks/deep_growth.py [METHOD]
"""

import sys
import time

import imvc

SIZES = [8_000, 16_000, 32_000]


def main(method: str = "cpspan") -> None:
    """Print a Markdown row for each size."""
    print("| samples | CPU seconds | per 10,000 samples | accuracy |\n| --- | --- | --- | --- |")
    for size in SIZES:
        views, mask, truth = imvc.make_blobs([size // 10] * 10)
        model, start = imvc.make(method, 10, random_state=0), time.process_time()
        labels = model.fit_predict(views, mask=mask)
        seconds, accuracy = time.process_time() - start, imvc.score(truth, labels)["accuracy"]
        print(f"| {size:,} | {seconds:.1f} | {seconds / size * 1e4:.1f} | {100 * accuracy:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
