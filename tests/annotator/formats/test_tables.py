import csv
import io
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotator.formats.classes import read_classes
from annotator.formats.rows import FormatError, InvalidRow
from annotator.formats.tables import read_table
from tests.annotator.formats.workbook_builders import build_workbook

CANONICAL_CSV = (
    'id,text,labels\n1,"Café closed, road to the école is cut",roads\n2,Need “clean” water,water;food\n'
)
EXPECTED_ROWS = [
    ("1", "Café closed, road to the école is cut", ("roads",)),
    ("2", "Need “clean” water", ("water", "food")),
]


def convert_dialect(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(csv.reader(io.StringIO(CANONICAL_CSV)))
    return text.getvalue()


FILE_VARIANTS = {
    "byte order mark": CANONICAL_CSV.encode("utf-8-sig"),
    "UTF-16": CANONICAL_CSV.encode("utf-16"),
    "cp1252": CANONICAL_CSV.encode("cp1252"),
    "semicolons": convert_dialect(delimiter=";"),
    "tabs": convert_dialect(delimiter="\t"),
    "all quoted": convert_dialect(quoting=csv.QUOTE_ALL),
    "old Mac line ends": CANONICAL_CSV.replace("\n", "\r"),
    "other names": CANONICAL_CSV.replace("id,text,labels", "Tweet ID, tweet_text, Label"),
    "title": "Tweets\nDate,4 May\n\n" + CANONICAL_CSV,
    "separator line": "sep=;\n" + convert_dialect(delimiter=";"),
    "gaps": CANONICAL_CSV.replace("\n", ",\n,,,\n  \n"),
    "header repeated": CANONICAL_CSV.replace("\n2", "\nid,text,labels\n2"),
    "concatenated with byte order marks": CANONICAL_CSV.replace("\n2", '\n\ufeff"id","text","labels"\n2'),
    "concatenated in another column order": CANONICAL_CSV.partition("\n2")[0]
    + "\ntext,labels,id\nNeed “clean” water,water;food,2\n",
    "code fence": f"```csv\n{CANONICAL_CSV}```\n",
    "workbook": build_workbook(
        Notes=[["Read me"]], Tweets=[["Title"], [], *csv.reader(io.StringIO(CANONICAL_CSV))]
    ),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_each_file_variant_gives_the_canonical_rows(read_rows, variant):
    assert read_rows(FILE_VARIANTS[variant]) == EXPECTED_ROWS


def test_a_spreadsheets_text_file_is_a_table(read_rows):
    assert read_rows(convert_dialect(delimiter="\t").encode("utf-16"), name="tweets.txt") == EXPECTED_ROWS


def test_ids_and_texts_that_resemble_numbers_or_missing_values_are_preserved(read_rows):
    table = "id,text\n591974595525128195,NA\n,null\n007, 1.50 \n"
    assert read_rows(table, "source_id text") == [
        ("591974595525128195", "NA"),
        ("", "null"),
        ("007", " 1.50 "),
    ]


def test_ids_escaped_for_a_spreadsheet_are_unescaped(read_rows):
    assert read_rows('id,text\n\'12\',a\n\'13,b\n"=""14""",c\n', "source_id") == ["12", "13", "14"]


def test_a_rounded_id_is_rejected_unless_id_column_is_none(read_rows):
    for content in (
        "id,text\n5.91975E+17,help\n",
        build_workbook(A=[["id", "text"], [591974595525128195, "help"]]),
    ):
        [(line, reason)] = read_rows(content)
        assert (line, "has lost digits" in reason) == (2, True)
        assert read_rows(content, id_column="none") == [("", "help", None)]


def test_a_workbooks_numbers_and_dates_read_as_shown(read_rows):
    noon = datetime(2024, 2, 1, 12, 30, tzinfo=UTC)
    content = build_workbook(A=[[], ["", "id", "text", "date"], ["", 7, 112, noon.replace(tzinfo=None)]])
    assert read_rows(content, "line source_id text posted_at") == [(3, "7", "112", noon)]


def test_every_sheet_of_tweets_is_read_unless_one_is_chosen(read_rows):
    content = build_workbook(May=[["text"], ["a"]], June=[["text"], ["b"]])
    assert read_rows(content, "text") == ["a", "b"]
    assert read_rows(content, "text", sheet="June") == ["b"]


@pytest.mark.parametrize(
    ("malformed_row", "reason"),
    [
        ('2,"never closed,a', "A quote is not closed"),
        ('2,"say "no" now",a', "A quote is not closed"),
        ("2,one, two,a", "It has 4 cells and the header has 3"),
        ("2,,a", "It has no text"),
        (f"2,{'x' * 10_001},a", "over 10,000 characters"),
        (f"2,{'x' * 200_000},a", "A cell is too long"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_row_is_reported_by_line_and_the_rest_is_read(read_rows, malformed_row, reason):
    first, invalid_row, *rest = read_rows(
        f'id,text,labels\n1,"two\nlines",a\n{malformed_row}\n3,c,a\n4,"d",a\n', "line text"
    )
    assert [first, *rest] == [(2, "two\nlines"), (5, "c"), (6, "d")]
    assert invalid_row[0] == 4
    assert reason in invalid_row[1]


def test_empty_trailing_cells_may_be_omitted(read_rows):
    assert read_rows("id,text,labels\n1,a\n2,b\n") == [("1", "a", None), ("2", "b", None)]


def test_a_row_split_by_an_unquoted_line_break_is_rejected(read_rows):
    reason = "A line break outside quotes seems to cut this row in two."
    assert read_rows("id,text,labels,split\n1,we need\nclean water,need,train\n") == [
        (2, reason),
        (3, reason),
    ]


def test_a_tsv_without_quoting_keeps_its_quotes(read_rows):
    texts = ['"Run" he said', '"never closed', 'never opened"']
    assert read_rows("id\ttext\n" + "".join(f"1\t{text}\n" for text in texts), "text") == texts


def test_a_single_column_keeps_its_commas(read_rows):
    assert read_rows('text\nname, date, message\n"quoted, too"\n', "text") == [
        "name, date, message",
        "quoted, too",
    ]


def test_non_ascii_bytes_after_the_first_block_determine_the_encoding(read_rows):
    content = "text\n" + "plain words\n" * 8000 + "Le café de l’école a été évacué\n"
    assert read_rows(content.encode("cp1252"), "text")[-1] == "Le café de l’école a été évacué"


@pytest.mark.parametrize("text", ["सड़क बंद है", "الطريق مغلق", "Мост закрыт", "桥断了", "Road closed 🙏"])
def test_one_cut_character_rejects_only_its_row(read_rows, text):
    rows = f"{text}\n".encode() * 20
    invalid_row, *texts = read_rows(b"text\ncut \xe0\xa4\n" + rows, "text")
    assert (invalid_row[0], "not utf-8" in invalid_row[1], texts) == (2, True, [text] * 20)


def test_a_legacy_encoding_of_another_script_is_detected(read_rows):
    text = "Мост через реку закрыт, нам нужна вода"
    assert read_rows(f"text\n{text}\n".encode("cp1251"), "text") == [text]


def test_ids_rounded_to_zeros_are_refused_unless_id_column_is_set(read_rows):
    content = "id,text\n1702291234567890000,a\n1702291239876540000,b\n"
    with pytest.raises(FormatError, match=r"have lost their last digits.*--id-column"):
        read_rows(content)
    assert read_rows(content, "source_id", id_column="id") == ["1702291234567890000", "1702291239876540000"]
    assert len(read_rows(content + "1702291239876541234,c\n")) == 3


def test_undecodable_bytes_reject_only_their_row(read_rows):
    invalid_row, valid_row = read_rows(b"text\ncaf\xe9\nfine\n", "text", encoding="utf-8")
    assert (invalid_row[0], "not utf-8" in invalid_row[1], valid_row) == (2, True, "fine")


def test_nul_is_dropped(read_rows):
    assert read_rows("id,text,note\n1,help us now at the old mill\0,a\0\n", "text metadata") == [
        ("help us now at the old mill", {"note": "a"})
    ]


def test_plain_lines_are_tweets(read_rows):
    content = "[URGENT] water, food\n\nThe message, then\n"
    assert read_rows(content, "line text", "tweets.txt") == [
        (1, "[URGENT] water, food"),
        (3, "The message, then"),
    ]


def test_an_unknown_header_is_read_when_only_one_column_holds_sentences(open_reader):
    reader = open_reader(
        "Nr;Meldung\n1;Die Brücke ist seit heute gesperrt\n2;Wir brauchen Wasser, bitte schnell\n"
    )
    assert [row.metadata for row in reader] == [{"Nr": "1"}, {"Nr": "2"}]
    assert list(map(str, reader.notices)) == ["The text is taken from the column “Meldung”. (--text-column)"]


def test_a_first_row_that_is_a_tweet_is_not_lost_as_a_header(read_rows):
    content = "1,the bridge is closed today\n2,we need water and tents\n"
    with pytest.raises(FormatError, match="--no-header"):
        read_rows(content)
    assert read_rows(content, "text", no_header=True) == [
        "the bridge is closed today",
        "we need water and tents",
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "The file is empty"),
        (CANONICAL_CSV + "id,text,labels,town\n3,c,a,Lim\n", {}, "Line 4 starts a second table"),
        ("a,b\n1,2\n", {}, "Choose the column that holds the text: “a”, “b”"),
        (CANONICAL_CSV, {"labels_column": "topic"}, "There is no column “topic”"),
        (CANONICAL_CSV, {"encoding": "rot13"}, "There is no encoding"),
        (CANONICAL_CSV, {"time_zone": "../Mars"}, "is not a time zone"),
        (CANONICAL_CSV, {"delimiter": "ab"}, "one character"),
        ("name,description\nwater,People who need drinking water\n", {}, "a file of classes"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), {}, "not a table"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_file_is_rejected_with_its_cause(read_rows, content, options, message):
    with pytest.raises(FormatError, match=message):
        read_rows(content, **options)


def test_any_table_can_be_read_by_its_own_column_names(write_file):
    path = write_file("Our places\n\nPlace;P-Code\n Gorkha ;NP0436\nx;y;z\n")
    assert list(
        read_table(path, {"name": ["name", "place"], "pcode": ["pcode"], "aliases": ["aliases"]})
    ) == [
        (4, {"name": "Gorkha", "pcode": "NP0436", "aliases": ""}),
        InvalidRow(5, "It has 3 cells and the header has 2. Is a quote missing?", "x,y,z"),
    ]


def test_a_classes_file_gives_one_description_a_class(write_file):
    path = write_file(
        "Class;Definition\nMedical  need;Doctors, drugs\nmedical need;\nRoads\n".encode("utf-16")
    )
    assert read_classes(path) == {"Medical need": "Doctors, drugs", "Roads": ""}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("water\nfood\n", "needs a column “name”"),
        ("name\n", "lists no class"),
        ("name\nNone\n", "Line 2: “None” means that no class applies"),
        ("name,description\na,one\nA,two\n", "Line 3: The class “a” already has another"),
    ],
)
def test_an_invalid_classes_file_is_rejected(write_file, content, message):
    with pytest.raises(FormatError, match=message):
        read_classes(write_file(content))


TEXTS = st.text(st.sampled_from('ab ,;|\t"\n\réम😀'), min_size=1).filter(str.strip)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(TEXTS, min_size=1, max_size=5), st.sampled_from(",;|"), st.sampled_from(["utf-8-sig", "utf-16"])
)
def test_any_well_formed_table_round_trips(read_rows, texts, delimiter, encoding):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    assert read_rows(table.getvalue().encode(encoding), "text") == texts


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(st.sampled_from('ab ,"')))
def test_a_malformed_line_never_affects_the_following_rows(read_rows, noise):
    assert read_rows(f"id,text\n{noise}\n8,next\n9,last\n", "source_id text")[-2:] == [
        ("8", "next"),
        ("9", "last"),
    ]


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.text(st.sampled_from('ab ,;"éम'), min_size=1).filter(str.strip), min_size=1, max_size=5))
def test_any_plain_lines_round_trip(read_rows, texts):
    assert read_rows("\n".join(texts).encode("utf-8-sig"), "text", "tweets.txt") == texts


def test_a_row_may_span_a_thousand_lines_and_no_more(read_rows):
    rows = "".join(f'{line_count},"a' + "\n" * (line_count - 1) + '"\n' for line_count in (1000, 1001))
    assert read_rows("id,text\n" + rows, "source_id")[:2] == [
        "1000",
        (1002, "A cell is too long, or its quote is never closed."),
    ]
