import io

from playwright.sync_api import expect

from annotator.services.imports import importer
from annotator.services.projects.class_set import ClassSet
from tests import builders
from tests.file_builders import import_file


def test_an_annotator_undoes_old_labels_from_the_log_after_logging_in_again(
    transactional_db, project, get_user, visit_as
):
    groups = builders.add_tweets(project, ["Taps are dry", "Wells are dirty"])
    for group in groups:
        builders.label_groups(project, [group], "water", user=get_user("annotator"))
    page = visit_as("annotator", "/p/flood/log/")
    page.get_by_role("link", name="What I did").click()
    expect(page.get_by_role("button", name="Undo")).to_have_count(2)

    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Undo").last.click()
    expect(page.get_by_text("nothing was changed")).to_be_visible()
    page.locator("[name=username]").fill("annotator")
    page.locator("[name=password]").fill(builders.PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Undo").last.click()

    expect(page.get_by_text("Undone: labelled tweets")).to_be_visible()
    assert list(project.groups.filter(labelled=True)) == groups[1:]


def test_undoing_an_import_or_a_classes_file_asks_first(transactional_db, project, visit_as):
    importer.import_classes_file(project, None, "classes.csv", io.BytesIO(b"name\nroads\npower\n"))
    import_record = import_file(project, "text,labels\nBridge down,roads\nNo bread,food\nNice day,\n")
    page = visit_as("administrator", f"/p/flood/imports/{import_record.id}/")

    page.get_by_role("link", name="Undo this import").click()
    expect(page.locator("main")).to_contain_text("The 3 tweets that it added")
    page.get_by_role("button", name="Undo the import").click()
    expect(page.locator("h1")).to_contain_text("Being undone")

    page.goto("/p/flood/classes/")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("main")).to_contain_text("archives 2 classes")
    assert len(ClassSet(project)) == 6
    page.get_by_role("button", name="Archive them").click()
    expect(page.get_by_text("Undone: added classes")).to_be_visible()
    assert len(ClassSet(project)) == 4
