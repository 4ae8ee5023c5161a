"""The form for overriding the inferred layout of an uploaded file."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict

from annotator.formats.layout import NO_COLUMN, Layout, ReadOptions

AUTO_CHOICE = ("", "Guess")
ROLE_LABELS = {
    "text": "Text",
    "id": "Id",
    "labels": "Labels",
    "time": "Time",
    "author": "Author",
    "split": "Split",
}
SEPARATOR_CHOICES = {";": "Semicolon", ",": "Comma", "|": "Bar", "#": "Hash sign", "/": "Slash"}
DELIMITER_CHOICES = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar"}
DATE_ORDER_CHOICES = {"dmy": "Day first", "mdy": "Month first"}
FORMAT_CHOICES = {"table": "Table", "json": "JSON or JSON Lines", "lines": "One tweet a line"}


def _build_choice_field(label: str, choices: dict[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=[AUTO_CHOICE, *choices.items()])


def _build_column_field(role: str) -> forms.CharField:
    """Return a select field for the column with `role`.

    The field does not validate its value: the columns are known only after the file is read with these
    options, so the reader validates them.
    """
    return forms.CharField(label=ROLE_LABELS[role], required=False, strip=False, widget=forms.Select)


class _ColumnsField(forms.MultipleChoiceField):
    def valid_value(self, value: str) -> bool:
        return "\0" not in value


class ImportOptionsForm(forms.Form):
    """The fields of `ReadOptions`. An empty field means that the reader infers the value."""

    text_column = _build_column_field("text")
    id_column = _build_column_field("id")
    labels_column = _build_column_field("labels")
    time_column = _build_column_field("time")
    author_column = _build_column_field("author")
    split_column = _build_column_field("split")
    class_columns = _ColumnsField(
        label="Or a column of 1 and 0 for each class", required=False, widget=forms.CheckboxSelectMultiple
    )
    label_separator = _build_choice_field("Between labels", SEPARATOR_CHOICES)
    minus_one_is_class = forms.BooleanField(label="The label -1 is a class, not “unlabelled”", required=False)
    date_order = _build_choice_field("Order of day and month", DATE_ORDER_CHOICES)
    time_zone = forms.CharField(label="Time zone, where a time has none", required=False, max_length=64)
    format = _build_choice_field("Kind of file", FORMAT_CHOICES)
    delimiter = _build_choice_field("Between cells", DELIMITER_CHOICES)
    encoding = forms.CharField(required=False, max_length=40, help_text="Such as utf-8 or cp1252.")
    sheet = forms.CharField(required=False, max_length=100, help_text="The name of the only one to read.")
    no_header = forms.BooleanField(label="The first row is a tweet, not a header", required=False)

    COLUMN_FIELDS = tuple(f"{role}_column" for role in ROLE_LABELS)

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query, label_suffix="")

    def get_options(self) -> ReadOptions:
        """Return the valid values as `ReadOptions`. Invalid values are omitted and become form errors."""
        self.is_valid()
        return ReadOptions(**self.cleaned_data)

    def populate_choices(self, layouts: Sequence[Layout], time_zone: str) -> None:
        """Fill the choices from `layouts`, label the inferred values, and remove inapplicable fields."""
        layout = layouts[-1] if layouts else Layout("", "", [])
        columns = list(dict.fromkeys(column for file_layout in layouts for column in file_layout.columns))
        for role in ROLE_LABELS:
            choices = [
                self._build_auto_choice(f"{role}_column", layout.roles.get(role, "none")),
                *((column_name, column_name) for column_name in columns),
            ]
            self._set_choices(f"{role}_column", choices + ([] if role == "text" else [(NO_COLUMN, "None")]))
        class_candidates = [*layout.class_columns, *layout.metadata_columns]
        self._set_choices(
            "class_columns", [(column, column) for column in columns if column in class_candidates]
        )
        for name, choices_by_value, value in (
            ("label_separator", SEPARATOR_CHOICES, layout.label_separator),
            ("delimiter", DELIMITER_CHOICES, layout.delimiter),
            ("date_order", DATE_ORDER_CHOICES, layout.date_order),
        ):
            auto_choice = self._build_auto_choice(name, choices_by_value.get(value, "").lower())
            self._set_choices(name, [auto_choice, *choices_by_value.items()])
        self.fields["time_zone"].widget.attrs["placeholder"] = time_zone
        self.fields["encoding"].widget.attrs["placeholder"] = layout.encoding
        is_workbook = layout.format.endswith("workbook")
        unused_fields = ["format", "delimiter", "encoding"] if is_workbook else ["sheet"] if layouts else []
        for name in unused_fields + ([] if class_candidates else ["class_columns"]):
            del self.fields[name]

    def _build_auto_choice(self, name: str, inferred_value: str) -> tuple[str, str]:
        if inferred_value and not self.cleaned_data.get(name):
            return "", f"Guess: {inferred_value}"
        return AUTO_CHOICE

    def _set_choices(self, name: str, choices: list[tuple[str, str]]) -> None:
        widget: Any = self.fields[name].widget
        widget.choices = choices

    def get_fieldsets(self, required_field: str) -> dict[str, Any]:
        """Split the fields into `required_field`, the column fields and the advanced fields.

        The keys are template variables. Each value has the form attributes that `parts/form.html` reads.
        """
        fieldsets: dict[str, Any] = {
            name: {"visible_fields": [], "hidden_fields": [], "non_field_errors": []}
            for name in ("required_fieldset", "column_fieldset", "advanced_fieldset")
        }
        for field in self:
            if field.name == required_field:
                fieldset_name = "required_fieldset"
            elif field.name in self.COLUMN_FIELDS:
                fieldset_name = "column_fieldset"
            else:
                fieldset_name = "advanced_fieldset"
            fieldsets[fieldset_name]["visible_fields"].append(field)
        return fieldsets
