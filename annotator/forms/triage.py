"""The form for a tweet's triage state."""

from typing import Any, cast

from django import forms
from django.contrib.auth.models import User

from annotator.models.projects import Project
from annotator.models.triage import TriageStatus, Veracity
from annotator.services.tweets import triage


class TriageForm(forms.Form):
    urgent = forms.BooleanField(required=False, help_text="On the first page until someone takes it.")
    truth = forms.ChoiceField(
        label="Is it true?", choices=[("", "Unverified"), *Veracity.choices], required=False
    )
    status = forms.ChoiceField(choices=[("", "None"), *TriageStatus.choices], required=False)
    owner = forms.ModelChoiceField(User.objects.none(), empty_label="Nobody", required=False)
    note = forms.CharField(
        label="Add a note for the next shift",
        widget=forms.Textarea({"rows": 3, "dir": "auto", "maxlength": triage.MAX_NOTE_LENGTH}),
        required=False,
    )

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        owner_field = cast("forms.ModelChoiceField[User]", self.fields["owner"])
        owner_field.queryset = triage.get_assignable_users(project)
        for name, field in self.fields.items():
            field.show_hidden_initial = name != "note"

    def clean_urgent(self) -> bool:
        # CheckboxInput treats "0" as checked, but JavaScript sends urgent=0 to clear the flag.
        return bool(self.cleaned_data["urgent"]) and self.data.get("urgent") != "0"

    def get_changes(self) -> dict[str, Any]:
        """Return the values to update: the changed fields of a full form, or the fields of a partial POST.

        Unchanged fields are omitted so that a stale form does not overwrite another user's update.
        """
        is_full_form = "initial-urgent" in self.data
        names = self.changed_data if is_full_form else self.fields.keys() & self.data.keys()
        return {name: self.cleaned_data[name] for name in names}

    def get_expected_state(self) -> dict[str, str]:
        """Return the values that the page displayed, from the fields of `tweets/expected_state.html`."""
        names = (name for name in ("status", "owner", "truth") if f"expected_{name}" in self.data)
        return {name: self.data[f"expected_{name}"] for name in names}
