"""Preset humanitarian classes for a new project."""

from collections.abc import Container

from django.contrib.auth.models import User

from annotator.models.classes import TweetClass
from annotator.models.projects import Project
from annotator.services.classes import editing
from annotator.services.db.transactions import project_transaction
from annotator.services.projects import class_set

# The model also trains on descriptions, so each uses the vocabulary of its class's tweets.
PRESET_CLASSES = {
    "Rescue": "People are trapped, stranded or in immediate danger and ask for help, or search and rescue "
    "teams, boats and helicopters are reaching them.",
    "Casualties": "People have been killed or injured: death tolls, bodies recovered, numbers of wounded.",
    "Missing people": "Someone is missing or cannot be reached, relatives are looking for them, or they have "
    "been found safe.",
    "Medical": "Doctors, nurses, medicines, blood, ambulances or hospital beds are needed or available, or "
    "disease is spreading.",
    "Water and sanitation": "Drinking water is short, dirty or being handed out; toilets, sewage, soap and "
    "hygiene kits.",
    "Food": "People are hungry, or meals, rations, baby formula and cooking fuel are needed or handed out.",
    "Shelter": "People have lost or left their homes, or need tents, tarpaulins, blankets and a place to "
    "sleep; camps and evacuation centres.",
    "Damage": "Houses, schools, roads or bridges are destroyed, flooded or blocked; electricity, phone lines "
    "or transport are down or restored.",
    "Warnings and advice": "Alerts, forecasts, orders to evacuate, helplines and advice on staying safe.",
    "Donations and volunteers": "Appeals for money, goods or volunteers, offers of them, and fundraising for "
    "the relief effort.",
    "Safety and protection": "Violence, looting, abuse or exploitation; children on their own, and older or "
    "disabled people at risk.",
    "Sympathy": "Thoughts, prayers, condolences and thanks, with no request and nothing to act on.",
}


def get_missing_presets(project: Project) -> dict[str, str]:
    """Return the descriptions, by name, of the preset classes that the project lacks."""
    project_classes = class_set.ClassSet(project)
    return {
        name: description
        for name, description in PRESET_CLASSES.items()
        if not project_classes.find_by_name(name)
    }


def add_preset_classes(
    project: Project, user: User | None, names: Container[str] = PRESET_CLASSES
) -> list[TweetClass]:
    """Create the missing presets that are in `names` as one undoable action, and return them."""
    with project_transaction(project):
        selected_presets = [
            (name, description) for name, description in get_missing_presets(project).items() if name in names
        ]
        new_classes = [
            class_set.create_class(project, *preset, TweetClass.Origin.PRESET) for preset in selected_presets
        ]
        if new_classes:
            summary = f"added {len(new_classes)} of the ready humanitarian classes"
            editing.log_class_change(project, user, summary, "add", new_classes)
        return new_classes
