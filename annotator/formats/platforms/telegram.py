"""The JSON exports of Telegram Desktop, and the updates of the Bot API."""

from collections.abc import Iterator
from typing import Any

from annotator.formats.platforms.base import (
    Context,
    JsonObject,
    Platform,
    get_object,
    get_objects,
    get_string,
    mark_edited,
    select_keys,
)

_ONE_TO_ONE_CHATS = ("personal_chat", "bot_chat", "saved_messages", "replies", "verification_codes")
_UPDATE_KEYS = ("message", "edited_message", "channel_post", "edited_channel_post")


def _build_id(chat_id: Any, message_id: Any) -> str:
    """Return an id that is unique among chats. The Bot API prefixes a channel's id with -100."""
    chat_key, message_key = (str(value).removesuffix(".0") for value in (chat_id, message_id))
    return f"telegram:{chat_key.removeprefix('-100')}:{message_key}"


def _is_export(export: JsonObject) -> bool:
    if "list" in get_object(export, "chats"):
        return True
    chat_type = get_string(export, "type")
    is_chat_type = chat_type in _ONE_TO_ONE_CHATS or chat_type.startswith(("private_", "public_"))
    return is_chat_type and isinstance(export.get("messages"), list)


def _parse_export(export: JsonObject, context: Context) -> Iterator[JsonObject]:
    if "messages" in export:
        yield from _parse_chat(export, context)
    for key in ("chats", "left_chats"):
        for chat in get_objects(get_object(export, key), "list"):
            if chat.get("type") in _ONE_TO_ONE_CHATS:
                context.count_notice("Personal chats that are skipped unless each is exported alone")
            else:
                yield from _parse_chat(chat, context)


def _parse_chat(chat: JsonObject, context: Context) -> Iterator[JsonObject]:
    for message in get_objects(chat, "messages"):
        text = _join_text_parts(message.get("text")) or get_string(get_object(message, "poll"), "question")
        if message.get("type") == "service" or not text.strip():
            context.count_notice("Service messages and media without text that are skipped")
            continue
        record = {
            "id": _build_id(chat.get("id"), message.get("id")),
            "text": text,
            # `date` is in the exporting computer's time zone. Old exports have nothing else.
            "created_at": message.get("date_unixtime") or message.get("date"),
            "author": message.get("from") or message.get("from_id"),
            "chat": chat.get("name"),
            **select_keys(message, ("forwarded_from", "reply_to_message_id", "location_information")),
        }
        yield mark_edited(record, message.get("edited_unixtime"))


def _join_text_parts(text: Any) -> str:
    """Return a message's text, which is a list of strings and entities if it has any formatting."""
    parts = text if isinstance(text, list) else [text]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "".join(part for part in texts if isinstance(part, str))


def _is_update(update: JsonObject) -> bool:
    return "update_id" in update or any("update_id" in item for item in get_objects(update, "result"))


def _parse_updates(response: JsonObject, context: Context) -> Iterator[JsonObject]:
    for update in get_objects(response, "result") or [response]:
        message: JsonObject = next(filter(None, (get_object(update, key) for key in _UPDATE_KEYS)), {})
        if not (text := get_string(message, "text") or get_string(message, "caption")):
            context.count_notice("Service messages and media without text that are skipped")
            continue
        chat, sender = get_object(message, "chat"), get_object(message, "from")
        record = {
            "id": _build_id(chat.get("id"), message.get("message_id")),
            "text": text,
            "created_at": message.get("date"),
            "author": sender.get("username") or sender.get("first_name") or chat.get("title"),
            "chat": chat.get("title"),
        }
        yield mark_edited(record, message.get("edit_date"))


TELEGRAM_EXPORT = Platform("Telegram", ("messages", "chats"), _is_export, _parse_export)
TELEGRAM_UPDATE = Platform("Telegram", ("update_id", "result"), _is_update, _parse_updates)
