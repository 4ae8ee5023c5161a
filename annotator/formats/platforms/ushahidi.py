"""Ushahidi's posts (API v3 and v5) and incidents (API v2). Their categories are labels."""

from collections.abc import Iterator

from annotator.formats.platforms.base import (
    Context,
    JsonObject,
    Platform,
    get_list,
    get_object,
    get_objects,
    get_string,
    mark_edited,
    select_keys,
)

_POST_KEYS = ("form", "form_id", "values", "post_content", "completed_stages")


def _is_post(post: JsonObject) -> bool:
    return "title" in post and "content" in post and not post.keys().isdisjoint(_POST_KEYS)


def _parse_post(post: JsonObject, context: Context) -> Iterator[JsonObject]:
    categories = get_list(post, "categories") or get_list(post, "tags")
    names = [category.get("tag") if isinstance(category, dict) else None for category in categories]
    record = {
        "id": post.get("id"),
        "text": post["content"] or post["title"],
        "created_at": post["post_date"] or post.get("created"),
        "author": post.get("author_realname"),
        "labels": names if all(names) else None,
        "title": post["title"],
        **select_keys(post, ("status", "source", "locale", "values")),
    }
    if not all(names):
        context.count_notice("Posts that are unlabelled because the file does not name their categories")
        record["category_ids"] = categories
    answers = {
        get_string(field, "label"): get_object(field, "value").get("value")
        for task in get_objects(post, "post_content")
        for field in get_objects(task, "fields")
        if field.get("type") not in ("title", "description", "tags") and get_object(field, "value")
    }
    if answers:
        record["values"] = answers
    yield mark_edited(record, post.get("updated"))


def _parse_incidents(response: JsonObject, context: Context) -> Iterator[JsonObject]:
    for item in get_objects(response["payload"], "incidents"):
        incident = get_object(item, "incident")
        yield {
            "id": incident.get("incidentid"),
            "text": incident.get("incidentdescription") or incident.get("incidenttitle"),
            "created_at": incident.get("incidentdate"),
            "labels": [
                get_object(entry, "category").get("title") for entry in get_objects(item, "categories")
            ],
            "title": incident.get("incidenttitle"),
            "place": incident.get("locationname"),
            "latitude": incident.get("locationlatitude"),
            "longitude": incident.get("locationlongitude"),
            "verified": incident.get("incidentverified"),
        }


USHAHIDI = Platform("Ushahidi", ("post_date",), _is_post, _parse_post)
USHAHIDI_V2 = Platform(
    "Ushahidi",
    ("payload",),
    lambda response: "incidents" in get_object(response, "payload"),
    _parse_incidents,
)
