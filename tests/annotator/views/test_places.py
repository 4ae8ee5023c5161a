from django.core.files.uploadedfile import SimpleUploadedFile

from annotator.services.indexes import place_mentions
from tests.builders import add_tweets, import_place_list
from tests.file_builders import read_csv_rows


def test_the_download_includes_unmentioned_places_and_only_administrators_change_the_list(
    project, dated_groups, login_as
):
    assert read_csv_rows(login_as("analyst").get("/p/flood/places/?csv=1"))[1:] == [
        ["Ashby", "", "A1", "", "3", "3", "0", "0"],
        ["'=Brindle", "", "B2", "", "0", "0", "0", "0"],
    ]
    for role, expected in (("analyst", "Ashby"), ("administrator", "Corvale")):
        login_as(role).post(
            "/p/flood/places/list/", {"file": SimpleUploadedFile("ours.csv", b"name\nCorvale\n")}
        )
        assert place_mentions.get_gazetteer_entries(project)[0].name == expected


def test_no_place_is_reported_as_unmentioned_before_extraction_completes(project, dated_groups, login_as):
    client = login_as("analyst")
    assert "No tweet names 1 of the 2 listed places" in client.get("/p/flood/places/").text
    add_tweets(project, ["Brindle is cut off"])
    for page in ("places/", "report/"):
        text = client.get(f"/p/flood/{page}").text
        assert ("still being" in text, "listed places" in text) == (True, False)


def test_an_analyst_sets_the_area_and_the_map_shows_mentioned_and_unmentioned_places(
    project, login_as, tmp_path
):
    add_tweets(project, ["No water in Lalitpur", "Aid from Delhi"])
    client = login_as("analyst")
    client.post("/p/flood/places/area/", {"area": "Nepal"})
    client.post("/p/flood/places/names/", {"name": "Delhi", "action": "dismiss"})
    import_place_list(project, tmp_path, "name,lat,lon\nBrindle,28,84\n")
    rows = read_csv_rows(client.get("/p/flood/places/?csv=place-map"))[1:]
    assert [(name, count, round(float(latitude))) for name, count, latitude, _ in rows] == [
        ("Pātan", "1", 28),
        ("Brindle", "0", 28),
    ]
    response = client.get("/p/flood/places/")
    assert response.context["ranking"].far_rows == []
    _, _, borders, bubbles, _ = response.context["chart"].series
    assert any(borders.y)
    assert "No water in Lalitpur" in client.get(bubbles.links[0]).text
