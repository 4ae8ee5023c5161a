"""Find phone numbers in text of any country, and tell them from dates, coordinates and quantities.

A tweet does not say which country's numbering plan applies, and `phonenumbers` finds most runs of 7 to 12
digits valid in some plan. It therefore decides only the runs that their form and context leave open.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import phonenumbers
import regex

MIN_PHONE_DIGITS, MAX_PHONE_DIGITS = 7, 15
# No quantity in a tweet is written with this many digits and no thousands separator.
MIN_NON_QUANTITY_DIGITS = 10
CONTEXT_LENGTH = 40

_VARIANT_PATTERN = regex.compile(
    r"(?P<dash>[\p{Pd}−ー_])|(?P<space>[\p{Zs}\p{Cf}\t])|(?P<dot>[·•・．])|(?P<wide>[＋（）／：])|[\d--0-9]",
    regex.V1,
)
_NON_PHONE_PATTERN = re.compile(
    r"""(?<!\d)(?:
        (?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d | [0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d      # dates
        | (?<!/)[0-3]?\d/[0-3]?\d/\d\d(?!/)
        | [0-2]?\d:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?!-\d{3})                                 # times
        | (?<!\d[.-])(?<!\+)(?:[1-9]?\d\.\d+|1[0-7]\d\.(?:\d{1,3}|\d{5,}))                  # coordinates
          (?!\.\d|-\d{3,}\b(?!\.))
        | (?<!\d,)[1-9]\d{0,2}(?:,\d{3})+                                                   # amounts
        | \d{16,}                                                                           # post ids
    )(?!\d)""",
    re.VERBOSE,
)
# Groups of digits with separators. A group that is a whole number by itself ends the run.
_CANDIDATE_PATTERN = re.compile(
    r"(?:\(?\+ ?|\()?(?<!\d)(?:\d{1,6}+(?: {0,2}[-./()][ (]{0,2}| {1,3})(?=\d))*+\d++"
)
_PHONE_CUE_PATTERN = re.compile(
    r"(?:\b(?:call|calling|dial|ring|text|sms|contact|cell|mob|mobile|tel|telf|ph|phone|fax|hotline|helpline"
    r"|whatsapp|viber|tel[eé]fono|llam\w+|ligue|appelez|chiama\w*)s?|फोन|संपर्क|सम्पर्क|電話|电话|[☎📞])"
    r"(?:\W+(?:us|me|him|her|them|at|on|al|le|no|number|numbers|is))*\W*$",
    re.IGNORECASE,
)
_QUANTITY_PREFIX_PATTERN = re.compile(
    r"(?:[$€£¥₹₱]|\b(?:rs|usd|php|inr|npr|toll|population|about|around|over|nearly|approx|least|than))\W*$",
    re.IGNORECASE,
)
_QUANTITY_SUFFIX_PATTERN = re.compile(
    r" ?(?:%|(?:people|persons|personas|pessoas|families|children|homes|houses|households|dead|deaths|killed"
    r"|injured|missing|affected|displaced|acres|hectares|km|kg|litres|liters|gallons|tons|tonnes|dollars|euros"
    r"|rupees|pesos)\b)",
    re.IGNORECASE,
)
_YEARS_PATTERN = re.compile(r"(?:(?:18|19|20)\d\d\b\D*)+")
_THOUSANDS_PATTERN = re.compile(r"\d{1,3}(?:[ .]\d{3}){2}")


def find_phone_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the `(start, end)` offsets of the phone numbers in `text`, in order."""
    # Both substitutions preserve offsets.
    normalized_text = _VARIANT_PATTERN.sub(_normalize_character, text)
    normalized_text = _NON_PHONE_PATTERN.sub(lambda match: "x" * len(match[0]), normalized_text)
    for match in _CANDIDATE_PATTERN.finditer(normalized_text):
        start, end = match.span()
        if end - start < MIN_PHONE_DIGITS:
            continue
        prefix = normalized_text[max(start - CONTEXT_LENGTH, 0) : start]
        if _is_phone_number(match[0], prefix, normalized_text[end : end + CONTEXT_LENGTH]):
            yield start + (match[0].startswith("(") and ")" not in match[0]), end


def _normalize_character(match: regex.Match[str]) -> str:
    if match.lastgroup == "wide":
        return unicodedata.normalize("NFKC", match[0])
    separators = {"dash": "-", "space": " ", "dot": "."}
    return separators[match.lastgroup] if match.lastgroup else str(int(match[0]))


def _is_phone_number(candidate: str, prefix: str, suffix: str) -> bool:
    """Return whether `candidate`, a run of ASCII digit groups between `prefix` and `suffix`, is a phone."""
    groups = re.findall(r"\d+", candidate)
    digits = "".join(groups)
    if len(digits) < MIN_PHONE_DIGITS:
        return False
    if "+" in candidate or digits[0] == "0":
        return True
    if _PHONE_CUE_PATTERN.search(prefix):
        return True
    is_serial_number = re.match(r"[A-Za-z]\d", suffix)
    if is_serial_number or _is_quantity(candidate.lstrip("("), groups, prefix, suffix):
        return False
    # A truncated number, or several numbers in a row, is valid in no plan.
    if len(groups) > 2 or suffix.lstrip().startswith(("…", "...")):
        return True
    if len(groups[-1]) >= MIN_PHONE_DIGITS:
        return len(groups[-1]) < MIN_NON_QUANTITY_DIGITS or _is_valid_in_any_plan(groups[-1], 0)
    # A local number has no area code, so its plan cannot validate it. Most have the form 555-0143.
    is_local_number = len(groups[0]) in (3, 4) and len(groups[1]) == 4
    return is_local_number or _is_valid_in_any_plan(digits, len(groups[0]))


def _is_quantity(candidate: str, groups: list[str], prefix: str, suffix: str) -> bool:
    """Return whether `candidate` is a number, a pair or range of numbers, or a list of years."""
    if _YEARS_PATTERN.fullmatch(candidate):
        return True
    numbers = ["".join(groups)] if _THOUSANDS_PATTERN.fullmatch(candidate) else groups
    if len(numbers) > 2 or any(
        number[0] == "0" or len(number) >= MIN_NON_QUANTITY_DIGITS for number in numbers
    ):
        return len(numbers) == 1 and numbers[0].endswith("000000")
    if _QUANTITY_PREFIX_PATTERN.search(prefix) or _QUANTITY_SUFFIX_PATTERN.match(suffix):
        return True
    if len(numbers) == 1:
        return numbers[0].endswith("0000")
    low, high = map(int, numbers)
    return low < high <= 10 * low and low % 50 == high % 50 == 0


@lru_cache(maxsize=10_000)
def _is_valid_in_any_plan(digits: str, split_index: int) -> bool:
    """Return whether `digits` is a valid international number, or a valid national one in some country.

    Unless `split_index` is 0, that country must write the number with a separator at that index.
    """
    for country_code in phonenumbers.supported_calling_codes():
        national_digits = [digits]
        if not split_index and digits.startswith(str(country_code)):
            national_digits.append(digits.removeprefix(str(country_code)))
        for national_number in national_digits:
            number = phonenumbers.PhoneNumber(country_code, int(national_number))
            if phonenumbers.is_possible_number(number) and phonenumbers.is_valid_number(number):
                formatted = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.INTERNATIONAL)
                groups = re.findall(r"\d+", formatted)[1:]
                if any(len("".join(groups[:count])) == split_index for count in range(len(groups))):
                    return True
    return False
