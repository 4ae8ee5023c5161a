import pytest

from annotator.formats.rows import FormatError


def build_table(*cells):
    return "text,labels\n" + "".join('tweet,"{}"\n'.format(cell.replace('"', '""')) for cell in cells)


@pytest.mark.parametrize(
    "cell",
    [
        "a;b",
        "a | b",
        "a, b",
        "a#b",
        '["a", "b"]',
        "['a', 'b']",
        "a;b;A;",
        "['a' 'b']",
        "['a'\n 'b']",
        "[np.str_('a'), np.str_('b')]",
        "('a', 'b')",
        "{'a', 'b'}",
        'c("a", "b")',
        "[a, b]",
        '{a,"b"}',
    ],
)
def test_a_label_list_is_parsed_in_each_common_notation(read_rows, cell):
    assert read_rows(build_table("a", cell), "labels") == [("a",), ("a", "b")]


def test_none_is_a_decision_and_an_empty_cell_is_not(read_rows):
    assert read_rows(build_table("none", "None ", "", "NA", "[]"), "labels") == [(), (), None, None, None]


def test_an_existing_class_is_never_parsed_as_a_missing_value_or_a_list(read_rows):
    assert read_rows(build_table("na", "a, b", "a"), "labels", classes=["NA", "a, b"]) == [
        ("NA",),
        ("a, b",),
        ("a",),
    ]


def test_an_ambiguous_comma_is_part_of_the_name_unless_label_separator_is_set(open_reader, read_rows):
    reader = open_reader(build_table("Caution, advice", "Caution, other"))
    assert [row.labels for row in reader] == [("Caution, advice",), ("Caution, other",)]
    assert [notice.option for notice in reader.notices] == ["label_separator"]
    assert read_rows(build_table("Caution, advice"), "labels", label_separator=",") == [("Caution", "advice")]


def test_names_that_differ_in_case_or_spacing_are_one_class(read_rows):
    assert set(read_rows(build_table("First aid", "first  AID", " first\xa0aid"), "labels")) == {
        ("First aid",)
    }


def test_none_with_a_class_is_an_invalid_row(read_rows):
    [(line, reason)] = read_rows(build_table("none;water"))
    assert (line, reason.startswith("“none” means that no class applies")) == (2, True)


def test_unknown_classes_and_splits_are_read(read_rows):
    content = "text,labels,unknown,split\na,water,food;water,Dev\nb,,food,\nc,water,,later\n"
    assert read_rows(content, "labels unknown split") == [
        (("water",), ("food",), "validation"),
        (None, (), ""),
        (4, "The split “later” is not train, validation or test."),
    ]


@pytest.mark.parametrize("options", [{"class_columns": ["water", "food"]}, {"classes": ["Water", "Food"]}])
def test_columns_of_ones_and_zeros_are_classes_if_they_are_named(read_rows, options):
    content = "text,water,food,is_retweet\na,1.0,0,0\nb,0e0,0,0\nc,,,0\nd,1,,1\n"
    water, food = next(iter(options.values()))
    assert read_rows(content, "labels unknown", **options) == [
        ((water,), ()),
        ((), ()),
        (None, ()),
        ((water,), (food,)),
    ]


def test_other_columns_of_ones_and_zeros_are_metadata(open_reader):
    reader = open_reader("text,pinned,checked\na,true,0\nb,false,1\n")
    assert [(row.labels, list(row.metadata)) for row in reader] == [(None, ["pinned", "checked"])] * 2
    assert [notice.option for notice in reader.notices] == ["class_columns"]


def test_where_only_ticks_are_used_an_empty_cell_is_no(read_rows):
    assert read_rows("text,water,food\na,x,\nb,,x\n", "labels unknown", classes=["water", "food"]) == [
        (("water",), ()),
        (("food",), ()),
    ]


def test_a_non_boolean_value_in_a_class_column_is_an_invalid_row(read_rows):
    assert read_rows("text,water\na,2\n", class_columns=["water"]) == [
        (2, "In the column “water”, “2” is neither 1 nor 0.")
    ]


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("text,Information Type,Source\nhelp,Donations,Media\n", "Information Type"),
        ("annotation_id,annotator,id,text,topic\n1,1,1,help,Donations\n", "topic"),
        ("text,class,category\nhelp,Donations,b\n", "class"),
        ("text,labels,score:Donations\nhelp,Donations,0.9\n", "labels"),
    ],
)
def test_ambiguous_or_predicted_labels_are_ignored_unless_labels_column_is_set(
    open_reader, read_rows, content, column
):
    reader = open_reader(content)
    assert [row.labels for row in reader] == [None]
    assert [notice.option for notice in reader.notices] == ["labels_column"]
    assert read_rows(content, "labels", labels_column=column) == [("Donations",)]


def test_a_file_of_ids_and_labels_needs_no_text(read_rows):
    assert read_rows("id,labels\n7,water\n") == [("7", "", ("water",))]


def test_a_file_with_too_many_classes_is_rejected(read_rows):
    assert len(read_rows(build_table(*map(str, range(200))))) == 200
    with pytest.raises(FormatError, match="more than 200 classes"):
        read_rows(build_table(*map(str, range(201))))


def test_labels_that_start_after_the_sample_are_parsed(read_rows):
    assert read_rows("text,water,food\n" + "a,,\n" * 1100 + "b,1,0\n", "labels", classes=["water"])[-1] == (
        "water",
    )
    assert read_rows(build_table(*["a", "b"] * 550, "a|b"), "labels")[-1] == ("a", "b")


def test_an_integer_label_written_as_a_float_is_the_same_class(read_rows):
    assert read_rows(build_table("1", "1.0", "[1. 2.]", "1.5"), "labels") == [
        ("1",),
        ("1",),
        ("1", "2"),
        ("1.5",),
    ]


def test_minus_one_is_unlabelled_unless_it_is_a_class(open_reader, read_rows):
    content = build_table(*["0"] * 1100, "-1.0")
    reader = open_reader(content)
    assert list(reader)[-1].labels is None
    assert [notice.option for notice in reader.notices] == ["minus_one_is_class"]
    for options in ({"minus_one_is_class": True}, {"classes": ["-1"]}):
        assert read_rows(content, "labels", **options)[-1] == ("-1",)


def test_indicator_vectors_are_not_lists_of_classes(open_reader):
    reader = open_reader(build_table("[0 1 0]", "[1, 1, 0]"))
    assert [row.labels for row in reader] == [None, None]
    assert [notice.option for notice in reader.notices] == ["class_columns"]
