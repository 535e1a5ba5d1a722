from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel

from hookflash import AuthorError
from hookflash.graph.conditions import parse_condition
from hookflash.graph.paths import get_path_value


class Order(BaseModel):
    lines: list[dict[str, float]] = [{"price": 1.1}]


SCOPE = {
    "id": "4071",
    "amount": Decimal("12.50"),
    "zero": 0,
    "no": False,
    "empty": "",
    "day": date(2027, 3, 1),
    "notes": "Call me Back",
    "order": Order(),
    "tags": ["vip", 7],
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id == 4071", True),
        ('id == "04071"', False),
        ('id > "500"', True),
        ('amount == "12.5" AND amount < 13', True),
        ("order.lines[0].price == 1.1", True),
        ("order.lines[1].price IS NOT SET", True),
        ('day >= "2027-02-28"', True),
        ("zero IS SET AND no IS SET AND empty IS NOT SET", True),
        ("unset <= 500", False),
        ("unset > 500", False),
        ("unset != 1", True),
        ("unset == false", False),
        ("unset == null", True),
        ("notes > 3", False),
        ("NOT unset", True),
        ("not id is set", False),
        ("true OR false AND false", True),
        ("(true OR false) AND false", False),
        ("NOT no AND no", False),
        ("id IN [1, 4071]", True),
        ("unset NOT IN ['a']", True),
        ('tags contains "7" && !no', True),
        ('notes contains "back" AND notes startsWith "call" AND notes endsWith "ack"', True),
        ('unset contains "None"', False),
        (r'id matches "^\d{4}$"', True),
        ('unset matches ".*"', False),
    ],
)
def test_condition_evaluation(text, expected):
    assert parse_condition(text).is_satisfied(SCOPE) is expected


def test_condition_lists_referenced_paths_and_intents():
    parsed = parse_condition(
        'intent.category IN ["a", "b"] OR "c" == intent.category AND order.lines[0] == "d"'
    )
    assert parsed.paths == {"intent.category", "order.lines[0]"}
    assert parsed.intents == {"a", "b", "c"}


def test_quoted_sentence_is_guidance_and_evaluates_false():
    parsed = parse_condition('"the caller is upset"')
    assert (parsed.guidance, parsed.is_satisfied({})) == ("the caller is upset", False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = 1", "write =="),
        ("a ==", "ends too early"),
        ("len(a) > 1", "function calls"),
        ("a + 1 > 2", "arithmetic"),
        ('a AND "is upset"', "whole condition"),
        ('a matches "("', "pattern"),
        ("a matches b", "quoted pattern"),
        ("NOT " * 40 + "a", "nests"),
        ("a OR " * 500 + "a", "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_condition_error_names_cause(text, cause):
    with pytest.raises(AuthorError, match=cause):
        parse_condition(text)


def test_catastrophic_backtracking_pattern_terminates():
    assert not parse_condition('said matches "^(a+)+$"').is_satisfied({"said": "a" * 5000 + "!"})


def test_paths_cannot_access_private_attributes_or_methods():
    assert get_path_value(SCOPE, "order.__class__") is None
    assert get_path_value(SCOPE, "order.model_dump") is None
