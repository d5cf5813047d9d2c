"""Every registered method meets the one contract."""

import pytest

import imvc
from imvc.testing import check_method


@pytest.mark.parametrize("name", [spec.name for spec in imvc.list_methods()])
def test_method_meets_the_contract(name):
    check_method(name)
