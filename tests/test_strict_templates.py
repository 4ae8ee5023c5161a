from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.template import Context, Template, VariableDoesNotExist

pytest_plugins = ["pytester"]

USAGES = [
    "{{ NAME }}",
    "{{ NAME|default:'none' }}",
    "{{ tweet|default:NAME }}",
    "{% if NAME %}{% endif %}",
    "{% if tweet and not NAME %}{% endif %}",
    "{% for item in NAME %}{% endfor %}",
    "{% with alias=NAME %}{% endwith %}",
    "{% firstof NAME 'none' %}",
]


def render_template(source):
    context = Context({"tweet": SimpleNamespace(text="No water", author=None)})
    # Django itself raises for a missing filter argument.
    with suppress(VariableDoesNotExist):
        Template(source, name="page.html").render(context)


@pytest.mark.parametrize("usage", USAGES)
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("post", ["page.html: the context has no 'post'"]),
        ("tweet.body", ["page.html: SimpleNamespace has no 'body'"]),
        ("tweet.text", []),
        ("tweet.author.name", []),
    ],
)
def test_only_missing_variables_and_attributes_are_recorded(failed_template_lookups, usage, name, expected):
    render_template(usage.replace("NAME", name))
    assert failed_template_lookups == expected
    failed_template_lookups.clear()


def test_a_lookup_in_a_server_thread_is_recorded(failed_template_lookups):
    with ThreadPoolExecutor() as executor:
        executor.submit(render_template, "{% if post %}{% endif %}").result()
    assert failed_template_lookups == ["page.html: the context has no 'post'"]
    failed_template_lookups.clear()


def test_a_failed_lookup_fails_a_test_that_does_not_request_the_fixture(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    pytester.makepyfile(
        """
        from django.template import Context, Template

        def test_page():
            Template("{% if post %}{% endif %}", name="page.html").render(Context())
        """
    )
    result = pytester.runpytest_subprocess("-p", "tests.strict_templates", "--ds", "tests.settings")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*page.html: the context has no 'post'*"])
