import json

import pytest
import xlsxwriter

from annotator.formats.places import read_places
from annotator.formats.rows import FormatError


def read_rows(path):
    return [
        (place.name, place.code, place.aliases, place.parent and place.parent.name, place.point)
        for place in read_places(path)
    ]


def encode_features(*features):
    features = [{"type": "Feature", "properties": values, "geometry": shape} for values, shape in features]
    return json.dumps({"type": "FeatureCollection", "features": features})


def test_a_boundary_workbook_gives_every_level_below_the_country(tmp_path):
    sheets = [
        [["ADM0_EN", "ADM0_PCODE"], ["Orland", "OR"]],
        [
            ["ADM1_EN", "ADM1_NE", "ADM1ALT1_EN", "ADM1_PCODE", "ADM0_PCODE"],
            ["Vale", "भेल", "Dale", "OR1", "OR"],
        ],
        [["admin2Name_en", "admin2Pcode", "admin1Name_en", "admin1Pcode"], ["Quay", "OR11", "Vale", "OR1"]],
    ]
    with xlsxwriter.Workbook(path := tmp_path / "boundaries.xlsx") as workbook:
        for rows in sheets:
            worksheet = workbook.add_worksheet()
            for row_index, row in enumerate(rows):
                worksheet.write_row(row_index, 0, row)
    assert read_rows(path) == [
        ("Vale", "OR1", ["भेल", "Dale"], None, None),
        ("Quay", "OR11", [], "Vale", None),
    ]
    assert [place.kind for place in read_places(path)] == ["province", "district"]


@pytest.mark.parametrize(
    "table",
    [
        "Location,Code,Title,Above,Y,X\n#country+code,#adm+code,#adm+name,#adm+code+parent,#geo+lat,#geo+lon\n"
        "ORL,OR11,Quay,OR1,1.5,-2\nORL,OR1,Vale,ORL,,\n",
        "#adm1+name,#adm1+code,#loc+name,#loc+code,#geo+lat,#geo+lon\nVale,OR1,Quay,OR11,1.5,-2\n",
        "name;pcode;parent;lat;lon\nQuay;OR11;vale;1,5;-2\nVale;OR1;;;\n",
    ],
)
def test_a_table_gives_parents_and_coordinates(write_file, table):
    expected = [("Vale", "OR1", [], None, None), ("Quay", "OR11", [], "Vale", (1.5, -2))]
    assert read_rows(write_file(table)) == expected


def test_a_feature_is_located_at_the_centroid_of_its_largest_polygon(write_file):
    island, mainland = [[9, 9], [10, 9], [9, 10], [9, 9]], [[0, 0], [1, 0], [4, 0], [4, 2], [0, 2], [0, 0]]
    document = encode_features(
        (
            {"ADM1_EN": "Vale", "ADM1_PCODE": 1},
            {"type": "MultiPolygon", "coordinates": [[island], [mainland]]},
        ),
        (
            {"name": "Quay", "aliases": ["Key", "Kai"], "parent": 1},
            {"type": "Point", "coordinates": [3, 4, 0]},
        ),
        ({"name": "Moor"}, None),
    )
    assert read_rows(write_file(document)) == [
        ("Vale", "1", [], None, pytest.approx((1, 2))),
        ("Moor", "", [], None, None),
        ("Quay", "", ["Key", "Kai"], "Vale", (4, 3)),
    ]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("name,pcode,parent\nVale,1,2\nQuay,2,1\n", "form a cycle"),
        ("name,lat,lon\nVale,north,3\n", "Line 2: .* not decimal degrees"),
        ("name,lat,lon\nVale,inf,3\n", "Line 2: .* out of range"),
        (encode_features(({"name": "Vale"}, {"type": "Point", "coordinates": [5e5, 3e6]})), "Use WGS 84"),
        (encode_features(({"name": "Vale"}, {"type": "Polygon", "coordinates": [1]})), "Feature 1 is not"),
        (encode_features(({"title": "Vale"}, None)), "Feature 1: The place has no name"),
        ('{"name": "Vale"}', "not a GeoJSON FeatureCollection"),
        ('{"features": [', "not valid JSON"),
    ],
)
def test_an_invalid_list_is_rejected_with_its_cause(write_file, content, expected_message):
    with pytest.raises(FormatError, match=expected_message):
        read_places(write_file(content))
