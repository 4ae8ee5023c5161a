import pytest
from django.core.management import execute_from_command_line


def test_an_argument_error_is_one_line_without_the_usage(capsys):
    with pytest.raises(SystemExit, match="2"):
        execute_from_command_line(["upwell", "backup"])
    assert capsys.readouterr().err == "upwell backup: error: the following arguments are required: file\n"


def test_help_lists_the_usage_and_the_argument_groups(capsys):
    with pytest.raises(SystemExit, match="0"):
        execute_from_command_line(["upwell", "import", "--help"])
    help_text = capsys.readouterr().out
    assert help_text.startswith("usage: upwell import")
    assert "where a guess is wrong:" in help_text
