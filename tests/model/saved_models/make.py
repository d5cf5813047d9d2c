"""Save small models in the current file format. Run it as a script.

Archives of released formats are never regenerated. Every later imvc must still open them.
"""

import io
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
from cases import as_input, draw, observe

import imvc

SMALL = {"hidden": 8, "joint_hidden": 8, "predictor_hidden": 8, "code_size": 4}
# Stages and orders that no method uses.
RECIPES = {
    "filled-refined": ["standardize", "neighbor-fill", "concatenate", "kmeans", "refine"],
    "reduced-filled": ["min-max", {"pca": {"n_components": 4}}, "gaussian-fill", "cca", "kmeans"],
    "weighted": ["tfidf", "zero-fill", {"concatenate": {"max_columns": 9, "n_kept": 5}}, "kmeans"],
    "prepared": ["prepare", "normalize", "zero-fill", "concatenate", "kmeans"],
    "scores-refined": ["adaptive-scores", "diffused-subspace", "kmeans", "refine"],
    "scores-filled": ["adaptive-scores", "gaussian-fill", "diffused-subspace", "partition-search"],
}


def models(stored):
    views, mask = as_input(stored, "small")
    for spec in imvc.list_methods():
        model = imvc.make(spec.name, 3, random_state=0)
        for key, default in model.get_params().items():
            if key in SMALL:
                model.set_params(**{key: [SMALL[key]] if np.ndim(default) else SMALL[key]})
        yield spec.name, model.fit(views, mask=mask)
    for name, stages in RECIPES.items():
        yield name, imvc.Pipeline(stages, 3, random_state=0).fit(views, mask=mask)
    many = imvc.as_views(*as_input(stored, "large"))
    for name in ("auto", "concat", "amgl"):
        model = imvc.make(name, 3, random_state=0, landmarks=90)
        yield f"{name}-landmarks", model.fit(many.between(0, 150))
    yield "auto-tree", imvc.make(random_state=0).fit(many.between(0, 150))
    model = imvc.make("auto", 3, random_state=0)
    yield "auto-batches", model.fit(many.between(0, 150), batch=np.arange(150) % 2)
    for name in ("opimc", "omvc"):
        # A stream is fitted afresh up to 500 samples, and only updated after that.
        for n_samples in (240, 600):
            model = imvc.make(name, 3, random_state=0)
            for start in range(0, n_samples, 60):
                model.partial_fit(many.between(start, start + 60))
            yield f"{name}-stream-{n_samples}", model


def main(target):
    stored = {
        f"{prefix}/{key}": values
        for seed, (prefix, n) in enumerate({"small": 60, "large": 600, "new": 24}.items(), 1)
        for key, values in draw(n, seed).items()
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, model in models(stored):
            with tempfile.TemporaryDirectory() as folder:
                model.save(path := Path(folder, f"{name}.imvc"), keep_samples=True)
                archive.write(path, path.name)
            seen = observe(model, stored).items()
            rounded = {k: v.astype(np.float32) if v.dtype.kind == "f" else v for k, v in seen}
            np.savez(expected := io.BytesIO(), **rounded)
            archive.writestr(f"{name}.npz", expected.getvalue())
        np.savez(new := io.BytesIO(), **{k: v for k, v in stored.items() if k.startswith("new/")})
        archive.writestr("new.npz", new.getvalue())
    # Compressed as one member, the arrays that the models share are stored once.
    with zipfile.ZipFile(target, "x", zipfile.ZIP_LZMA) as outer:
        outer.writestr("models.zip", packed.getvalue())


if __name__ == "__main__":
    from imvc.model.model_file import FORMAT_VERSION

    warnings.simplefilter("ignore")
    main(Path(__file__).with_name(f"format_{FORMAT_VERSION}_overlapping.zip"))
