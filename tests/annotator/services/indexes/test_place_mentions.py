import pytest
from django.http import QueryDict

from annotator.models.places import Mention, PlaceScanState
from annotator.services.common.exceptions import ServiceError
from annotator.services.indexes import place_corrections, place_mentions
from annotator.services.projects.class_set import ClassSet
from annotator.services.reports import place_counts
from annotator.services.tweets import deletion, periods
from detector.places import Place
from tests.builders import add_tweets, import_place_list, label_groups, update_rollups


def get_place_ranking(project, **options):
    period = periods.parse_period(project, QueryDict(), "all")
    ranking = place_counts.rank_places(project, period, list(ClassSet(project))[:1], 10, **options)
    rows = [
        (row.place.code or row.place.name, row.tweet_count, *row.class_counts.values())
        for row in ranking.rows
    ]
    return rows, [place.name for place in ranking.unmentioned_places]


def test_a_place_list_adds_to_the_gazetteer(project, tmp_path):
    groups = add_tweets(
        project, ["No water in Kathmandu", "#Kathmandu and Patan", "RT @a: #Kathmandu and Patan"]
    )
    label_groups(project, groups[:1], "water")
    update_rollups(project)
    assert get_place_ranking(project)[0][0] == ("Kathmandu", 2, 1)
    assert place_mentions.get_gazetteer_entries(project) == []

    import_place_list(project, tmp_path, "name,aliases,pcode\nLalitpur,Patan;ललितपुर,NP25\nGorkha,,NP36\n")
    assert get_place_ranking(project) == ([("Kathmandu", 2, 1), ("NP25", 1, 0)], ["Gorkha"])
    assert place_mentions.get_gazetteer_entries(project) == [
        Place("Lalitpur", ("Patan", "ललितपुर"), "NP25"),
        Place("Gorkha", (), "NP36"),
    ]
    assert (project.places.count(), Mention.objects.count()) == (3, 3)

    label_groups(project, add_tweets(project, ["ललितपुर में पानी नहीं", "Gorkha is dry"])[1:], "water")
    update_rollups(project)
    assert get_place_ranking(project) == ([("Kathmandu", 2, 1), ("NP25", 2, 0), ("NP36", 1, 1)], [])
    assert get_place_ranking(project, sort_class_id=ClassSet(project).ids[0])[0][1] == ("NP36", 1, 1)

    place_mentions.delete_place_list(project, None)
    update_rollups(project)
    assert get_place_ranking(project)[0][0] == ("Kathmandu", 2, 1)


def test_a_name_that_two_places_share_counts_for_both(project, tmp_path):
    add_tweets(project, ["Ashby is flooded", "Old Town too"])
    import_place_list(project, tmp_path, "name,aliases,pcode\nAshby,,A1\nASHBY,Old Town,A2\n")
    assert get_place_ranking(project) == ([("A2", 2, 0), ("A1", 1, 0)], [])


def test_a_place_list_with_irregular_formatting_is_normalized(project, tmp_path):
    csv_text = "\ufeffP-Code;Place name;Other names\r\n"
    csv_text += "007; Port  Ash ;Ash, The Port\r\n\r\n007;Port Ash;Quay\r\nn/a;Brindle;-\r\n"
    import_place_list(project, tmp_path, csv_text)
    assert place_mentions.get_gazetteer_entries(project) == [
        Place("Port Ash", ("Ash", "The Port", "Quay"), "007"),
        Place("Brindle"),
    ]


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        ("name,pcode\n", "lists no place"),
        ("district,pcode\nAshby,A1\n", "needs a column “name”"),
        ("name,pcode\nAshby,A1\n,A2\n", "Line 3: The place has no name"),
        (f"name,pcode\nAshby,{'9' * 61}\n", "Line 2: .* longer than 60"),
    ],
)
def test_an_invalid_place_list_is_rejected_and_the_previous_list_is_retained(
    project, tmp_path, table, expected_message
):
    import_place_list(project, tmp_path, "name\nBrindle\n")
    with pytest.raises(ServiceError, match=expected_message):
        import_place_list(project, tmp_path, table)
    assert place_mentions.get_gazetteer_entries(project) == [Place("Brindle")]


NEPAL_TEXTS = [
    "Tents in Kathmandu",
    "Nepal needs help",
    "Slides in Nepal",
    "No water in Lalitpur",
    "Aid from Delhi",
]


def get_mentioned_names(project, is_in_area=True):
    update_rollups(project)
    ranking = place_counts.rank_places(project, periods.parse_period(project, QueryDict(), "all"), [], None)
    return {row.place.name: row.tweet_count for row in (ranking.rows if is_in_area else ranking.far_rows)}


def test_far_places_are_listed_apart_and_a_chosen_area_resolves_names_again(project):
    add_tweets(project, NEPAL_TEXTS)
    assert get_mentioned_names(project) == {"Nepal": 2, "Kathmandu": 1, "Pātan": 1}
    assert get_mentioned_names(project, is_in_area=False) == {"Delhi": 1}
    place_corrections.set_area(project, None, "india")
    assert get_mentioned_names(project) == {"Lalitpur": 1, "Delhi": 1}
    assert not project.places.filter(name="Pātan").exists()
    with pytest.raises(ServiceError, match="no country, province or town “Qqq”"):
        place_corrections.set_area(project, None, "Nepal, Qqq")


def test_the_filter_accepts_aliases_and_codes_in_any_case(project, tmp_path):
    add_tweets(project, NEPAL_TEXTS)
    import_place_list(project, tmp_path, "name,aliases,pcode\nSão Brás,Bras Quay,NP-09\n")
    for name, values in (("Pātan", ["patan", "LALITPUR"]), ("São Brás", ["sao bras", "bras quay", "np-09"])):
        place = project.places.get(name=name)
        for value in (*values, place.filter_value):
            assert place_mentions.find_place_ids(project, value) == [place.id]
    assert place_mentions.find_place_ids(project, "Pat") == []


def test_counts_roll_up_to_parents_and_a_parent_selects_among_namesakes(project, tmp_path):
    add_tweets(project, ["Quarle and Ossimer are cut off", "Ossimer, Tarrowick", "Quarle is dry"])
    table = "ADM1_EN,ADM2_EN,ADM2_PCODE\nKelmarra,Quarle,K1\nKelmarra,Ossimer,K2\nTarrowick,Ossimer,T1\n"
    import_place_list(project, tmp_path, table)
    expected = {("Kelmarra", 2, 0), ("K1", 2, 0), ("K2", 1, 0), ("Tarrowick", 2, 0), ("T1", 2, 0)}
    assert set(get_place_ranking(project)[0]) == expected


@pytest.mark.parametrize(
    "metadata",
    [
        {"District": "gorkha"},
        {"lat": "28.21", "lon": 83.99},
        {"coordinates": {"coordinates": [83.99, 28.21]}},
    ],
)
def test_a_place_column_or_coordinates_locate_a_tweet(project, metadata):
    group = add_tweets(project, [*NEPAL_TEXTS, "We need water"])[-1]
    group.tweets.update(metadata=metadata | {"location": "London"})
    update_rollups(project)
    expected = "Gorkha" if "District" in metadata else "Pokhara"
    assert list(group.mentions.values_list("place__name", "spelling")) == [(expected, "")]


def test_suggested_names_can_be_merged_dismissed_and_restored(project):
    texts = [f"{count} hurt in {name}" for name in ("Tarrowick", "Sindhupalchowk") for count in range(3)]
    add_tweets(project, NEPAL_TEXTS + texts)
    assert get_mentioned_names(project)["Tarrowick"] == 3
    place_corrections.save_rule(project, None, "Sindhupalchowk", "merge")
    place_corrections.save_rule(project, None, "Tarrowick", "dismiss")
    assert get_mentioned_names(project) == {"Sindhupalchok": 3, "Nepal": 2, "Kathmandu": 1, "Pātan": 1}
    assert place_mentions.find_place_ids(project, "sindhupalchowk") == [
        project.places.get(name="Sindhupalchok").id
    ]
    assert place_corrections.get_suggestions(project, PlaceScanState.objects.get()) == []
    place_corrections.delete_rule(project, None, "Tarrowick")
    assert get_mentioned_names(project)["Tarrowick"] == 3

    deletion.delete_tweets(
        project, project.tweets.filter(text__contains="Tarrowick").values_list("id", flat=True)
    )
    assert "Tarrowick" not in get_mentioned_names(project)
    assert "Tarrowick" not in str([PlaceScanState.objects.get().profile, *project.places.values_list("name")])
