"""Normalized cue words for recognizing place names."""


def parse_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


LOCATIVE_PREPOSITIONS = parse_word_set(
    """
    in at near around outside across en em nel perto cerca στην στη στο في
    """
)
# Prepositions that often precede a person or an organization too.
DIRECTIONAL_PREPOSITIONS = parse_word_set("from to of into hit hits reach reached reaches de a di")
LOCATIVE_POSTPOSITIONS = parse_word_set("में मा")
PLACE_TYPE_WORDS = parse_word_set(
    """
    district districts distt dist county counties parish province provinces region village villages town
    township city municipality vdc area areas ward island valley जिल्ला जिले
    """
)
COMPASS_WORDS = parse_word_set(
    """
    north south east west northern southern eastern western central southeast southwest northeast northwest
    """
)
STORM_WORDS = parse_word_set("hurricane cyclone typhoon storm huracan ciclon ciclone tifon ouragan")
PERSONAL_TITLES = parse_word_set(
    """
    mr mrs ms dr sir president pm gov governor sen senator rep mayor minister ambassador
    """
)
CALENDAR_WORDS = parse_word_set(
    """
    january february march april may june july august september october november december jan feb mar apr
    jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday saturday sunday christmas
    """
)

COUNTRY_ALIASES = {
    "AE": ("UAE",),
    "CD": ("DR Congo", "DRC"),
    "CI": ("Côte d'Ivoire",),
    "CZ": ("Czech Republic",),
    "GB": ("UK", "U.K.", "Britain", "Great Britain", "England"),
    "MM": ("Burma",),
    "NL": ("Netherlands", "Holland"),
    "NZ": ("NZ",),
    "PS": ("Palestine",),
    "TR": ("Turkey", "Türkiye"),
    "US": ("US", "U.S.", "USA", "U.S.A.", "United States of America"),
}
NON_PLACE_WORDS = COMPASS_WORDS | CALENDAR_WORDS | STORM_WORDS | PLACE_TYPE_WORDS | {"america"}
