from pathlib import Path

from playwright.sync_api import expect

from annotator.services.operations import scheduler
from tests.file_builders import parse_csv


def test_a_file_is_previewed_imported_and_exported(project, visit_as):
    page = visit_as("administrator", "/p/flood/imports/")
    content = "id;text;Topic;date\n1;نحتاج ماء #flood;water;01/02/2024\n".encode()
    page.set_input_files("#tweets-file", {"name": "tweets.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Upload and preview").click()
    page.get_by_label("Order of day and month").select_option("Day first")
    expect(page.locator(".meta")).to_contain_text("1 Feb 2024")
    assert page.locator(".tweet-text").evaluate("text => getComputedStyle(text).direction") == "rtl"
    page.get_by_label("Labels", exact=True).select_option("Topic")
    expect(page.locator(".meta .badge")).to_have_text("water")

    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".job")).to_be_visible()
    scheduler.run_job_to_completion(project.imports.get().job)
    expect(page.locator(".stats dd")).to_have_text(["1", "0", "1", "0"])

    page.goto("/p/flood/exports/")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    [row] = parse_csv(Path(download.value.path()).read_bytes())
    assert (row["text"], row["labels"]) == ("نحتاج ماء #flood", "water")
