"""Match a number in a search whatever its thousands separators: 25000, 25,000, 25.000 or 25 000.

The word index stores "25,000" as the terms "25" and "000", without positions. A search therefore looks up the
terms of every spelling, and then checks in the text that the terms of a grouped spelling are adjacent.
"""

import re
from typing import NamedTuple

_SEPARATOR = "[,. '’\u00a0\u2009\u202f٬，]"
# In a query a space separates words, so it is not a thousands separator there.
_QUERY_NUMBER_PATTERN = re.compile(
    r"(?<!\w)(?<!\d[,.'’٬])(?!0)"
    r"(?:\d{4,15}|\d{1,3}(?:[,.'’٬]\d{3}){1,4}|\d\d?(?:,\d\d){1,5},\d{3})"
    r"(?!\w|[,.'’٬]\d)"
)


class SearchNumber(NamedTuple):
    digits: str

    @property
    def groupings(self) -> list[tuple[str, ...]]:
        """The digit groups of the number in thousands and, if that differs, in lakhs and crores."""
        head, tail = self.digits[:-3], self.digits[-3:]
        groupings = [
            (*(head[max(stop - size, 0) : stop] for stop in reversed(range(len(head), 0, -size))), tail)
            for size in (3, 2)
        ]
        return list(dict.fromkeys(groupings))

    @property
    def grouped_pattern(self) -> str:
        """A regular expression for the grouped spellings, valid in Python and in PostgreSQL."""
        spellings = "|".join(_SEPARATOR.join(groups) for groups in self.groupings)
        return rf"(?<!\d)(?<!\d[,.])(?:{spellings})(?!\d|[,.]\d\d\d)"


def extract_numbers(query: str) -> tuple[list[SearchNumber], str]:
    """Return the distinct numbers of 4 to 15 digits in `query`, and `query` without them."""
    digit_strings = (re.sub(r"\D", "", number) for number in _QUERY_NUMBER_PATTERN.findall(query))
    return list(map(SearchNumber, dict.fromkeys(digit_strings))), _QUERY_NUMBER_PATTERN.sub(" ", query)
