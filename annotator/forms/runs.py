"""Forms for starting a run and setting a decision threshold."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib.auth.models import User

from annotator.forms.errors import capture_form_errors
from annotator.models.projects import Project
from annotator.models.runs import Run
from annotator.services.common.exceptions import ServiceError
from annotator.services.evaluation import thresholds
from annotator.services.projects import permissions
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import runs, snapshots


class ClassMappingForm(forms.Form):
    """Maps each class of `source_project` to one of `target_classes`, for transfer learning.

    The initial mapping is `previous_mapping` if there is one; otherwise classes are matched by name.
    """

    def __init__(
        self,
        data: Any,
        target_classes: ClassSet,
        source_project: Project,
        previous_mapping: dict[str, int] | None = None,
    ) -> None:
        prefix = f"event-{source_project.id}"
        # htmx loads these fields lazily, so a POST may contain none of them.
        is_submitted = any(name.startswith(f"{prefix}-") for name in data or ())
        super().__init__(data if is_submitted else None, prefix=prefix)
        choices = [("", "Leave out"), *((tweet_class.id, tweet_class.name) for tweet_class in target_classes)]
        for source_class in ClassSet(source_project):
            name = str(source_class.id)
            same_name_class = target_classes.find_by_name(source_class.name)
            target_id = (
                previous_mapping.get(name) if previous_mapping else same_name_class and same_name_class.id
            )
            self.initial[name] = target_classes.resolve_merged_id(target_id) if target_id else None
            self.fields[name] = forms.TypedChoiceField(
                label=source_class.name, choices=choices, coerce=int, required=False
            )

    def get_mapping(self) -> dict[int, int]:
        """Return the target class id for each mapped source class id."""
        if self.is_bound and not self.is_valid():
            raise ServiceError("The classes have changed. Check the mapping again.", "earlier")
        values = self.cleaned_data if self.is_bound else self.initial
        return {int(source): target for source, target in values.items() if target}


class RunForm(forms.Form):
    """The options of a new run. They default to those of `template_run`, so none is dropped unnoticed."""

    OPTION_FIELDS = ("method", "base", "baseline", "seed", "tune_only")

    method = forms.ChoiceField(choices=runs.METHODS, initial="standard")
    base = forms.ChoiceField(label="Base classifier", choices=runs.BASE_CLASSIFIERS, required=False)
    baseline = forms.ChoiceField(label="Rule for self-labels", choices=runs.BASELINES, required=False)
    seed = forms.IntegerField(
        initial=0,
        min_value=0,
        max_value=2**32 - 1,
        required=False,
        help_text="The same seed gives the same result.",
    )
    tune_only = forms.BooleanField(
        label="Tune only",
        required=False,
        help_text="Keep validation labels out of the final model, as benchmarks do.",
    )

    def __init__(self, data: Any, project: Project, user: User, template_run: Run | None = None) -> None:
        self.project, self.classes = project, ClassSet(project)
        self.source_projects = {
            source_project.id: source_project for source_project in get_source_projects(project, user)
        }
        self._previous_mappings = {
            entry["project"]: entry["mapping"]
            for entry in (template_run.source_projects if template_run else ())
        }
        initial = {"earlier": list(self._previous_mappings), **(template_run.options if template_run else {})}
        super().__init__(data, initial=initial, label_suffix="")
        self.fields["earlier"] = forms.TypedMultipleChoiceField(
            choices=[
                (project_id, source_project.name)
                for project_id, source_project in self.source_projects.items()
            ],
            coerce=int,
            required=False,
        )

    def iter_source_projects(self) -> Iterator[tuple[Project, ClassMappingForm | None]]:
        """Yield each candidate source project with its mapping form, or with None if it is not selected."""
        selected_ids = set(map(str, self["earlier"].value() or ()))
        for project_id, source_project in self.source_projects.items():
            if str(project_id) in selected_ids:
                mapping = self._previous_mappings.get(project_id)
                yield source_project, ClassMappingForm(self.data, self.classes, source_project, mapping)
            else:
                yield source_project, None

    def start_run(self, user: User) -> Run | None:
        """Start and return the run, or return None if the form has errors."""
        if not self.is_valid():
            return None
        options = {name: self.cleaned_data[name] for name in self.OPTION_FIELDS if self.cleaned_data[name]}
        if options["method"] != "paper":
            options = {name: value for name, value in options.items() if name not in ("base", "baseline")}
        with capture_form_errors(self):
            sources = [
                snapshots.build_source_project_entry(
                    self.project, source_project, mapping_form.get_mapping(), user
                )
                for source_project, mapping_form in self.iter_source_projects()
                if mapping_form is not None
            ]
            return runs.start_run(self.project, user, source_projects=sources, **options)
        return None


def get_source_projects(project: Project, user: User) -> list[Project]:
    """Return the other projects that `user` can read and that have labelled tweets."""
    return list(
        permissions.get_accessible_projects(user)
        .exclude(id=project.id)
        .filter(labelled_count__gt=0)
        .order_by("name")
    )


class DecisionThresholdForm(forms.Form):
    """A class's decision threshold. An empty `cutoff` selects the model's default threshold."""

    cutoff = forms.FloatField(
        min_value=thresholds.MIN_DECISION_THRESHOLD,
        max_value=thresholds.MAX_DECISION_THRESHOLD,
        required=False,
    )
