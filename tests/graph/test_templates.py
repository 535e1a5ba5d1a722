import pytest

from hookflash import AuthorError
from hookflash.graph.templates import get_template_variables, is_static_template, render_template


def test_unset_values_render_empty():
    assert render_template("[{{a}}{{b.c.d}}{{e}}{{f.g}}]", {"e": None, "f": {"g": None}}) == "[]"


def test_substituted_value_is_not_rendered_again():
    assert render_template("You said {{ words }}", {"words": "{{ 7 * 7 }}"}) == "You said {{ 7 * 7 }}"


def test_key_takes_precedence_over_method_of_same_name():
    assert render_template("{{ order.items }}", {"order": {"items": 3}}) == "3"


def test_templates_cannot_change_state():
    tags = ["a"]
    with pytest.raises(AuthorError):
        render_template("{{ tags.clear() }}", {"tags": tags})
    assert tags == ["a"]


def test_template_variables_and_static_templates():
    assert get_template_variables("{% for x in xs %}{{ x }}{{ y.z }}{% endfor %}") == {"xs", "y"}
    assert is_static_template("Hello {there}") and not is_static_template("{% if a %}b{% endif %}")
    with pytest.raises(AuthorError, match="cannot read the template"):
        get_template_variables("{{ open")


@pytest.mark.parametrize(
    "template",
    [
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'a' * 10 ** 10 }}",
        "{{ 10 ** 10 * [1] }}",
        "{{ 'a' | center(10000000000) }}",
        "{{ 'a'.zfill(10000000000) }}",
        "{% set s = 'a' * 999 %}" + "{% for a in s %}" * 3 + "{% endfor %}" * 3,
        "{% for a in 'a' * 999 %}{{ 'b' * 999999 }}{% endfor %}",
        "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
        "{% for a in 'ab' recursive %}{% if loop.depth < 60 %}{{ loop('ab') }}{% endif %}{% endfor %}",
        "{% set s = 'ab' %}" + "{% set s = s ~ s %}" * 60,
    ],
)
def test_constant_template_over_a_limit_fails_when_it_is_checked(template):
    with pytest.raises(AuthorError, match="exceeds the limit"):
        get_template_variables(template)


def test_limits_apply_to_each_render_with_its_values():
    template = "{% for a in xs %}{% for b in xs %}{{ loop.length ** 2 }}{% endfor %}{% endfor %}"
    with pytest.raises(AuthorError, match="limit of 10,000 loop iterations"):
        render_template(template, {"xs": [0] * 100})
    assert render_template(template, {"xs": [0, 0]}) == "4444"
    assert render_template("{{ total | round(1) }} {{ 2 * total }}", {"total": 5000}) == "5000 10000"
