"""Size and rate limits of API requests, as documented in docs/api.md."""

from annotator.formats.limits import MB

MAX_BODY_BYTES = 16 * MB
MAX_TWEETS = 5000
MAX_LABELS = 5000
# Texts are encoded synchronously, within the request.
MAX_TEXTS = 500
MAX_WEBHOOK_BYTES = 2 * MB
MAX_WEBHOOK_MESSAGES = 500
MAX_PAGE_SIZE = 1000
MAX_REQUESTS_PER_MINUTE = 6000
MAX_AUTH_FAILURES_PER_MINUTE = 60
