import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.formats.reading import read_json_values
from tests.annotator.formats.json_lines import to_json_lines
from tests.file_builders import export_columns, import_file

OPTIONS = [{"id": "boats", "text": "Boats"}, {"id": 2, "text": "fuel"}]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"label": "boats", "answer": "accept"}, (("boats",), ())),
        ({"label": "boats", "answer": "reject"}, ((), ("boats",))),
        ({"label": "boats", "answer": "Reject "}, ((), ("boats",))),
        ({"label": "boats", "answer": "ignore"}, (None, None)),
        ({"label": "boats", "_task_hash": 4}, (None, None)),
        ({"label": "PLACE", "answer": "accept", "_view_id": "ner"}, (None, None)),
        ({"answer": "accept", "meta": {"label": "boats"}}, (None, None)),
        ({"options": OPTIONS, "accept": [2], "answer": "accept"}, (("fuel",), ("boats",))),
        ({"options": OPTIONS, "accept": [], "answer": "accept"}, ((), ("boats", "fuel"))),
        ({"options": OPTIONS, "accept": [2], "answer": "reject"}, (None, None)),
        ({"cats": {"boats": 1.0, "fuel": False}}, (("boats",), ("fuel",))),
        ({"cats": {"boats": 0.93, "fuel": 0.0}}, (None, None)),
        ({"cats": {}}, (None, None)),
    ],
)
def test_prodigy_and_spacy_label_only_what_a_person_judged(read_rows, fields, expected):
    assert read_rows(to_json_lines({"text": "t", **fields}), "labels negatives") == [expected]


@pytest.mark.parametrize(
    "content",
    [
        "text,label,answer\nFerry is late,boats,reject\n",
        json.dumps({"dump": {"tasks": [{"text": "Ferry is late", "label": "boats", "answer": "reject"}]}}),
    ],
    ids=["table", "unknown wrapper"],
)
def test_a_rejected_prodigy_task_is_negative_in_any_container(read_rows, content):
    assert read_rows(content, "text labels negatives") == [("Ferry is late", (), ("boats",))]


def test_an_answer_column_with_other_values_is_metadata(read_rows):
    assert read_rows("text,label,answer\nt,boats,tomorrow\n", "labels metadata") == [
        (("boats",), {"answer": "tomorrow"})
    ]


def test_binary_tasks_on_one_text_merge_and_leave_other_classes_unknown(project):
    tasks = [
        {"text": "The well is dry", "label": "water", "answer": "accept"},
        {"text": "The well is dry", "label": "shelter", "answer": "reject"},
        {"text": "The ferry is late", "label": "fuel", "answer": "reject"},
    ]
    import_file(project, to_json_lines(*tasks), "tasks.jsonl")
    names = set(project.classes.values_list("name", flat=True))
    rows = export_columns(project, "text labels unknown")
    assert {text: (labels, names - set(unknown.split(";"))) for text, labels, unknown in rows} == {
        "The well is dry": ("water", {"water", "shelter"}),
        "The ferry is late": ("", {"fuel"}),
    }
    assert len(rows) == 2


def build_annotation(annotator=None, **answers):
    results = [
        {"from_name": name, "value": value if isinstance(value, dict) else {"choices": value}}
        for name, value in answers.items()
    ]
    return {"completed_by": annotator, "result": results}


def build_task(*annotations):
    return {"id": 1, "data": {"text": "t"}, "annotations": list(annotations)}


def test_a_taxonomy_gives_its_leaves_with_the_ancestors_of_a_repeated_leaf(read_rows):
    paths = [["Needs", "Fuel"], ["Needs", "Other"], ["Damage", "Other"]]
    tasks = [build_task(build_annotation(tree={"taxonomy": [path]})) for path in paths]
    assert read_rows(json.dumps(tasks), "labels") == [("Fuel",), ("Needs / Other",), ("Damage / Other",)]
    flat_row = {"id": 1, "text": "t", "annotator": 1, "annotation_id": 1, "label": [{"taxonomy": paths[:1]}]}
    assert read_rows(json.dumps([flat_row]), "labels") == [("Fuel",)]


def test_one_question_gives_the_classes_and_the_others_are_metadata(open_reader, read_rows):
    content = json.dumps(
        [
            build_task(build_annotation(speed=["Fast"], note={"text": ["Call back"]})),
            build_task(build_annotation(speed=["Fast"], need=["Fuel", "Boats"])),
        ]
    )
    assert read_rows(content, "labels metadata") == [
        (None, {"speed": "Fast", "annotation.note": ["Call back"]}),
        (("Fuel", "Boats"), {"speed": "Fast"}),
    ]
    assert read_rows(content, "labels", labels_column="speed") == [("Fast",), ("Fast",)]
    reader = open_reader(content)
    list(reader)
    assert [(notice.option, "“need”" in notice.text) for notice in reader.notices] == [
        ("labels_column", True)
    ]


@pytest.mark.parametrize("is_flat", [False, True])
@pytest.mark.parametrize(
    ("ballots", "expected"),
    [
        ([["a"], ["a"], ["b"]], (("a",), ())),
        ([["a", "b"], ["a"]], (("a",), ("b",))),
        ([["a"], ["b"], ["c"]], (None, ())),
        ([[], [], ["a"]], ((), ())),
    ],
)
def test_the_majority_of_annotators_wins_and_disagreement_is_reported(
    open_reader, ballots, expected, is_flat
):
    annotations = [build_annotation(index + 1, label=ballot) for index, ballot in enumerate(ballots)]
    cells = [json.dumps({"choices": ballot}).replace('"', '""') for ballot in ballots]
    table = "annotation_id,annotator,id,text,label\n" + "".join(f'5,1,1,t,"{cell}"\n' for cell in cells)
    reader = open_reader(table if is_flat else json.dumps([build_task(*annotations)]))
    [row] = reader
    assert (row.labels, row.unknown) == expected
    assert row.metadata["label_votes"]["a"] == sum("a" in ballot for ballot in ballots)
    assert ["annotators disagree" in notice.text for notice in reader.notices] == [True]


def test_ground_truth_overrides_the_majority_and_an_annotator_votes_once(read_rows):
    repeated = [build_annotation(1, label=["a"]), build_annotation(1, label=["a"])]
    tasks = [
        build_task(*repeated, build_annotation(2, label=["b"]) | {"ground_truth": True}),
        build_task(*repeated, build_annotation(2, label=["b"])),
    ]
    assert read_rows(json.dumps(tasks), "labels") == [("b",), None]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(st.sampled_from("abc"), unique=True), min_size=1, max_size=5))
def test_a_class_is_positive_exactly_if_most_annotators_chose_it(ballots):
    annotations = [build_annotation(index + 1, label=ballot) for index, ballot in enumerate(ballots)]
    [row] = read_json_values([(1, build_task(*annotations))])
    majority = {name for name in "abc" if sum(name in ballot for ballot in ballots) > len(ballots) / 2}
    assert set(row.labels or ()) == majority


def test_trec_is_labels_apply_to_stored_tweets(read_rows):
    tweets = [{"postID": "7", "categories": ["Donations"], "priority": "Low"}]
    content = json.dumps({"events": [{"eventid": "storm", "tweets": tweets}]})
    assert read_rows(content, "source_id text labels metadata") == [
        ("7", "", ("Donations",), {"priority": "Low", "topic": "storm"})
    ]


def test_spellings_of_one_class_vote_together():
    annotations = [
        build_annotation(index, label=[name]) for index, name in enumerate(["Food", "food ", "b"], 1)
    ]
    [row] = read_json_values([(1, build_task(*annotations))])
    assert row.labels == ("Food",)


def test_spacy_cats_may_be_quoted_numbers():
    [row] = read_json_values([(1, {"text": "a", "cats": {"roads": "1.0", "food": "0.0"}})])
    assert (row.labels, row.negatives) == (("roads",), ("food",))
