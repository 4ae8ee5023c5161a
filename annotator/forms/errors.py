"""Conversion of service errors to form errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm

from annotator.services.common.exceptions import ServiceError


@contextmanager
def capture_form_errors(form: BaseForm) -> Iterator[None]:
    """Catch a `ServiceError` and add it to `form`, so that the page re-renders with the submitted values.

    The error is attached to the field that `error.field` names, or else to the whole form.
    """
    try:
        yield
    except ServiceError as error:
        form.add_error(error.field if error.field in form.fields else None, str(error))
