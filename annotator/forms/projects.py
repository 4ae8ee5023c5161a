"""The form for creating a project."""

from zoneinfo import available_timezones

from django import forms

from annotator.services.projects import lifecycle


def build_time_zone_field() -> forms.ChoiceField:
    return forms.ChoiceField(
        choices=lambda: [(zone, zone.replace("_", " ")) for zone in sorted(available_timezones())],
        initial="UTC",
        help_text="For every time shown, and for where a day begins in charts and reports.",
    )


class ProjectForm(forms.Form):
    name = forms.CharField(
        max_length=lifecycle.MAX_NAME_LENGTH,
        help_text="The event or topic, such as Valley floods.",
        widget=forms.TextInput({"autofocus": True}),
    )
    multi_label = forms.TypedChoiceField(
        label="How many classes can a tweet have?",
        choices=[
            ("several", "Several: one tweet may ask for water and for a doctor"),
            ("one", "One at most"),
        ],
        coerce=lambda choice: choice == "several",
        initial="several",
        widget=forms.RadioSelect,
    )
    time_zone = build_time_zone_field()
    ready_classes = forms.BooleanField(
        label="Start with the ready humanitarian classes",
        required=False,
        help_text="Leave this off if your files have classes of their own. You can add them later.",
    )
