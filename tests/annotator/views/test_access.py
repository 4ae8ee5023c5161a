"""Access control for every URL and kind of user. A new URL fails here until it has an access rule."""

import json
from contextlib import contextmanager

import pytest
from django.apps import apps
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, reverse

from annotator.api.v1 import api
from annotator.models.projects import ActionKind
from annotator.services.accounts import api_tokens, memberships, users
from annotator.services.detection import runs, word_lists
from annotator.services.imports import importer
from annotator.services.operations import scheduler
from annotator.services.projects import audit_log, class_set, lifecycle
from tests import builders
from tests.alert_builders import add_rule
from tests.report_builders import issue_report

ADMINISTRATORS = {"administrator"}
LABELLERS = {"annotator", "administrator"}
EXPORTERS = {"analyst", "administrator"}
MEMBERS = {"annotator", "analyst", "administrator"}
# An outsider has no project. A neighbour administers another one.
LOGGED_IN = MEMBERS | {"outsider", "neighbour"}
ANYONE = LOGGED_IN | {"anonymous"}


def build_rules(names, allowed):
    return dict.fromkeys(names.split(), allowed)


PROJECT_PAGES = {
    **build_rules("overview job classes team log", MEMBERS),
    **build_rules("stream tweets tweets-count tweet mark places report", MEMBERS),
    **build_rules("stories stories-read story story-mark mutes", MEMBERS),
    **build_rules("mute-add mute-remove", EXPORTERS),
    **build_rules("runs run iteration run-compare run-history models", MEMBERS),
    **build_rules("quality quality-test quality-class confusion", MEMBERS),
    **build_rules("desk desk-next desk-examples grid grid-confirm grid-undo label-many", LABELLERS),
    **build_rules("log-undo queues queue-scripts queue-unskip", LABELLERS),
    **build_rules("issued-reports issued-report", MEMBERS),
    **build_rules("key-message-add key-message report-quote report-issue issued-report-delete", EXPORTERS),
    **build_rules("exports export-model export-classes", EXPORTERS),
    **build_rules("places-area places-names", EXPORTERS),
    **build_rules("imports import import-classes import-problems import-discard import-undo", ADMINISTRATORS),
    **build_rules(
        "run-start run-mapping run-continue model-live cutoff job-cancel job-retry", ADMINISTRATORS
    ),
    **build_rules("class-add class-ready class-edit class-merge class-archive class-restore", ADMINISTRATORS),
    **build_rules("proposals proposal proposal-tweets detect verdict-undo", ADMINISTRATORS),
    **build_rules("abstractions word-lists word-list word-list-remove word-list-undo", ADMINISTRATORS),
    **build_rules("invite invitation-revoke member-role member-remove member-reset", ADMINISTRATORS),
    **build_rules("settings settings-encoder tokens token-revoke places-list", ADMINISTRATORS),
    **build_rules("sources source source-pause source-remove", ADMINISTRATORS),
    **build_rules("alerts rule rule-new", EXPORTERS),
    **build_rules("destination destination-new", ADMINISTRATORS),
    **build_rules("author-changes author-change-dismiss", MEMBERS),
    **build_rules("tweet-delete project-delete", ADMINISTRATORS),
}
SITE_PAGES = {
    **build_rules("login logout health api-docs api-schema", ANYONE),
    # Authorised by the secret token in the URL.
    **build_rules("setup join reset", ANYONE),
    **build_rules("projects password", LOGGED_IN),
    "project-new": {"administrator", "neighbour"},
    # Site administrators only.
    "system": set(),
    # Tokens only: see `API`.
    "api": set(),
    # Its secret only: see tests/annotator/api/test_webhooks.py.
    "webhook": set(),
}
API_ACCESS_RULES = {
    "GET project": MEMBERS,
    "GET tweets": MEMBERS,
    "GET tweets/{id}": MEMBERS,
    "GET triage/{id}": MEMBERS,
    "POST triage/{id}": MEMBERS,
    "GET predictions": MEMBERS,
    "POST classify": MEMBERS,
    "GET runs": MEMBERS,
    "GET runs/{id}": MEMBERS,
    "POST labels": LABELLERS,
    "POST tweets": ADMINISTRATORS,
    "POST runs": ADMINISTRATORS,
    "POST runs/{id}/cancel": ADMINISTRATORS,
    "POST detections": ADMINISTRATORS,
    "GET detections/{id}": ADMINISTRATORS,
    "GET proposals": ADMINISTRATORS,
    "GET proposals/{id}": ADMINISTRATORS,
    "POST proposals/{id}/verdict": ADMINISTRATORS,
}


def get_url_patterns():
    """Return the project URL patterns and the site URL patterns, each keyed by name."""
    root_patterns = get_resolver().url_patterns
    included_patterns = [url for entry in root_patterns for url in getattr(entry, "url_patterns", ())]
    return {url.name: url for url in included_patterns}, {
        url.name: url for url in root_patterns if hasattr(url, "name")
    }


def test_every_url_has_an_access_rule():
    project_urls, site_urls = get_url_patterns()
    paths = api.get_openapi_schema(path_prefix="/")["paths"]

    assert project_urls.keys() == PROJECT_PAGES.keys()
    assert site_urls.keys() == SITE_PAGES.keys()
    assert {
        f"{method.upper()} {path[1:]}" for path in paths for method in paths[path]
    } == API_ACCESS_RULES.keys()


@pytest.fixture
def ids(populated_project, get_user):
    """The id of one object of each type in the project, keyed by URL parameter name."""
    project, user = populated_project, get_user("administrator")
    run = builders.train_project(project, method="paper")
    detection = runs.start_detection(project, user)
    scheduler.run_job_to_completion(detection.job)
    memberships.create_invitation(project, user, "analyst")
    api_tokens.create_token(project, user, "feed", "analyst")
    water, shelter, _ = project.classes.values_list("id", flat=True)
    group = project.groups.filter(labelled=False).first()
    return {
        "class_id": water,
        "labelled_id": water,
        "predicted_id": shelter,
        "group_id": group.id,
        "action_id": audit_log.log_action(
            project, get_user("annotator"), ActionKind.LABEL, "labelled a tweet", together=water
        ).id,
        "number": run.number,
        "index": 0,
        "job_id": run.job_id,
        "model_id": project.live_model_id,
        "import_id": importer.create_importer(project, user, "tweets.csv").import_record.id,
        "proposal_id": project.proposals.first().id,
        "list_id": word_lists.save_word_list(project, user, "Boats", "canoe, raft").id,
        "member_id": project.members.get(user=get_user("colleague", "annotator")).id,
        "invitation_id": project.invitations.get().id,
        "source_id": project.live_sources.create(kind="webhook", name="SMS").id,
        "rule_id": add_rule(project, user, marks_urgent=True, q="boat").id,
        "destination_id": project.destinations.create(name="Duty", created_by=user).id,
        "change_id": project.author_changes.create(kind="deleted", source_id="1").id,
        "message_id": project.key_messages.create(text="Boats are needed.").id,
        "report_id": issue_report(project, user).id,
        "token_id": project.tokens.get().id,
        # The value of `{id}` under each API path prefix.
        "tweets": group.tweets.get().source_id,
        "triage": group.tweets.get().source_id,
        "runs": run.number,
        "detections": detection.id,
        "proposals": project.proposals.first().id,
    }


@contextmanager
def rolled_back_transaction():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def build_project_url(url, slug, ids):
    return reverse(url.name, kwargs={"slug": slug} | {name: ids[name] for name in url.pattern.converters})


def get_access_result(client, method, path):
    """Send the request in a rolled-back transaction and classify the response."""
    with rolled_back_transaction():
        response = client.generic(method, path, "{}" if "/api/" in path else "")
    if response.status_code == 302 and response.url.startswith("/login/?next="):
        return "unauthenticated"
    if response.status_code == 404:
        # A 404 from the view itself, such as for an id of the wrong type, means that access was granted.
        return "allowed" if hasattr(response.wsgi_request, "permissions") else "not found"
    return {401: "unauthenticated", 403: "forbidden", 405: "method not allowed", 500: "server error"}.get(
        response.status_code, "allowed"
    )


def create_api_client(project, owner, role):
    return Client(
        headers={"Authorization": f"Bearer {api_tokens.create_token(project, owner, 'test', role)}"}
    )


def build_api_request(call, ids):
    method, path = call.split()
    return method, "/api/v1/" + path.format(id=ids.get(path.split("/")[0]))


def test_every_url_allows_only_the_users_in_its_access_rule(project, ids, get_user, login_as):
    lifecycle.create_project("Quake", get_user("neighbour"))
    clients = {name: login_as(name) for name in LOGGED_IN} | {"anonymous": Client()}
    secrets = {
        "setup": users.get_setup_token(),
        "join": memberships.create_invitation(project, get_user("administrator"), "analyst"),
        "reset": users.create_reset_token(get_user("colleague"), None),
    }
    project_urls, site_urls = get_url_patterns()
    violations = []

    def check_access(name, client, method, path, allowed, non_members=()):
        expected_denial = (
            "unauthenticated" if name == "anonymous" else "not found" if name in non_members else "forbidden"
        )
        if (result := get_access_result(client, method, path)) != (
            "allowed" if name in allowed else expected_denial
        ):
            violations.append((method, path, name, result))

    for url in project_urls.values():
        for method in url.callback.methods:
            for name, client in clients.items():
                path = build_project_url(url, "flood", ids)
                check_access(name, client, method, path, PROJECT_PAGES[url.name], LOGGED_IN - MEMBERS)
    for page in site_urls.keys() - {"api", "logout", "webhook"}:
        for name, client in clients.items():
            path = reverse(page, args=[secrets[page]] if page in secrets else [])
            check_access(name, client, "GET", path, SITE_PAGES[page])
    api_clients = {role: create_api_client(project, get_user("administrator"), role) for role in MEMBERS}
    for call, allowed in API_ACCESS_RULES.items():
        for role, client in api_clients.items():
            check_access(role, client, *build_api_request(call, ids), allowed)
        for client in (clients["anonymous"], clients["administrator"]):
            check_access("anonymous", client, *build_api_request(call, ids), allowed)

    assert violations == []


def dump_rows():
    """Return all rows, except of models that any request may update in the user's own project."""
    models = set(apps.get_app_config("annotator").get_models())
    excluded_models = {apps.get_model("annotator", name) for name in ("Action", "Project", "Token")}
    return {model: list(model.objects.order_by("pk").values()) for model in models - excluded_models}


def test_ids_of_another_project_are_inaccessible_through_the_users_own_project(
    project, ids, get_user, login_as
):
    own_project = lifecycle.create_project("Quake", user := get_user("neighbour"))
    for name in ("tremor", "rubble"):
        own_class = class_set.create_class(own_project, name)
        builders.label_groups(
            own_project, builders.add_tweets(own_project, [f"{name} in ward {n}" for n in range(10)]), name
        )
    builders.train_project(own_project, method="paper")
    client, api_client = login_as("neighbour"), create_api_client(own_project, user, "administrator")
    other_tweet_id, other_class_id = ids["group_id"], ids["class_id"]
    own_tweet_id = own_project.groups.first().id
    rows_before, actions_before = dump_rows(), list(project.actions.order_by("id").values())

    # Run numbers and iteration indices are scoped to a project, so they cannot refer to another one.
    path_responses = [
        client.generic(method, build_project_url(url, "quake", ids))
        for url in get_url_patterns()[0].values()
        if url.pattern.converters.keys() - {"number", "index"}
        for method in url.callback.methods
    ]
    for method, path in (
        build_api_request(call, ids) for call in API_ACCESS_RULES if "{id}" in call and "runs" not in call
    ):
        payload = {"urgent": True} if "/triage/" in path else {"verdict": "accept"}
        path_responses.append(api_client.generic(method, path, json.dumps(payload)))

    queries = (
        f"class={other_class_id} tweet={other_tweet_id} like={other_tweet_id} "
        f"label={other_class_id} earlier={project.id}"
    )
    pages = "stream tweets tweets-count places report exports grid label-many desk run-mapping"
    parameter_responses = [
        client.get(f"{reverse(page, args=['quake'])}?{query}")
        for page in pages.split()
        for query in queries.split()
    ]
    commands = [
        {"kind": kind, "tweet": other_tweet_id} for kind in ("label", "skip", "flag", "urgent", "undo")
    ]
    commands.append({"kind": "label", "tweet": own_tweet_id, "yes": [other_class_id]})
    for command in commands:
        body = {"move": command | {"shown": [own_class.id]}, "want": 0}
        parameter_responses.append(client.post("/p/quake/desk/next/", body, "application/json"))
    for path, data in {
        f"grid/confirm/?class={own_class.id}": {
            "tweets": other_tweet_id,
            "yes": other_tweet_id,
            "token": "a",
        },
        f"tweets/label/?label={own_class.id}": {"tweets": other_tweet_id, "token": "b"},
        f"classes/{own_class.id}/merge/?into={other_class_id}": {},
        f"tweets/{own_tweet_id}/mark/": {"owner": get_user("colleague").id},
        "runs/start/": {"method": "paper", "earlier": project.id},
    }.items():
        parameter_responses.append(client.post(f"/p/quake/{path}", data))
    body = {"labels": [{"id": ids["tweets"], "labels": []}]}
    parameter_responses.append(api_client.post("/api/v1/labels", body, "application/json"))
    parameter_responses += [
        api_client.get(f"/api/v1/{path}") for path in ("predictions", f"tweets?class={other_class_id}")
    ]

    # Removing a word list is idempotent, so an unknown id is not an error.
    assert [
        response.resolver_match.url_name for response in path_responses if response.status_code != 404
    ] == ["word-list-remove"]
    private_words = (*builders.TOWNS, "shelter", "Flood")
    assert [
        response.wsgi_request.get_full_path()
        for response in parameter_responses
        if any(word in response.text for word in private_words)
    ] == []
    assert dump_rows() == rows_before
    assert (list(project.actions.order_by("id").values()), project.tokens.count()) == (actions_before, 1)
