"""Every page, on the sample project: no serious axe violation, console error or horizontal overflow."""

import io
import sys
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from annotator.services.accounts import memberships
from annotator.services.detection import word_lists
from annotator.services.imports import importer
from annotator.services.operations import demo
from annotator.services.tweets import triage
from annotator.urls import project_urls
from tests.alert_builders import add_rule
from tests.report_builders import issue_report

AXE_SCRIPT_PATH = Path(sys.prefix) / "node_modules" / "axe-core" / "axe.min.js"
# Fragments, downloads and JSON.
NON_PAGE_URL_NAMES = {
    "job",
    "tweets-count",
    "desk-examples",
    "export-classes",
    "import-problems",
    "run-mapping",
    "proposal-tweets",
}
QUERY_STRINGS = {"label-many": "?q=water", "run-compare": "?run=1", "class-merge": "?into={other_class}"}
CONTEXT_OPTIONS = {
    "wide and light": {"viewport": {"width": 1280, "height": 800}},
    "narrow and dark": {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"},
}
SERIOUS_VIOLATIONS_SCRIPT = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(({impact}) => ["serious", "critical"].includes(impact))
    .map(({id, nodes}) => `${id}: ${nodes[0].html}`)"""


@pytest.fixture
def page_urls(transactional_db, get_user):
    sample_project, user = demo.get_or_create_sample_project(print), get_user("root")
    User.objects.update(is_superuser=True)
    demo.train_sample_project(sample_project)
    group, (first_class, second_class) = sample_project.groups.first(), sample_project.classes.all()[:2]
    triage.update_triage_state(sample_project, user, group.id, urgent=True)
    importer.import_classes_file(sample_project, user, "classes.csv", io.BytesIO(b"name\nFerries\n"))
    destination = sample_project.destinations.create(name="Duty", description="Slack", created_by=user)
    url_arguments = {
        "action_id": sample_project.actions.latest("id").id,
        "class_id": first_class.id,
        "labelled_id": first_class.id,
        "predicted_id": second_class.id,
        "group_id": group.id,
        "report_id": issue_report(sample_project, user).id,
        "number": 1,
        "index": 1,
        "import_id": sample_project.imports.get().id,
        "proposal_id": sample_project.proposals.first().id,
        "source_id": sample_project.live_sources.create(kind="webhook", name="SMS", error="No text.").id,
        "rule_id": add_rule(sample_project, user, [destination], q="boat").id,
        "list_id": word_lists.save_word_list(sample_project, user, "Boats", "canoe, raft").id,
    }
    page_patterns = [
        url for url in project_urls if "GET" in url.callback.methods and url.name not in NON_PAGE_URL_NAMES
    ]
    return [
        *map(reverse, ("projects", "project-new", "password", "system", "login", "api-docs")),
        reverse("join", args=[memberships.create_invitation(sample_project, user, "analyst")]),
        *(
            reverse(url.name, args=[sample_project.slug, *map(url_arguments.get, url.pattern.converters)])
            + QUERY_STRINGS.get(url.name, "").format(other_class=second_class.id)
            for url in page_patterns
        ),
    ]


@pytest.mark.parametrize("screen", CONTEXT_OPTIONS)
def test_no_page_has_an_accessibility_violation_console_error_or_overflow(
    page_urls, visit_as, browser_errors, screen
):
    page, problems_by_url = visit_as("root", "/", **CONTEXT_OPTIONS[screen]), {}
    page.add_init_script(path=AXE_SCRIPT_PATH)
    for url in [*page_urls, "/no-such-page/"]:
        status = page.goto(url).status
        page.wait_for_function("() => [...document.querySelectorAll('.plot')].every((plot) => plot.data)")
        page_problems = page.evaluate(SERIOUS_VIOLATIONS_SCRIPT)
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            page_problems.append("wider than the screen")
        if url in page_urls:
            page_problems += browser_errors if status == 200 else [status]
        if page_problems:
            problems_by_url[url] = page_problems
        browser_errors.clear()
    assert problems_by_url == {}
