from datetime import UTC, datetime

import pytest

from annotator.formats.tables import read_table

NOON = datetime(2023, 9, 14, 12, tzinfo=UTC)


@pytest.mark.parametrize("header", ["", "Ref;Report;When\n", "Hotline log\n\nRef;Report;When\n"])
def test_hxl_tags_name_the_columns(read_rows, header):
    content = header + "#meta +id;#description;#date+reported\nr1;Roof gone;2023-09-14 12:00\n"
    assert read_rows(content, "source_id text posted_at labels") == [("r1", "Roof gone", NOON, None)]


@pytest.mark.parametrize("content", ["text\n#event\n", "text,labels\n#help,#water\n"])
def test_a_tweet_of_hashtags_is_not_a_tag_row(read_rows, content):
    assert len(read_rows(content)) == 1


def test_a_table_is_read_by_hxl_tag_patterns(write_file):
    path = write_file("Up,Code,Nom\n#adm+code+parent,#adm+code,#adm+name+i_fr\nK,K7,Lim\n")
    aliases = {"name": ["#adm+name"], "code": ["#adm+code-parent"]}
    assert list(read_table(path, aliases)) == [(3, {"name": "Lim", "code": "K7"})]


@pytest.mark.parametrize(
    "header",
    [
        "#,INCIDENT TITLE,INCIDENT DATE,DESCRIPTION,CATEGORY,APPROVED,VERIFIED",
        "Post ID,Title,Post Date (UTC),Description,Categories,Post Status,Survey",
    ],
)
def test_ushahidi_categories_are_split_at_commas(read_rows, header):
    content = (
        f'{header}\n8,Roof,2023-09-14 12:00,The roof is gone,"Abri | Shelter, Soins | Care, ",YES,NO\n'
        "9,Well is dry,2023-09-14 12:00,,,YES,NO\n"
    )
    assert read_rows(content, "source_id text posted_at labels") == [
        ("8", "The roof is gone", NOON, ("Abri | Shelter", "Soins | Care")),
        ("9", "Well is dry", NOON, None),
    ]


KOBO_CSV = (
    "start;visit/message;needs;needs/First aid;needs/Food;_id;_uuid;_submission_time;_submitted_by\n"
    "2023-09-14T08:00+02:00;Two are hurt;First aid Food;1;1;55;ab-12;2023-09-14T12:00:00;team4\n"
)


def test_a_kobo_submission_time_is_utc_and_its_choices_are_not_labels(read_rows):
    fields = "source_id text posted_at author labels"
    assert read_rows(KOBO_CSV, fields, time_zone="Asia/Tokyo") == [
        ("55", "Two are hurt", NOON, "team4", None)
    ]


def test_a_chosen_kobo_question_gives_its_choices_as_labels(read_rows):
    assert read_rows(KOBO_CSV, "labels", labels_column="needs") == [("First aid", "Food")]


def test_options_override_the_roles_that_a_schema_declares(read_rows):
    assert read_rows(KOBO_CSV, "source_id posted_at", id_column="none", time_column="start") == [
        ("", NOON.replace(hour=6))
    ]


@pytest.mark.parametrize(
    "content",
    [
        "id,message,related,food\n1,a,1,1\n2,b,0,0\n3,c,2,0\n",
        "id,message,categories\n1,a,related-1;food-1\n2,b,related-0;food-0\n3,c,related-2;food-0\n",
    ],
    ids=["columns", "packed"],
)
def test_figure_eight_values_are_yes_no_and_unknown(read_rows, content):
    assert read_rows(content, "labels unknown") == [(("related", "food"), ()), ((), ()), ((), ("related",))]
    assert read_rows(content, "labels", labels_column="none") == [None] * 3


def test_class_names_that_end_in_a_digit_are_not_packed_values(read_rows):
    assert read_rows("text,categories\na,zone-1;tier-2\n", "labels") == [("zone-1", "tier-2")]
