"""Threads change when work is done, and never its result."""

import threading

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

import imvc
from imvc.numerics.linalg import multiply
from imvc.numerics.threads import blas, idle_threads, own_threads, threaded_map


def blas_threads():
    return {library["num_threads"] for library in blas().info()}


@pytest.fixture
def two_threads():
    blas()
    with threadpool_limits(2):
        if blas_threads() != {2}:
            pytest.skip("BLAS cannot have two threads here")
        yield


def test_blas_gets_its_threads_back_after_fits_that_overlap(two_threads):
    entered, left = threading.Event(), threading.Event()

    def other():
        with own_threads():
            entered.set()
            left.wait(10)

    thread = threading.Thread(target=other)
    with own_threads():
        assert (blas_threads(), idle_threads()) == ({1}, 1)
        thread.start()
        entered.wait(10)
    left.set()
    thread.join()
    assert blas_threads() == {2}


def test_nested_maps_keep_their_order_and_use_both_threads(two_threads):
    meeting = threading.Barrier(2, timeout=10)

    def outer(tens):
        meeting.wait()
        return list(threaded_map(lambda ones: 10 * tens + ones, range(3)))

    with own_threads():
        assert list(threaded_map(outer, [1, 2])) == [[10, 11, 12], [20, 21, 22]]


@pytest.mark.parametrize("failing", [0, 1, 7])
def test_an_error_reaches_the_caller_and_lifts_the_limit(two_threads, failing):
    with pytest.raises(ZeroDivisionError), own_threads():
        list(threaded_map(lambda item: 1 / (item - failing), range(8)))
    assert blas_threads() == {2}


def test_multiply_is_the_plain_product(two_threads, rng):
    matrix, block = rng.normal(size=(1_100, 900)), rng.normal(size=(900, 20))
    with own_threads():
        for form in (matrix, matrix.astype(np.float32), sparse.csr_array(matrix)):
            product = multiply(form, block)
            assert product.dtype == np.float64
            np.testing.assert_allclose(product, matrix @ block, atol=1e-3)
        np.testing.assert_allclose(multiply(matrix, block[:, 0]), matrix @ block[:, 0], atol=1e-9)


@pytest.mark.parametrize("method", ["auto", "ee-imvc"])
def test_a_fit_is_the_same_on_one_thread_and_on_two(two_threads, method):
    views, mask, _ = imvc.make_blobs([400] * 3, separation=3)
    both = imvc.make(method, 3, random_state=0).fit(views, mask=mask)
    with threadpool_limits(1):
        one = imvc.make(method, 3, random_state=0).fit(views, mask=mask)
    assert np.array_equal(one.memberships_, both.memberships_)
