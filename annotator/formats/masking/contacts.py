"""Mask contact details in text, in the URLs that it contains, and in ids."""

from collections.abc import Callable
from urllib.parse import unquote_plus

import regex

from annotator.formats.masking.addresses import ADDRESS_PATTERN
from annotator.formats.masking.phones import MIN_NON_QUANTITY_DIGITS, find_phone_spans

# A word character of a script that separates words, so that a match cannot extend over a whole sentence.
_WORD = r"[\w--\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_LOCAL_PART = rf"(?<![{_WORD}.+%@＠-])(?!(?i:rt|mt|via|cc) ?@)[{_WORD}.+%-]++"
_MAIL_PROVIDER = r"(?i:gmail|hotmail|yahoo|outlook|icloud|protonmail)\b"
_DOT = r"(?:\.|(?i: ?[\[(]dot[\])] ?| dot ))"
_DOMAIN = rf"[{_WORD}-]++(?:{_DOT}[{_WORD}-]++)"
_EMAIL_PATTERN = regex.compile(
    rf"{_LOCAL_PART}(?:"
    rf"(?:[@＠] ?| [@＠] | ?(?i:[\[(]at[\])]) ?)(?!www\.)(?=[\w-]*+{_DOT}[\w.-]*\p{{L}}{{2}})"
    rf"(?!\d\d?(?:\.\d\d)?[ap]m|\w\w\.\w++(?!\.)){_DOMAIN}+"
    rf"|[@＠]{_DOMAIN}+"
    rf"| (?:[@＠]|at )(?={_MAIL_PROVIDER}{_DOT}){_DOMAIN}+"
    rf"| at (?=[\w-]++ dot ){_DOMAIN}+"
    # Without a top-level domain, only a cue distinguishes an address from a handle that follows a word.
    r"|(?<=[A-Za-z0-9][._][A-Za-z0-9]+)@[A-Za-z][\w-]*+"
    rf"|(?<=[A-Za-z0-9])@(?:{_MAIL_PROVIDER}|[A-Za-z][\w-]*+(?=\.?…| ?\.\.\.))"
    r")",
    regex.V1,
)
_HANDLE_NAME = rf"(?:{_WORD}++(?:[.-]{_WORD}++)*+|\w++)"
_HANDLE_PATTERN = regex.compile(
    # Twitter, Bluesky (@ana.bsky.social) and Mastodon (@ana@example.org), but not a time (@5pm).
    rf"[@＠]\p{{Cf}}*(?!\d\d?(?:[:.]\d\d)?(?i:[ap]m)?\b){_HANDLE_NAME}(?:@{_DOMAIN}+)?"
    # "@ " usually means "at", so a spaced handle needs a cue before it, an underscore or final digits.
    rf"|(?<=\b(?i:rt|mt|via|cc|follow|dm):? ?)[@＠] {_HANDLE_NAME}"
    r"|[@＠] (?=\w*_|\p{L}{3,}\d++\b|\p{L}\w*+: )\w++"
    # An AT Protocol account id.
    r"|\bdid:(?:plc|web):[\w.-]++",
    regex.V1,
)
_PROFILE_PREFIX = (
    r"\b(?:(?:twitter|x|instagram|facebook|fb|venmo|github)\.com/(?:#!/)?|(?:t|m|paypal|telegram)\.me/"
    r"|bsky\.app/profile/|linkedin\.com/in/|youtube\.com/c/|(?<=\.[a-z]{2,}/)(?:u|users?)/)"
)
_PROFILE_PATTERN = regex.compile(
    rf"({_PROFILE_PREFIX})(?!(?:i|intent|hashtag|search|p|watch|profile\.php)(?![\w.-]))(?:people/)?[\w.:%-]+",
    regex.IGNORECASE,
)
_URL_PATTERN = regex.compile(
    r"((?:https?://|\bwww\.)\S+|(?<![\w.@-])(?:[\w-]++\.)++[a-z]{2,}+/\S+)", regex.IGNORECASE
)
_URL_COMPONENT_PATTERN = regex.compile(r"[^/?&=#]+")
_PERSONAL_PARAMETER_PATTERN = regex.compile(
    r"((?:[?&;](?:screen_?name|user(?:_?name|_?id)?|handle|via|recipient_id)|profile\.php\?id)=)[^&#]+",
    regex.IGNORECASE,
)
# A hexadecimal digest or a UUID, whose digits are random.
_DIGEST_PATTERN = regex.compile(
    r"(?=\d*+[a-f])[\da-f]{12,}+|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", regex.IGNORECASE
)


def mask_contact_details(text: str) -> str:
    """Return `text` with e-mail addresses, handles, phone numbers and street addresses masked.

    People's names are not masked.
    """
    # Splitting on a capture group puts the URLs at the odd indices.
    parts = _URL_PATTERN.split(text) if "/" in text or "www." in text else [text]
    return "".join(_mask_url(part) if index % 2 else _mask_prose(part) for index, part in enumerate(parts))


def has_contact_details(source_id: str) -> bool:
    """Return whether the id `source_id` contains a handle, an e-mail address or a full phone number.

    A number too short to include an area code is taken for a row number.
    """
    source_id = _DIGEST_PATTERN.sub("x", source_id)
    if _mask_accounts(source_id) != source_id or _PROFILE_PATTERN.search(source_id):
        return True
    if "/" in source_id and _mask_url(source_id, _mask_accounts) != source_id:
        return True
    # A separator can join a phone number to a sequence number or a time, so each group is also tested alone.
    return any(
        part[start] == "+" or sum(map(str.isdecimal, part[start:end])) >= MIN_NON_QUANTITY_DIGITS
        for part in {source_id, *regex.findall(r"\d{10,}", source_id)}
        for start, end in find_phone_spans(part)
    )


def _mask_accounts(text: str) -> str:
    return _HANDLE_PATTERN.sub("[handle]", _EMAIL_PATTERN.sub("[e-mail]", text))


def _mask_prose(text: str) -> str:
    text = _mask_accounts(text)
    if not any(map(str.isdecimal, text)):
        return text
    parts, offset = [], 0
    for start, end in find_phone_spans(text):
        parts += [text[offset:start], "[phone]"]
        offset = end
    return ADDRESS_PATTERN.sub("[address]", "".join([*parts, text[offset:]]))


def _mask_url(url: str, mask_component: Callable[[str], str] = _mask_prose) -> str:
    """Mask the account that `url` names, and each percent-decoded component with `mask_component`."""

    def replace_component(match: regex.Match[str]) -> str:
        component = unquote_plus(match[0]) if "@" not in match[0] else match[0]
        if _DIGEST_PATTERN.fullmatch(component):
            return match[0]
        # A component can be another link, percent-encoded.
        masked = mask_component(_PROFILE_PATTERN.sub(r"\1[handle]", component))
        return match[0] if masked == component else masked

    url = _PERSONAL_PARAMETER_PATTERN.sub(r"\1[handle]", _PROFILE_PATTERN.sub(r"\1[handle]", url))
    return _URL_COMPONENT_PATTERN.sub(replace_component, url)
