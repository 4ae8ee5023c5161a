"""The form that adds or changes a live source."""

from typing import Any

from django import forms

from annotator.models.sources import LiveSource, SourceKind

# For each kind, the label and help text of the fields that it has beyond the common ones.
_KIND_FIELDS: dict[str, dict[str, tuple[str, str]]] = {
    SourceKind.MASTODON: {
        "url": ("Server", "Such as mastodon.social. Upwell reads the public posts that this server knows."),
        "query": ("Hashtag", "Such as #flood."),
        "access_token": ("Access token (optional)", "Some servers need one, with the scope read:statuses."),
    },
    SourceKind.BLUESKY: {
        "query": (
            "Keywords",
            "Separated by commas. A post needs one of them; “flood” also finds “flooding”.",
        ),
        "url": ("Jetstream server", "It sends every Bluesky post, which needs a fast, unmetered connection."),
    },
    SourceKind.FEED: {
        "url": ("Address of the feed", "It may hold a password or a key, so only its host is shown again."),
        "access_token": ("Access token (optional)", "Sent as a bearer token."),
    },
    SourceKind.WEBHOOK: {
        "query": (
            "Field with the message (optional)",
            "For KoboToolbox, the question’s name. Empty finds fields such as text, message and Body.",
        ),
    },
}
DEFAULT_JETSTREAM_URL = "wss://jetstream.us-east.bsky.network"


class SourceForm(forms.Form):
    name = forms.CharField(max_length=100)
    url = forms.CharField(max_length=2000, widget=forms.TextInput({"autocomplete": "off"}))
    query = forms.CharField(max_length=2000)
    access_token = forms.CharField(
        max_length=2000, required=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    silence_hours = forms.IntegerField(
        label="Alert after this many hours without a message",
        help_text="0 turns this alert off.",
        min_value=0,
        max_value=24 * 365,
        initial=LiveSource().silence_hours,
    )
    allow_private_address = forms.BooleanField(
        label="Allow a private or local address",
        help_text="Only for a server on your own network. Only site administrators have this choice.",
        required=False,
    )

    def __init__(self, data: Any, kind: str, source: LiveSource | None, *, is_superuser: bool) -> None:
        """Keep the fields of `kind`. With `source`, they have its values, except for its credentials."""
        super().__init__(data)
        kind_fields = _KIND_FIELDS[kind]
        for name, (label, help_text) in kind_fields.items():
            self.fields[name].label, self.fields[name].help_text = label, help_text
        self.fields["query"].required = kind != SourceKind.WEBHOOK
        self.fields["url"].initial = DEFAULT_JETSTREAM_URL if kind == SourceKind.BLUESKY else ""
        names = ["name", *kind_fields, "silence_hours"]
        if is_superuser and "url" in kind_fields:
            names.append("allow_private_address")
        self.fields = {name: self.fields[name] for name in names if not (source and name == "url")}
        if source:
            self.initial = {name: getattr(source, name) for name in self.fields if name != "access_token"}
            if source.access_token:
                self.fields["access_token"].help_text = "A token is stored. Leave this empty to keep it."
