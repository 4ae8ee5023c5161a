"""Forms for invitations, API tokens, the audit log and project settings."""

from django import forms

from annotator.forms.projects import build_time_zone_field
from annotator.models.projects import Role
from annotator.models.tokens import TOKEN_ROLE_CHOICES
from annotator.services.accounts import memberships
from annotator.services.common import secret_tokens
from annotator.services.projects import lifecycle


class IdempotentForm(forms.Form):
    """A form whose `nonce` differs on every page load, so that a resubmission can be recognised."""

    nonce = forms.CharField(widget=forms.HiddenInput, required=False, initial=secret_tokens.generate_secret)


class InvitationForm(IdempotentForm):
    role = forms.ChoiceField(choices=Role.choices)
    places = forms.IntegerField(
        label="People", min_value=1, max_value=memberships.MAX_INVITATION_USES, initial=1
    )
    note = forms.CharField(label="For whom (optional)", max_length=100, required=False)


class TokenForm(IdempotentForm):
    name = forms.CharField(label="What it is for", max_length=100)
    role = forms.ChoiceField(choices=TOKEN_ROLE_CHOICES, initial=Role.ANALYST)


class AuditLogFilterForm(forms.Form):
    kind = forms.CharField(required=False)
    person = forms.IntegerField(required=False, min_value=1, max_value=2**53)
    before = forms.IntegerField(required=False, min_value=1, max_value=2**53)


class PercentageField(forms.IntegerField):
    """An integer percentage in the browser, and a fraction from 0 to 1 in Python."""

    def __init__(self, label: str, help_text: str) -> None:
        super().__init__(min_value=0, max_value=100, label=f"{label}, in per cent", help_text=help_text)

    def prepare_value(self, value: object) -> object:
        return round(value * 100) if isinstance(value, float) else value

    def clean(self, value: object) -> float:
        return super().clean(value) / 100


class SettingsForm(forms.Form):
    name = forms.CharField(
        max_length=lifecycle.MAX_NAME_LENGTH, help_text="The project's address stays as it is."
    )
    time_zone = build_time_zone_field()
    random_share = PercentageField(
        "Tweets drawn at random",
        "The desk shows these with no suggestion. They keep the quality figures honest.",
    )
    second_opinion_share = PercentageField(
        "Second opinions",
        "These go to a second person, blind to the first answer, to measure agreement.",
    )

    def clean_name(self) -> str:
        return " ".join(self.cleaned_data["name"].split())


class EncoderForm(forms.Form):
    encoder = forms.CharField(
        max_length=500,
        required=False,
        label="Model",
        help_text="A Hugging Face model with ONNX weights, or a folder on the server. Empty is none.",
    )
