"""The forms for a rule and for a destination of notifications."""

from typing import Any, cast

from django import forms

from annotator.models.alerts import Destination, Rule


class DestinationsField(forms.ModelMultipleChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return obj.name if obj.allowed_at else f"{obj.name} (not allowed yet)"


class RuleForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Shown in notifications and in a tweet’s history.")
    marks_urgent = forms.BooleanField(
        label="Mark them urgent",
        help_text="They stay on the first page until someone takes them.",
        required=False,
    )
    destinations = DestinationsField(
        Destination.objects.none(), label="Notify", widget=forms.CheckboxSelectMultiple, required=False
    )

    def __init__(self, data: Any, rule: Rule) -> None:
        destinations = list(rule.destinations.all()) if rule.id else []
        initial = {"name": rule.name, "marks_urgent": rule.marks_urgent, "destinations": destinations}
        super().__init__(data, initial=initial)
        field = cast("DestinationsField", self.fields["destinations"])
        field.queryset = choices = rule.project.destinations.order_by("name")
        if not choices.exists():
            field.help_text = "There is no destination yet. An administrator can add one on the page Alerts."


class DestinationForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Such as “Duty officer’s e-mail”.")
    url = forms.CharField(
        label="Apprise address",
        help_text="It holds a password or a token, so it is never shown again.",
        max_length=2000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    notify_proposals = forms.BooleanField(label="Notify of a proposed new class", required=False)
    notify_spikes = forms.BooleanField(label="Notify of a spike in the last hour", required=False)
    notify_sources = forms.BooleanField(
        label="Notify when a live source is down or silent", required=False, initial=True
    )
    unmasked = forms.BooleanField(
        label="Send contact details unmasked",
        help_text="Otherwise phone numbers, e-mail addresses and handles in tweets are masked.",
        required=False,
    )
