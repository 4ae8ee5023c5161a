"""The text of a notification message."""

from collections.abc import Sequence

from django.conf import settings
from django.utils.text import Truncator

from annotator.formats.masking import mask_contact_details
from annotator.models.alerts import Destination, Notification
from annotator.services.common.formatting import format_count

MAX_LISTED_COUNT = 5
MAX_QUOTE_LENGTH = 280
# Chat services act on <!channel>, <@user> and @everyone even in plain text, so these become look-alikes.
_INERT_CHARACTERS = str.maketrans("<>@", "‹›＠")


def _to_inert_line(text: str) -> str:
    return " ".join(text.translate(_INERT_CHARACTERS).split())


def _format_item(notification: Notification, masked: bool) -> str:
    line = notification.text
    quote = notification.group.text if notification.group else getattr(notification.proposal, "name", "")
    if quote:
        # Masking comes first, since a truncated phone number would not be recognized.
        line += f": “{Truncator(mask_contact_details(quote) if masked else quote).chars(MAX_QUOTE_LENGTH)}”"
    link = f"\n{settings.UPWELL_URL}{notification.path}" if settings.UPWELL_URL else ""
    return _to_inert_line(line) + link


def format_message(
    destination: Destination, listed: Sequence[Notification], total_count: int
) -> tuple[str, str]:
    """Return the title and body of a message that lists `listed`, and counts the rest of `total_count`."""
    items = [_format_item(notification, destination.masked) for notification in listed]
    if total_count > len(listed):
        items.append(f"And {total_count - len(listed):,} more, which you can read in Upwell.")
    title = f"Upwell, {destination.project.name}: {format_count(total_count, 'alert')}"
    return _to_inert_line(title), "\n\n".join(items)
