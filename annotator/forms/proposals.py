"""Forms for detections, proposal review and word lists."""

from typing import Any

from django import forms

from annotator.models.projects import Project
from annotator.services.common import id_parsing
from annotator.services.common.exceptions import ServiceError
from annotator.services.detection import runs, word_lists
from annotator.services.detection.reranking import ReviewState
from annotator.services.projects import class_set


class DetectionForm(forms.Form):
    method = forms.ChoiceField(
        choices=runs.METHOD_TITLES, help_text="Scan is Upwell's own. The others are as published."
    )
    abstraction = forms.ChoiceField()
    trigger = forms.ChoiceField(
        choices=runs.TRIGGER_TITLES,
        help_text="How a published method decides to tell you. Scan has its own test.",
    )

    def __init__(self, project: Project, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["abstraction"] = forms.ChoiceField(
            choices=word_lists.get_abstraction_titles(project),
            help_text="The kind of term to read each tweet by.",
        )


class _IdListField(forms.TypedMultipleChoiceField):
    def __init__(self) -> None:
        super().__init__(coerce=int, required=False)

    def valid_value(self, value: str) -> bool:
        return id_parsing.parse_id(value) is not None


class TweetSelectionForm(forms.Form):
    """The review state that a proposal's page submits.

    `shown` holds the displayed group ids, `ticked` the selected ones, and `judged` those that were selected
    or rejected when the page was rendered.
    """

    shown = _IdListField()
    ticked = _IdListField()
    judged = _IdListField()

    @classmethod
    def from_query_value(cls, value: str) -> TweetSelectionForm:
        """Return the form bound to the `review` query parameter, which `proposal.js` keeps up to date.

        `value` is the displayed group ids joined by ".", each with the suffix "y" (selected), "n" (rejected)
        or "u" (unreviewed).
        """
        items = [(item[:-1], item[-1:]) for item in value.split(".")]
        suffixes_by_field = {"shown": "ynu", "ticked": "y", "judged": "yn"}
        return cls(
            {
                field: [group_id for group_id, suffix in items if suffix in suffixes]
                for field, suffixes in suffixes_by_field.items()
            }
        )

    def get_selection(self, project: Project) -> ReviewState:
        """Return the submitted `ReviewState`, ignoring group ids that are not in `project`."""
        if not self.is_valid():
            raise ServiceError("That is not a list of tweets. Reload the page.")
        data = self.cleaned_data
        valid_ids = set(project.groups.filter(id__among=data["shown"]).values_list("id", flat=True))
        selected_ids = valid_ids.intersection(data["ticked"])
        displayed_ids = [group_id for group_id in dict.fromkeys(data["shown"]) if group_id in valid_ids]
        return ReviewState(displayed_ids, selected_ids, valid_ids.intersection(data["judged"]) - selected_ids)


class VerdictForm(forms.Form):
    """The arguments of `resolution.resolve_proposal`, which validates what each verdict requires."""

    verdict = forms.CharField(required=False)
    name = forms.CharField(
        required=False,
        widget=forms.TextInput(
            {"dir": "auto", "maxlength": class_set.MAX_NAME_LENGTH, "autocomplete": "off"}
        ),
    )
    description = forms.CharField(required=False, widget=forms.Textarea({"rows": 3, "dir": "auto"}))
    overwrite = forms.BooleanField(required=False)

    def __init__(self, classes: class_set.ClassSet, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        widget = forms.Select(choices=[(tweet_class.id, tweet_class.name) for tweet_class in classes])
        self.fields["class_id"] = forms.IntegerField(label="Class", required=False, widget=widget)


class WordListForm(forms.Form):
    name = forms.CharField(max_length=word_lists.MAX_NAME_LENGTH, widget=forms.TextInput({"dir": "auto"}))
    words = forms.CharField(
        label="Words and phrases",
        help_text="Separate them with commas or new lines.",
        widget=forms.Textarea({"rows": 4, "dir": "auto"}),
    )
