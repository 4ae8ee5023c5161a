"""Forms for creating and editing a class."""

from typing import Any

from django import forms

from annotator.models.classes import TweetClass
from annotator.services.projects import class_set


class ClassForm(forms.Form):
    name = forms.CharField(max_length=class_set.MAX_NAME_LENGTH, widget=forms.TextInput({"dir": "auto"}))
    description = forms.CharField(
        max_length=class_set.MAX_DESCRIPTION_LENGTH,
        required=False,
        widget=forms.Textarea({"rows": 3, "dir": "auto"}),
        help_text="Annotators read it and the model learns from it, so use the words that such tweets use.",
    )

    def clean_description(self) -> str:
        return self.cleaned_data["description"].replace("\r\n", "\n")


class ClassEditForm(ClassForm):
    """A `ClassForm` with a colour and a shortcut key, which is limited to keys that no other class uses."""

    colour = forms.CharField(
        widget=forms.TextInput({"type": "color", "list": "colours"}),
        help_text="The suggested colours suit colour-blind readers.",
    )

    def __init__(self, data: Any, tweet_class: TweetClass, classes: class_set.ClassSet) -> None:
        super().__init__(data, initial=vars(tweet_class))
        used_keys = {other_class.key for other_class in classes if other_class != tweet_class}
        key_choices = [("", "None"), *((key, key) for key in class_set.SHORTCUT_KEYS if key not in used_keys)]
        self.fields["key"] = forms.ChoiceField(label="Key at the desk", required=False, choices=key_choices)
