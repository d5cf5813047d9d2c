"""Write a new ``.h5ad`` or ``.h5mu`` file: the input, with a model's results added."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from imvc.core.errors import DataError, ParameterError, missing_extra
from imvc.io.results.folder import ResultFile

if TYPE_CHECKING:
    from imvc.core.data import View, Views
    from imvc.model.pipeline import Pipeline

_LIBRARIES = {".h5ad": "anndata", ".h5mu": "mudata"}


class AnnotatedFile(ResultFile):
    """The file for the round trip. Build it before the work, so that it refuses early.

    Input that is AnnData or MuData is carried over whole. Any other gives the views as read.
    """

    def __init__(self, path: Path, *, force: bool, inputs: Iterable[Path]) -> None:
        if (library := _LIBRARIES.get(path.suffix.lower())) is None:
            raise ParameterError(f"`anndata=...` names an .h5ad or an .h5mu file; got {path}.")
        super().__init__(path, force=force, inputs=inputs)
        try:
            import_module(library)
        except ImportError as error:
            raise missing_extra(f"Writing {path}", "hdf5") from error
        self.is_multimodal = library == "mudata"

    def check(self, shapes: Mapping[Path, Any], views: Views) -> None:
        """Note the files behind the views, and refuse views that this file cannot hold."""
        # A mask or a manifest holds no view.
        self.sources = [path for path, held in shapes.items() if held]
        self.inputs += shapes
        self._check()
        is_copy = [each.suffix.lower() for each in self.sources] == [".h5ad"]
        if not (self.is_multimodal or is_copy or views.is_complete):
            raise DataError(
                f"Some samples lack a view, which {self.path.name} cannot show. Name an .h5mu file."
            )

    def write(self, model: Pipeline, views: Views) -> None:
        """Write the input with the results of a model that describes `views`."""
        from imvc.inputs.cells import text_array
        from imvc.io.results.annotated import add_results

        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            data = self._read_input()
            # IDs that were trimmed or respelled are no longer the input's.
            if data is None or not set(data.obs_names).issuperset(text_array(views.sample_ids)):
                data = self._of_views(views)
            add_results(data, model)
            with self.writing() as temporary:
                data.write(temporary)

    def _read_input(self) -> Any:
        import anndata

        suffixes = [each.suffix.lower() for each in self.sources]
        if not self.is_multimodal:
            return anndata.read_h5ad(self.sources[0]) if suffixes == [".h5ad"] else None
        import mudata

        if suffixes == [".h5mu"]:
            return mudata.read_h5mu(self.sources[0])
        named = {each.stem: each for each in self.sources}
        if set(suffixes) != {".h5ad"} or len(named) < len(suffixes):
            return None
        return mudata.MuData({name: anndata.read_h5ad(path) for name, path in named.items()})

    def _of_views(self, views: Views) -> Any:
        if not self.is_multimodal:
            data = _as_anndata(views.views, views)
        else:
            import mudata

            present = (view for view in views if view.n_observed)
            # A slash would start a group of the file.
            data = mudata.MuData(
                {v.name.replace("/", "_"): _as_anndata([v], views) for v in present}
            )
        if views.batch is not None:
            import pandas as pd

            data.obs["batch"] = pd.Series(views.batch, views.sample_ids.astype(str), "category")
        return data


def _as_anndata(parts: Sequence[View], views: Views) -> Any:
    """Put views that have the same samples side by side, as Cell Ranger does."""
    import anndata
    import numpy as np
    import pandas as pd
    from scipy import sparse

    from imvc.numerics.linalg import side_by_side

    names = [
        [f"{v.name}_{c}" for c in range(v.n_features)]
        if v.feature_names is None
        else v.feature_names
        for v in parts
    ]
    kinds = np.repeat([view.name for view in parts], [view.n_features for view in parts])
    values = side_by_side([view.values for view in parts])
    return anndata.AnnData(
        sparse.csr_matrix(values) if sparse.issparse(values) else values,
        pd.DataFrame(index=views.sample_ids[parts[0].rows].astype(str)),
        pd.DataFrame({"feature_types": kinds}, np.concatenate(names).astype(str)),
    )
