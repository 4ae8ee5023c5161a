"""The suite's warning filters, against each way in which a library reports a deprecated call."""

import warnings

import pytest
from django.utils.deprecation import RemovedAfterNextVersionWarning, RemovedInNextVersionWarning


@pytest.mark.parametrize("module", ["annotator.tasks", "classifier.loop", "sklearn.linear_model"])
@pytest.mark.parametrize(
    "category",
    [DeprecationWarning, FutureWarning, RemovedInNextVersionWarning, RemovedAfterNextVersionWarning],
)
def test_a_deprecation_warning_is_an_error_in_any_module(category, module):
    with pytest.raises(category):
        warnings.warn_explicit("deprecated call", category, f"{module}.py", 1, module=module)
