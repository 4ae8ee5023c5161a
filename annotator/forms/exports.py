"""The form for exporting tweets."""

from django import forms

from annotator.formats.geo_writing import ALL_EXPORT_FORMATS
from annotator.models.labels import Source

SHARING_CHOICES = {
    "full": "Everything, for the team",
    "masked": "Phone numbers, e-mail addresses, handles and street addresses masked",
    "ids": "Ids and labels only, without the text",
}
SOURCE_CHOICES = {
    Source.HUMAN: "Labelled by a person, unprompted",
    Source.CONFIRMED: "Confirmed by a person",
    Source.CORRECTED: "Corrected by a person",
    Source.SELF_LABEL: "Self-labelled",
    Source.PREDICTION: "Predicted",
}


class ExportForm(forms.Form):
    format = forms.ChoiceField(
        choices=[(name, export_format.title) for name, export_format in ALL_EXPORT_FORMATS.items()],
        initial="csv",
        help_text="For a spreadsheet choose Excel, which keeps long ids exact.",
    )
    sharing = forms.ChoiceField(
        label="Contents",
        choices=list(SHARING_CHOICES.items()),
        initial="full",
        widget=forms.RadioSelect,
        help_text="The last two leave out authors, notes and metadata. Names in a masked text stay, "
        "and an id still leads to a public post.",
    )
    sources = forms.MultipleChoiceField(
        label="Only tweets that are",
        choices=list(SOURCE_CHOICES.items()),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none for all.",
    )
