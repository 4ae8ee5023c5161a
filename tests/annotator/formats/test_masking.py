import phonenumbers
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotator.formats.masking import has_contact_details, mask_contact_details


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Call +977-1-4200105 or (01) 555 0199.", "Call [phone] or [phone]."),
        ("Sita (9841234567), ९८४१२३४५६७, +1 (212) 555-0199", "Sita ([phone]), [phone], [phone]"),
        ("06.12.34.56.78 / 612 345 678", "[phone]"),
        ("Rosa 312\u2011555\u20110188, Tom 312\u202f555\u200b0177", "Rosa [phone], Tom [phone]"),
        ("連絡は０８０ー５５５５ー０１８８まで", "連絡は[phone]まで"),
        ("Clinic 4412555/4412556, depot 555-0188", "Clinic [phone]/[phone], depot [phone]"),
        ("Ring 5550000 now, 9841234567 5 people trapped", "Ring [phone] now, [phone] 5 people trapped"),
        ("Ravi 98765 43210 has a boat", "Ravi [phone] has a boat"),
        ("bo.lee @ example.net, bo (at) example (dot) net, bo.lee@exam", "[e-mail], [e-mail], [e-mail]"),
        (
            "MT @ bolee: ask @ bo_lee or @राहत_दल, thanks@bo",
            "MT [handle]: ask [handle] or [handle], thanks[handle]",
        ),
        ("@boさん、水が必要です", "[handle]さん、水が必要です"),
        ("https://wa.me/13125550188?text=hi", "https://wa.me/[phone]?text=hi"),
        ("https://example.net/a?to=bo%40example.net&p=2", "https://example.net/a?to=[e-mail]&p=2"),
        ("facebook.com/profile.php?id=41 t.me/bolee", "facebook.com/profile.php?id=[handle] t.me/[handle]"),
        ("https://maps.example.net/?q=37+Alder+Road", "https://maps.example.net/?q=[address]"),
        ("Two trapped at 37 Alder Street, Apt 4, hurry", "Two trapped at [address], hurry"),
        ("help #9 santa rosa st. or 120 5th Ave NW", "help [address]. or [address]"),
        ("8 rue des Lilas, Calle del Sol 25, Lindenstraße 5", "[address], [address], [address]"),
        ("Write to a.b+c@relief.example.org.", "Write to [e-mail]."),
        ("RT @ana_1: ask @bo.bsky.social, @cy@example.org.", "RT [handle]: ask [handle], [handle]."),
        (
            "https://twitter.com/ana/status/591974595525128195",
            "https://twitter.com/[handle]/status/591974595525128195",
        ),
    ],
)
def test_contact_details_are_masked(text, expected):
    assert mask_contact_details(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "7.8 quake, 1,200,000 hit, 2 500 000 tents",
        "2015-04-25 14:03 and 25.04.2015",
        "2014-2015",
        "27.71724, 85.32401",
        "meet @ 5, or @6pm @ Central School",
        "Death toll rises 4100 - 4600",
        "from 4100-4600 homes to 3400000",
        "killed 8123 17456 injured, 1234567 people affected",
        "Ml:3.9 2016-08-24 03:36:32 UTC, 11/13/18 - 11/19/18",
        "floods of 1998 2007 2017",
        "20 years down the road, 3 cars on Alder Street, 2 lanes of the highway",
        "https://example.net/2019/03/14/flood?page=2 https://x.com/i/web/status/591974595525128195",
    ],
)
def test_figures_dates_and_coordinates_are_not_masked(text):
    assert mask_contact_details(text) == text


@pytest.mark.parametrize("number_format", ["E164", "INTERNATIONAL", "NATIONAL"])
def test_the_example_mobile_number_of_every_country_is_masked(number_format):
    for region in phonenumbers.SUPPORTED_REGIONS:
        number = phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
        if number and len(str(number.national_number)) >= 7:
            text = phonenumbers.format_number(number, getattr(phonenumbers.PhoneNumberFormat, number_format))
            assert mask_contact_details(f"Ask Bo, {text}, for a boat") == "Ask Bo, [phone], for a boat", text


@given(st.integers(0, 10**9 - 1), st.sampled_from(["{} people", "toll: {:,}", "${}"]))
def test_a_quantity_with_a_unit_is_not_masked(value, template):
    assert mask_contact_details(template.format(value)) == template.format(value)


def test_only_ids_that_identify_a_person_have_contact_details():
    personal_ids = [
        "+13125550188-7", "sms_3125550188_20240101", "bo@example.net/4", "at://did:plc:abc/app.bsky.feed.post/3",
        "https://example.net/@bo/109", "https://example.net/users/bo/statuses/109",
    ]  # fmt: skip
    other_ids = [
        "7", "1000001", "591974595525128195", "t3125550188ab12cd-1", "2024-01-01-17",
        "31255501-8812-4abc-8def-312555018812",
    ]  # fmt: skip
    assert list(filter(has_contact_details, personal_ids + other_ids)) == personal_ids
