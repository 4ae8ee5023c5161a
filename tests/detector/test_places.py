import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.places import Gazetteer, Place, index, inference
from detector.places.types import Context

WARD = Place("Ward Nine", ("W9", "वडा नौ", "第九区"), "NP-009")
CUSTOM_GAZETTEER = Gazetteer([WARD, Place("Ward"), Place("São Brás"), Place("")])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Tremors in Kathmandu, Nepal. kathmandu again", ["Kathmandu", "Nepal"]),
        ("#Kathmandu #PrayForNepal #puertorico", ["Kathmandu", "Nepal", "Puerto Rico"]),
        ("New Mexico is dry", ["New Mexico"]),
        ("नेपाल में भूकंप", ["Nepal"]),
        ("Flooding in Sao Paulo and the UK", ["São Paulo", "United Kingdom"]),
        ("Nice work, Police. Reading on my Mobile in March. God Save us, Hurricane Harvey", []),
        ("Floods in Reading, England and near Nice, France", ["Reading", "United Kingdom", "Nice", "France"]),
        ("Batman sent a Hercules aircraft. HELP US", []),
        ("Rain in Manicaland and काठमाडौं", ["Manicaland", "Kathmandu"]),
        ("@Kathmandu http://example.org/Nepal", []),
    ],
)
def test_the_world_gazetteer_finds_places_and_not_common_words(text, names):
    assert [place.name for place in Gazetteer.world().find(text)] == names


@pytest.mark.parametrize("text", ["ward NINE!", "at w9", "#WardNine", "#wardnine", "वडा नौ मा", "在第九区有"])
def test_a_custom_place_is_found_by_any_name_in_any_script(text):
    assert CUSTOM_GAZETTEER.find(text) == [WARD]


def test_only_whole_words_match_and_accents_are_optional():
    assert [place.name for place in CUSTOM_GAZETTEER.find("Towards SAO BRAS, wards, ward")] == [
        "São Brás",
        "Ward",
    ]


@given(st.text())
def test_a_place_is_found_after_any_text(text):
    assert WARD in CUSTOM_GAZETTEER.find(f"{text} W9")


@pytest.mark.parametrize("name", ["ວຽງຈັນ", "ភ្នំពេញ", "ရန်ကုန်"])
def test_a_name_in_an_unspaced_script_is_found_with_or_without_spaces(name):
    gazetteer = Gazetteer([Place(name)])
    assert gazetteer.find(f"SOS {name} now") == gazetteer.find(f"{name[0]}{name}{name[0]}") == [Place(name)]


@pytest.mark.parametrize(
    ("area_code", "text", "expected"),
    [
        ("NP", "India sends tents to Lalitpur", [("India", "IN"), ("Pātan", "NP")]),
        ("NP", "Rain in Lalitpur, India", [("Lalitpur", "IN"), ("India", "IN")]),
        ("NP", "Gorkha and Sindhupalchok need tents", [("Gorkha", "NP"), ("Sindhupalchok", "NP")]),
        ("NP", "No water in Buzi", []),
        ("MZ", "No water in Buzi", [("Búzi", "MZ")]),
        ("GT", "Derrumbe en San Marcos", [("San Marcos", "GT")]),
        (
            "US-TX",
            "Boats in Victoria OR Rockport, TX",
            [("Victoria", "US"), ("Rockport", "US"), ("Texas", "US")],
        ),
    ],
)
def test_names_resolve_within_the_area_unless_a_neighbour_says_otherwise(area_code, text, expected):
    gazetteer = Gazetteer(context=Context((index.get_place(area_code),)))
    assert [(place.name, place.country) for place in gazetteer.find(text)] == expected


def test_the_area_is_inferred_from_towns_and_a_storm_is_not_one_of_them():
    texts = ["Hurricane Harvey floods Houston", "Shelters open in Galveston", "Lost in Harvey"] * 4
    context = inference.infer_context([*texts, "Greetings from Paris"], Context())
    assert [region.code for region in context.area] == ["US-TX"]
    assert Gazetteer(context=context).find("Lost in Harvey") == []


def test_unknown_names_and_variant_spellings_are_suggested():
    texts = ["Slides in Tarrowick", "Tents for Sindhupalchowk district", "Thanks Quenbrill"] * 3
    names = inference.find_unknown_names(texts, [], Context((index.get_place("NP"),)))
    assert [
        (name.name, name.similar_place and name.similar_place.name, name.is_learned) for name in names
    ] == [
        ("Sindhupalchowk", "Sindhupalchok", False),
        ("Tarrowick", None, True),
    ]


@given(st.text())
def test_every_spelling_is_part_of_the_text(text):
    text = f"#PuertoRico {text} in Sri  Lanka"
    assert all(spelling in " ".join(text.split()) for _, spelling in Gazetteer.world().find_mentions(text))
