import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from annotator.formats.rows import Row
from annotator.models.projects import Project
from annotator.services.detection import proposals, resolution, runs, word_lists
from annotator.services.operations import demo
from tests import builders, proposal_builders


def run_detect(*arguments):
    stdout = StringIO()
    call_command("detect", "Flood", *arguments, stdout=stdout, stderr=StringIO())
    return json.loads(stdout.getvalue()) if "--json" in arguments else stdout.getvalue()


def test_the_samples_livestock_triggers_each_time_until_it_is_rejected(db, monkeypatch):
    monkeypatch.setattr(runs, "MAX_AWAITED_VECTORS", 0)
    sample = demo.get_or_create_sample_project(progress_callback=lambda line: None)
    Project.objects.filter(id=sample.id).update(name="Flood")
    result = run_detect("--json")
    best, proposal = result["proposals"][0], proposals.get_pending_proposals(sample).get()

    assert (result["with_vectors"], result["triggered"], best["triggered"]) == (True, True, True)
    assert "cattle" in best["terms"]
    group_ids = dict(sample.tweets.values_list("source_id", "group_id"))
    assert [group_ids[source_id] for source_id in best["tweets"]] == proposals.get_ranked_group_ids(proposal)[
        :20
    ]
    assert run_detect("--json") == result

    resolution.resolve_proposal(sample, None, proposal, "not-a-class")
    assert run_detect().startswith("Nothing triggered.")


def test_the_best_candidate_is_listed_when_nothing_triggers(populated_project):
    Project.objects.filter(id=populated_project.id).update(encoder="")
    result = run_detect("--json")
    assert (result["triggered"], result["proposals"][0]["triggered"]) == (False, False)


def test_a_published_method_uses_a_word_list_abstraction(populated_project):
    builders.add_tweets(
        populated_project, [Row(n, text, f"farm-{n}") for n, text in enumerate(proposal_builders.LIVESTOCK)]
    )
    word_lists.save_word_list(
        populated_project, None, "Goods", "water, wells, tents, beds, doctor, insulin, hay, cattle, sheep"
    )
    result = run_detect("--method", "SortPrD", "--abstraction", "goods", "--json")
    assert (result["method"], result["abstraction"]) == ("sortprd", "list:Goods")
    assert result["proposals"][0]["tweets"][0].startswith("farm-")
    assert set(result["proposals"][0]["terms"]) <= {"hay", "cattle", "sheep"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no tweets to look through"),
        (["--abstraction", "colours"], "no abstraction colours. Choose from"),
    ],
)
def test_invalid_input_raises_a_specific_error(project, arguments, message):
    with pytest.raises(CommandError, match=message):
        run_detect(*arguments)


def test_a_published_method_requires_labels(project):
    Project.objects.filter(id=project.id).update(encoder="")
    builders.add_tweets(project, proposal_builders.LIVESTOCK)
    with pytest.raises(CommandError, match="needs labelled tweets"):
        run_detect("--method", "gensupp")
