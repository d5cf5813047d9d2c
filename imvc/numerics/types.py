"""Names for array types."""

from typing import Any, TypeAlias

from numpy.typing import NDArray
from scipy.sparse import csr_array

Array: TypeAlias = NDArray[Any]
"""A NumPy array."""

Sparse: TypeAlias = csr_array
"""A SciPy CSR array."""

Matrix: TypeAlias = Array | Sparse
"""A two-dimensional NumPy array or a SciPy CSR array."""
