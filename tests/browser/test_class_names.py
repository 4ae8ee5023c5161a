from annotator.services.projects import class_set
from tests.builders import add_tweets, label_groups, update_rollups

NAME = "infrastructure_and_utility_damage/reconstruction"
# The words of class names whose letters are laid out on more than one line.
BROKEN_WORDS_EXPRESSION = """() => [...document.querySelectorAll(".chip, .column, .choice .name")]
  .flatMap((element) => [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE))
  .flatMap((node) => [...node.data.matchAll(/[a-z]+/g)].filter((match) => {
    const range = new Range();
    range.setStart(node, match.index);
    range.setEnd(node, match.index + match[0].length);
    return new Set([...range.getClientRects()].map((rectangle) => rectangle.top)).size > 1;
  }).map((match) => match[0]))"""


def test_a_long_class_name_wraps_between_words_on_a_narrow_screen(transactional_db, project, visit_as):
    class_set.create_class(project, NAME)
    groups = add_tweets(project, ["The bridge is down", "The road is cut"])
    label_groups(project, groups[:1], NAME)
    update_rollups(project)
    page = visit_as("administrator", "/p/flood/", viewport={"width": 360, "height": 700})
    for path in ("classes/", "queues/", "report/", "tweets/", "desk/"):
        page.goto(f"/p/flood/{path}")
        page.locator(":is(.chip, .name):visible", has_text=NAME).first.wait_for()
        assert page.evaluate(BROKEN_WORDS_EXPRESSION) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
