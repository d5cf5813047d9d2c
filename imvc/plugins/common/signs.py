"""Make views non-negative, for methods that add up non-negative parts."""

from typing import Any

import numpy as np

from imvc import Context, PerView
from imvc.numerics.linalg import side_by_side
from imvc.numerics.types import Matrix


class SplitSigns(PerView):
    """Split each column of a view that has negative values into its two signs' magnitudes.

    Unlike a shift, this keeps zeros and row lengths, and adds no offset that would dominate a
    factorisation. A non-negative view keeps its columns; in new samples, its negative values
    become 0. Put a scaling stage first.
    """

    follows_correction = True

    def learn(self, values: Matrix, context: Context) -> Any:
        # A view of zeros, such as a stream's first centred row, may yet take either sign.
        return bool(values.min() < 0 or values.max() == 0)

    def map(self, values: Matrix, learned: Any) -> Matrix:
        if not isinstance(values, np.ndarray):
            positive = values.maximum(0)
            return side_by_side([positive, positive - values]) if learned else positive
        if not learned:
            return values.clip(min=0)
        both = np.empty((len(values), 2 * values.shape[1]))
        positive, negative = np.hsplit(both, 2)
        np.subtract(np.maximum(values, 0, out=positive), values, out=negative)
        return both
