import pytest

from hookflash.testing import virtual_time
from tests.support.polling import wait_until


@virtual_time
async def test_returns_the_first_truthy_result_of_an_async_condition():
    results = iter([0, [], "ready"])

    async def get_next_result():
        return next(results)

    assert await wait_until(get_next_result) == "ready"


@virtual_time
async def test_timeout_error_shows_the_expression_and_its_operands():
    keys, errors = "40", []
    conditions = [lambda: not keys, lambda: keys == "40#" and not errors]
    with pytest.raises(TimeoutError) as timeout:
        await wait_until(conditions[1], timeout=2)
    assert str(timeout.value).splitlines() == [
        "condition not met after 2 s",
        "expected: keys == '40#' and (not errors)",
        "actual: False",
        "  keys = '40'",
        "  errors = []",
    ]


@virtual_time
async def test_timeout_error_names_a_condition_that_is_not_a_lambda():
    with pytest.raises(TimeoutError, match=r"expected: list\(\) is truthy\nactual: \[\]"):
        await wait_until(list, timeout=1)
