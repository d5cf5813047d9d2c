import numpy as np
import pytest
from scipy import sparse

from imvc.inputs.rows import kept_rows


@pytest.mark.parametrize(
    ("kept", "is_shared"),
    [([1, 3], True), ([0, 1, 3], True), ([1, 2], False), ([3, 1], False), ([], False)],
)
def test_sparse_entries_are_shared_only_if_no_dropped_row_has_any(kept, is_shared):
    values = sparse.csr_array(np.array([[0, 0], [1, 2], [0, 0], [3, 0], [0, 0]], dtype=float))
    found = kept_rows(values, np.array(kept, dtype=np.intp))
    assert np.array_equal(found.toarray(), values.toarray()[kept])
    assert np.shares_memory(found.data, values.data) == is_shared
