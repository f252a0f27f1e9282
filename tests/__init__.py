import pytest

pytest.register_assert_rewrite("harness.parity.scenarios", "tests.support")
