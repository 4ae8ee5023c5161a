"""A pattern for street addresses: a house number with a street's name. A street alone is not an address."""

import regex

_NUMBER = r"\d{1,5}(?:-\d{1,5})?(?:-?[A-Za-z](?![\w.]))?(?!\w)"
# These abbreviations and words rarely mean anything but a street, so they match in any case.
_STREET_TYPES = "street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|dr|pkwy|crescent|cres|marg|cir"
# These are common words too, so they match only after a capitalised name.
_AMBIGUOUS_STREET_TYPES = (
    "drive|way|court|ct|place|pl|trail|terrace|circle|close|square|parkway|highway|hwy|loop|gardens|alley"
)
# Words that follow a quantity, a date or a time, and are not part of a street's name.
_STOP_WORDS = (
    "a|an|the|and|or|of|on|in|at|to|for|from|by|near|off|with|into|across|along|between|is|are|was|were|as"
    "|that|this|their|your|our|my|am|pm|people|dead|killed|injured|more|km|miles?|feet|ft|hours?|days?|years?"
)
_NAME_START = rf"(?!(?i:{_STOP_WORDS}) )"
_NAME = rf"{_NAME_START}[\w][\w.'’-]{{0,24}}+"
_CAPITALISED_NAME = rf"{_NAME_START}(?:\p{{Lu}}[\w.'’-]{{0,24}}+|\d{{1,3}}(?:st|nd|rd|th))"
_UNIT = r"(?:\.?,? (?i:apt|apartment|unit|suite|flat)\.? ?#?\w{1,5}\b|\.?,? #\d{1,4}\b)?"
_LEADING_STREET_TYPES = r"Via|Viale|Piazza|Corso|Calle|Carrera|Avenida|Avda?\.?|Av\.|Rua|Travessa|Jalan|Jl\.?"
_PARTICLE = "(?:del?|della|di|d[ao]s?|la|las|los)"

ADDRESS_PATTERN = regex.compile(
    # English: 214 Larch Street NW, Apt 3. The lookbehind excludes times, decimals and route numbers.
    rf"(?:#|(?<![\w$#]|\d[:.,/]|\b[A-Z]{{1,2}}-)){_NUMBER},? (?:"
    rf"(?:{_NAME} ){{1,4}}?(?i:{_STREET_TYPES})"
    rf"|(?:{_CAPITALISED_NAME} ){{1,3}}?(?i:{_AMBIGUOUS_STREET_TYPES})"
    rf")\b(?<!(?i:wall street))(?:\.? [NS][EW]\b)?{_UNIT}"
    # French: 12 rue de la Paix.
    rf"|(?<!\w){_NUMBER}(?: bis)?,? (?i:rue|ruelle|impasse|chemin|avenue|boulevard) "
    rf"(?:(?:de|du|des|la) |[ld]['’]){{0,2}}(?:\p{{Lu}}[\w'’-]*+|(?<=(?:rue|de|du|des|la) )\p{{L}}[\w'’-]*+)"
    # Spanish, Italian, Portuguese and Indonesian: Calle del Sol 25.
    rf"|\b(?i:{_LEADING_STREET_TYPES})(?<!via|VIA) "
    rf"(?:(?:{_PARTICLE}|\p{{Lu}}\p{{Ll}}*+\.?|\d{{1,3}}),? ){{1,4}}?"
    rf"(?:#|(?i:n[oº°]?)\.? ?)?{_NUMBER}(?![:/]\d)"
    # German and Dutch: Lindenstraße 5.
    rf"|\b\p{{Lu}}[\p{{L}}-]{{1,30}}(?:straße|strasse|str\.|gasse|weg|straat|laan) {_NUMBER}"
    # Philippine subdivisions: Blk 12 Lot 6.
    r"|\b(?i:(?:blk|block)\.? ?\d{1,3},? lot\.? ?\d{1,3}|lot\.? ?\d{1,3},? (?:blk|block)\.? ?\d{1,3})\b"
)
