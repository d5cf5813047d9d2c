"""Names for array types."""

from typing import Any

from numpy.typing import NDArray
from scipy.sparse import csr_array

type Array = NDArray[Any]
"""A NumPy array."""

type Sparse = csr_array
"""A SciPy CSR array."""

type Matrix = Array | Sparse
"""A two-dimensional NumPy array or a SciPy CSR array."""
