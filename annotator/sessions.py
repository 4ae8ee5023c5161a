"""Django's database sessions and model backend, with plain SQL for the two lookups of every request."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.contrib.sessions.backends import db

from annotator.services.db import auth_queries


class SessionStore(db.SessionStore):
    def __init__(self, session_key: str | None = None) -> None:
        # Valid keys are alphanumeric. A cookie may contain NUL, which PostgreSQL rejects in a parameter.
        super().__init__(session_key if session_key and session_key.isalnum() else None)

    def load(self) -> dict[str, Any]:
        if self.session_key and (session_data := auth_queries.select_session_data(self.session_key)):
            return self.decode(session_data)
        # The base class discards the key of a missing or expired session, which prevents session fixation.
        return super().load()


class Backend(ModelBackend):
    """Sessions store this class's dotted path, so it must not be renamed or moved."""

    def get_user(self, user_id: int) -> User | None:
        return auth_queries.select_active_user(user_id)
