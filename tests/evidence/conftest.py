import pytest

import imvc


@pytest.fixture(scope="session")
def separated():
    """Three separated clusters of unequal size: (views, true labels, a fit of `concat`)."""
    arrays, mask, truth = imvc.make_blobs((60, 40, 20))
    views = imvc.as_views(arrays, mask)
    return views, truth, imvc.make("concat", 3, random_state=0).fit(views)
