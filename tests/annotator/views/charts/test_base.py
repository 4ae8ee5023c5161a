from datetime import UTC, datetime

import pytest
from django.http import Http404
from django.utils import timezone

from annotator.views.charts.base import Chart, Series, get_csv_response


def build_chart(*series):
    return Chart("volume", "Volume", "Hour", "Tweets", series)


def test_a_table_aligns_series_with_different_x_values():
    chart = build_chart(
        Series("a", [2, 1], [0.123456, 5]), Series("b", [3], [7]), Series("", [2], [1], "rings")
    )

    assert chart.to_table() == (["Hour", "a", "b"], [[1, 5, None], [2, 0.1235, None], [3, None, 7]])


def test_times_are_plotted_in_the_current_zone():
    with timezone.override("Asia/Kathmandu"):
        spec = build_chart(Series("a", [datetime(2015, 4, 25, 6, 11, tzinfo=UTC)], [1])).to_json()

    assert (spec["axis"], spec["series"][0]["x"]) == ("date", ["2015-04-25 11:56"])


def test_numeric_strings_are_categories_in_their_original_order():
    spec = build_chart(Series("a", ["2020", "1999"], [1, 2])).to_json()

    assert (spec["axis"], spec["table"]["rows"]) == ("category", [["2020", 1], ["1999", 2]])


def test_a_download_escapes_spreadsheet_formulas(rf):
    response = get_csv_response(rf.get("/?csv=volume"), [build_chart(Series("=1+1", ["@home"], [-2]))])

    assert response.getvalue().decode("utf-8-sig") == "Hour,'=1+1\r\n'@home,-2\r\n"
    assert response["Content-Disposition"] == 'attachment; filename="volume.csv"'


def test_only_a_chart_of_the_page_can_be_downloaded(rf):
    assert get_csv_response(rf.get("/"), [build_chart()]) is None
    with pytest.raises(Http404):
        get_csv_response(rf.get("/?csv=other"), [build_chart()])
