"""scikit-learn's `set_output`. Its own wrapper cannot find the sample IDs in a list of views."""

from importlib import import_module
from typing import Any, Literal, Self

import numpy as np
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from imvc.core.parameters import check_value
from imvc.model.fitting import Fit
from imvc.model.state import SampleResults
from imvc.numerics.linalg import dense
from imvc.numerics.types import Array

Container = Literal["default", "pandas", "polars"] | None


class FrameOutput:
    """Lets a model return its embedding as a DataFrame."""

    fit_: Fit

    def set_output(self, *, transform: Container = None) -> Self:
        """Choose what `transform` and `fit_transform` return. A pandas index has the sample IDs."""
        check_value("transform", Container, transform)
        if transform is not None:
            # `sklearn.base.clone` carries over the attribute of this name.
            self._sklearn_output_config = {"transform": transform}
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the embedding's columns: ``dim1``, ``dim2`` and so on."""
        check_is_fitted(self, "fit_")
        return np.array([f"dim{n + 1}" for n in range(self.fit_.draft.n_dimensions)], dtype=object)

    def _as_output(self, results: SampleResults) -> Any:
        chosen = getattr(self, "_sklearn_output_config", {})
        container = chosen.get("transform", get_config()["transform_output"])
        if container == "default":
            return results.embedding
        library, values = import_module(container), dense(results.embedding)
        names = list(self.get_feature_names_out())
        if container == "polars":
            return library.DataFrame(values, schema=names, orient="row")
        return library.DataFrame(values, library.Index(results.sample_ids.tolist()), names)
