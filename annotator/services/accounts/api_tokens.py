"""Creating, revoking and authenticating API tokens."""

from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from annotator.models.projects import ActionKind, Project
from annotator.models.tokens import COLLECTOR_ROLE, Token
from annotator.services.common import secret_tokens
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.projects import audit_log
from annotator.services.projects.permissions import ROLE_PERMISSIONS, Permissions, get_project_access

# The prefix lets people and secret scanners recognise a token.
TOKEN_PREFIX = "upw_"
# `Token.used_at` is updated at most this often, so that read requests rarely wait for the write lock.
LAST_USED_UPDATE_INTERVAL = timedelta(minutes=10)
_TOKEN_PERMISSIONS = ROLE_PERMISSIONS | {COLLECTOR_ROLE: Permissions(COLLECTOR_ROLE, read=False, post=True)}


@dataclass(frozen=True)
class TokenPrincipal:
    """An authenticated API caller: the token, its project, its owner and the effective permissions."""

    token: Token
    project: Project
    user: User
    permissions: Permissions


def create_token(project: Project, owner: User, name: str, role: str, nonce: str = "") -> str:
    """Create a token and return its secret. Only the hash and the last four characters are stored.

    The call is idempotent for a non-empty `nonce`.
    """
    secret = TOKEN_PREFIX + secret_tokens.derive_secret(nonce, "token", project.id, owner.id, name, role)
    digest = secret_tokens.hash_secret(secret)
    with project_transaction(project):
        if not audit_log.find_by_idempotency_key(project, digest):
            project.tokens.create(owner=owner, name=name, role=role, digest=digest, secret_suffix=secret[-4:])
            article = "a" if role == COLLECTOR_ROLE else "an"
            summary = f"made the API token {name}, with the rights of {article} {role}"
            audit_log.log_action(project, owner, ActionKind.TOKEN, summary, digest)
        elif not project.tokens.filter(digest=digest).exists():
            raise ServiceError(f"The token {name} has been revoked. Make a new one if you need it.")
    return secret


def revoke_token(project: Project, user: User, token: Token) -> None:
    with project_transaction(project):
        project.tokens.filter(id=token.id).delete()
        audit_log.log_action(project, user, ActionKind.TOKEN, f"revoked the API token {token.name}")


def authenticate_token(secret: str) -> TokenPrincipal | None:
    """Return the principal of `secret`, or None if the token is unknown or its owner has no access.

    Its permissions are the intersection of those of the token's role and those that its owner has now.
    """
    matching_tokens = Token.objects.filter(digest=secret_tokens.hash_secret(secret), owner__is_active=True)
    token = matching_tokens.select_related("owner", "project").first()
    if not token or not (project_access := get_project_access(token.owner, token.project.slug)):
        return None
    project, owner_permissions = project_access
    token_permissions = _TOKEN_PERMISSIONS[token.role]
    if not token.used_at or timezone.now() - token.used_at > LAST_USED_UPDATE_INTERVAL:
        Token.objects.filter(id=token.id).update(used_at=timezone.now())
    effective_permissions = Permissions(
        owner_permissions.role if token_permissions.manage else token_permissions.role,
        read=token_permissions.read,
        post=token_permissions.post and owner_permissions.post,
        label=token_permissions.label and owner_permissions.label,
        export=token_permissions.export and owner_permissions.export,
        manage=token_permissions.manage and owner_permissions.manage,
    )
    return TokenPrincipal(token, project, token.owner, effective_permissions)
