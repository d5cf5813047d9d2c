"""Names for array types."""

from typing import Any, TypeAlias

Array: TypeAlias = Any
"""A NumPy array."""

Matrix: TypeAlias = Any
"""A two-dimensional NumPy array or a SciPy CSR array."""
