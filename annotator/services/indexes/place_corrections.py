"""Corrections to place resolution: the affected area, and rules that add, merge or dismiss a name."""

import re
from typing import Any

from django.contrib.auth.models import User

from annotator.formats.cells import format_value, sanitize_text
from annotator.formats.places import MAX_NAME_LENGTH
from annotator.models.places import PlaceNameRule, PlaceScanState
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.indexes import place_mentions, place_profiles
from detector.places import inference
from detector.places.tokens import normalize_name

MAX_REGIONS = 30
MAX_RULES = 2000


def set_area(project: Project, user: User | None, text: str) -> None:
    """Set the affected area to the comma-separated places in `text`. Empty `text` restores inference."""
    names = [name.strip() for name in re.split(r"[,;\n]", sanitize_text(text)) if name.strip()]
    if len(names) > MAX_REGIONS:
        raise ServiceError(f"An area can have at most {MAX_REGIONS} places.", "area")
    current_area = place_profiles.get_profile(place_profiles.get_scan_state(project)).get_regions()
    names_by_code = {}
    for name in names:
        if not (region := inference.find_area_region(name, current_area)):
            raise ServiceError(
                f"The gazetteer has no country, province or town {format_value(name)}.", "area"
            )
        names_by_code[region.code] = region.name
    summary = f"set the affected area to {', '.join(names_by_code.values()) or 'what the tweets indicate'}"
    with project_transaction(project):
        place_mentions.request_rescan(project, user, summary)
        PlaceScanState.objects.filter(project=project).update(chosen_area=list(names_by_code))


def get_suggestions(project: Project, state: PlaceScanState) -> list[dict[str, Any]]:
    """Return the profile's suggestions that have no rule yet, each with `is_counted`."""
    profile, ignored_keys = place_profiles.get_profile(state), place_profiles.get_ignored_keys(project)
    return [
        suggestion | {"is_counted": suggestion["name"] in profile.learned_names}
        for suggestion in profile.suggestions
        if normalize_name(suggestion["name"]) not in ignored_keys
    ]


def get_rules(project: Project) -> list[PlaceNameRule]:
    return list(PlaceNameRule.objects.filter(project=project).order_by("key"))


def save_rule(project: Project, user: User | None, name: str, action: str) -> None:
    """Add `name` as a place, merge it into its suggested place, or dismiss it, as `action` says."""
    name = " ".join(sanitize_text(name).split())
    if len(name) > MAX_NAME_LENGTH or not (key := normalize_name(name)):
        raise ServiceError(
            f"A place's name needs a letter, and at most {MAX_NAME_LENGTH} characters.", "name"
        )
    if action not in PlaceNameRule.Action:
        raise ServiceError(f"The action must be one of {', '.join(PlaceNameRule.Action)}.", "action")
    profile = place_profiles.get_profile(place_profiles.get_scan_state(project))
    suggestion = next((item for item in profile.suggestions if normalize_name(item["name"]) == key), {})
    default_country = next((region.country for region in profile.get_regions()), "") if profile.area else ""
    fields = {"name": name, "action": action, "country": suggestion.get("country", default_country)}
    is_merge = action == PlaceNameRule.Action.MERGE
    if is_merge and not suggestion.get("target_name"):
        raise ServiceError(f"No place is suggested for {format_value(name)}.", "name")
    fields |= {field: suggestion[field] if is_merge else "" for field in ("target_name", "target_id")}
    with project_transaction(project):
        rules = PlaceNameRule.objects.filter(project=project)
        if rules.exclude(key=key).count() >= MAX_RULES:
            raise ServiceError(
                f"A project can have at most {MAX_RULES:,} corrections. Upload a list.", "name"
            )
        rules.update_or_create(project=project, key=key, defaults=fields)
        place_mentions.request_rescan(project, user, f"chose to {action} the place name {format_value(name)}")


def delete_rule(project: Project, user: User | None, name: str) -> None:
    with project_transaction(project):
        if PlaceNameRule.objects.filter(project=project, key=normalize_name(name)).delete()[0]:
            place_mentions.request_rescan(project, user, f"undid the correction of {format_value(name)}")
