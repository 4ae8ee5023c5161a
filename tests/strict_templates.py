"""Fail tests on failed template lookups, which Django renders as an empty string or treats as false.

`string_if_invalid` misses `{% if %}`, `{% for %}` and filters' inputs. The `django.template` logger reports
every failed lookup at DEBUG level, in any thread.
"""

import logging

import pytest
from django.template import Context, VariableDoesNotExist

# Django's widget templates test for optional keys, and Django renders 500.html with an empty context.
EXEMPT_TEMPLATE_PREFIXES = ("django/", "500.html")


@pytest.fixture(autouse=True)
def failed_template_lookups():
    """One message per missing variable, attribute or key. The test fails unless the list ends up empty.

    A lookup on None is allowed, because templates use it to traverse nullable relations.
    """
    failures = []

    def record_failure(record):
        error = record.exc_info and record.exc_info[1]
        if not isinstance(error, VariableDoesNotExist):
            return record.levelno > logging.DEBUG
        (name, owner), template_name = error.params, record.args[1]
        if owner is not None and not template_name.startswith(EXEMPT_TEMPLATE_PREFIXES):
            owner_name = "the context" if isinstance(owner, Context) else type(owner).__name__
            failures.append(f"{template_name}: {owner_name} has no {name!r}")
        # Formatting the record would call repr() on the context, which evaluates its querysets.
        return False

    logger = logging.getLogger("django.template")
    previous_level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addFilter(record_failure)
    yield failures
    logger.removeFilter(record_failure)
    logger.setLevel(previous_level)
    if failures:
        pytest.fail("\n".join(["Failed template lookups:", *sorted(set(failures))]), pytrace=False)
