"""The end-to-end workflow for all three roles, on `upwell serve` with a real worker."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.builders import PASSWORD
from tests.stack.site import SAMPLE, Site

JOB_TIMEOUT_MS = 120_000


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path, UPWELL_LEASE_SECONDS="20") as site:
        site.start()
        yield site


def test_the_workflow_runs_from_first_start_to_export(site, browser, open_page):
    def sign_up(link, name):
        page = open_page(link)
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_label("The same again").fill(PASSWORD)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return page

    def open_section(page, name):
        page.get_by_role("navigation", name="Project").get_by_role("link", name=name).click()

    def invite_user(role):
        open_section(admin, "Team")
        admin.get_by_label("Role", exact=True).select_option(role)
        admin.get_by_role("button", name="Make a link").click()
        return sign_up(admin.get_by_label("The invitation's link").input_value(), role)

    def wait_for_series_names(page):
        page.wait_for_function(
            "() => document.querySelector('#recall .plot')?.data?.length", timeout=JOB_TIMEOUT_MS
        )
        expect(page.get_by_text("Why it stopped")).to_be_visible(timeout=JOB_TIMEOUT_MS)
        return page.evaluate("document.querySelector('#recall .plot').data.map((series) => series.name)")

    # A project, its classes and its tweets.
    admin = sign_up(re.search(r"one-time link: (\S+)", site.read_log())[1], "admin")
    admin.goto(admin.url.partition("/new/")[0].rstrip("/") + "/")
    admin.get_by_role("link", name="New project").click()
    admin.get_by_label("Name").fill("Storm")
    admin.get_by_role("button", name="Create the project").click()
    admin.get_by_role("link", name="Add classes").click()
    classes = list(csv.DictReader((SAMPLE / "classes.csv").open()))
    for row in classes:
        admin.get_by_label("Name").fill(row["name"])
        admin.get_by_label("Description").fill(row["description"])
        with admin.expect_navigation():
            admin.get_by_role("button", name="Add the class").click()
    open_section(admin, "Import")
    admin.set_input_files("#tweets-file", SAMPLE / "tweets.csv")
    admin.get_by_role("button", name="Upload and preview").click()
    admin.get_by_role("button", name="Import", exact=True).click()
    expect(admin.locator(".stats dd").first).to_have_text("726", timeout=JOB_TIMEOUT_MS)
    annotator, analyst = invite_user("annotator"), invite_user("analyst")

    # A run, which the analyst watches.
    open_section(admin, "Runs")
    admin.get_by_role("button", name="Start run").click()
    admin.wait_for_url("**/runs/1/")
    analyst.goto(admin.url)
    assert wait_for_series_names(analyst) == [row["name"] for row in classes]

    # One self-label confirmed and one corrected, with random and second-opinion sampling disabled.
    site.run_python("Project.objects.update(random_share=0, second_opinion_share=0)")
    site.wait_for_row("SELECT 1 FROM annotator_candidate WHERE queue = 'self-labels'")
    open_section(annotator, "Overview")
    annotator.get_by_role("link", name="Self-labels").click()
    for decision_count, key in enumerate(("Enter", "n"), 1):
        expect(annotator.locator("#sheet[data-tweet]")).to_be_visible()
        annotator.keyboard.press(key)
        expect(annotator.locator("#tally")).to_have_text(f"{decision_count} decided · all saved")

    # A proposal for the uncovered topic is accepted, and the next run plots the new class.
    open_section(admin, "Proposals")
    admin.get_by_role("button", name="Look now").click()
    site.wait_for_row("SELECT 1 FROM annotator_proposal WHERE triggered")
    open_section(admin, "Overview")
    admin.get_by_role("link", name="Review the proposal").first.click()
    expect(admin.locator(".ranked > li")).to_have_count(20)
    admin.wait_for_load_state()
    admin.keyboard.press("a")
    admin.keyboard.type("Livestock")
    admin.keyboard.press("Enter")
    expect(admin.locator(".notice")).to_contain_text("20 tweets were labelled.")
    analyst.goto(analyst.url.replace("/runs/1/", "/runs/2/"))
    assert wait_for_series_names(analyst)[-1] == "Livestock"

    open_section(analyst, "Export")
    with analyst.expect_download() as download:
        analyst.get_by_role("button", name="Download", exact=True).click()
    rows = list(csv.DictReader(download.value.path().open(encoding="utf-8-sig", newline="")))
    assert len(rows) == 726
    assert sum(row["labels"] == "Livestock" for row in rows) >= 20
    # "No class" was decided before Livestock existed, so that class is unknown and the label is not `none`.
    corrected_rows = [row for row in rows if row["label_source"] == "corrected"]
    assert {(row["labels"], row["unknown"]) for row in corrected_rows} == {("", "Livestock")}
    assert len({row["labels"] for row in rows if row["label_source"] == "confirmed"} - {"", "none"}) == 1
