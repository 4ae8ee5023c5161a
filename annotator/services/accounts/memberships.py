"""A project's members: invitations, roles and removal."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import F, QuerySet
from django.utils import timezone

from annotator.models.invitations import Invitation
from annotator.models.projects import Action, ActionKind, Member, Project, Role
from annotator.models.triage import TriageStatus
from annotator.services.accounts import users
from annotator.services.common import secret_tokens
from annotator.services.common.exceptions import ServiceError
from annotator.services.db.transactions import project_transaction
from annotator.services.projects import audit_log, permissions
from annotator.services.tweets import triage

INVITATION_VALIDITY_DAYS = 7
MAX_INVITATION_USES = 200


def create_invitation(
    project: Project, user: User, role: str, places: int = 1, note: str = "", nonce: str = ""
) -> str:
    """Create an invitation that `places` users can accept, and return its secret.

    Only the secret's hash is stored. The call is idempotent for a non-empty `nonce`.
    """
    secret = secret_tokens.derive_secret(nonce, "invitation", project.id, user.id, role, places, note)
    digest = secret_tokens.hash_secret(secret)
    with project_transaction(project):
        if audit_log.find_by_idempotency_key(project, digest):
            if not find_invitation(secret):
                raise ServiceError("That link has been used, revoked or has expired. Make a new one.")
            return secret
        project.invitations.create(
            digest=digest,
            role=role,
            note=note,
            max_uses=places,
            created_by=user,
            expires_at=timezone.now() + timedelta(days=INVITATION_VALIDITY_DAYS),
        )
        invitees = f"an {role}" if places == 1 else f"{places} {role}s"
        audit_log.log_action(project, user, ActionKind.TEAM, f"invited {invitees}", digest)
    return secret


def get_open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now(), use_count__lt=F("max_uses"))


def find_invitation(secret: str) -> Invitation | None:
    """Return the invitation of `secret` if it is open and its creator still manages the project."""
    invitations = (
        get_open_invitations()
        .filter(digest=secret_tokens.hash_secret(secret))
        .select_related("project", "created_by")
    )
    for invitation in invitations:
        project_access = permissions.get_project_access(invitation.created_by, invitation.project.slug)
        if project_access and project_access[1].manage:
            return invitation
    return None


def revoke_invitation(project: Project, user: User, invitation: Invitation) -> None:
    with project_transaction(project):
        if get_open_invitations().filter(id=invitation.id).update(expires_at=timezone.now()):
            audit_log.log_action(
                project, user, ActionKind.TEAM, f"revoked an invitation for {invitation.role}s"
            )


def accept_invitation(invitation: Invitation, user: User) -> None:
    """Add `user` to the invitation's project, and save `user` if it is new.

    An existing member keeps their role and does not increment `use_count`.
    """
    project = invitation.project
    with project_transaction(project):
        if user.pk and project.members.filter(user=user).exists():
            return
        if user.pk and _was_removed_since_creation(invitation, user):
            raise ServiceError("You were removed from this project after it was made. Ask for a new one.")
        # Password hashing is slow, so both requests of a double click can pass the form's uniqueness check.
        if not user.pk and users.find_user(user.username):
            raise ServiceError(f"The account {user.username} has just been created. If it is yours, log in.")
        if not get_open_invitations().filter(id=invitation.id).update(use_count=F("use_count") + 1):
            raise ServiceError("This invitation has just been used up. Ask for a new one.")
        if not user.pk:
            user.save()
        project.members.create(user=user, role=invitation.role)
        summary = f"joined as an {invitation.role}, invited by {invitation.created_by.username}"
        audit_log.log_action(project, user, ActionKind.TEAM, summary)


def _was_removed_since_creation(invitation: Invitation, user: User) -> bool:
    created_at = invitation.expires_at - timedelta(days=INVITATION_VALIDITY_DAYS)
    return invitation.project.actions.filter(
        kind=ActionKind.REMOVAL, detail__member=user.id, created_at__gte=created_at
    ).exists()


def get_group_invitations(project: Project) -> QuerySet[Invitation]:
    """Return the open invitations for several users. Any member may hold the link of one."""
    return get_open_invitations().filter(project=project, max_uses__gt=1)


def set_role(project: Project, user: User, member: Member, role: str) -> None:
    """Change the role of `member`. Raise `ServiceError` if that would leave no administrator.

    If they lose a permission, the group invitations to their former role expire, because they could regain it
    with a new account.
    """
    if role not in Role.values:
        raise ServiceError(f"A role is one of {', '.join(Role.values)}.", "role")
    with project_transaction(project):
        if stored_member := project.members.filter(id=member.id).exclude(role=role).first():
            if role != Role.ADMINISTRATOR:
                _prepare_demotion(project, member)
                get_group_invitations(project).filter(role=stored_member.role).update(
                    expires_at=timezone.now()
                )
            project.members.filter(id=member.id).update(role=role)
            audit_log.log_action(project, user, ActionKind.TEAM, f"made {member.user.username} an {role}")


def remove_member(project: Project, user: User, member: Member) -> Action:
    """Remove `member`, revoke their API tokens and invitations, and return the logged action.

    All group invitations expire too, because they could rejoin through one with a new account.
    Their labels and audit log entries are retained. Tweets that they own and have not closed become
    unassigned, so that the urgent ones are listed as unclaimed again.
    """
    with project_transaction(project):
        _prepare_demotion(project, member)
        owned_states = project.triage_states.filter(owner=member.user)
        for triage_state in owned_states.exclude(status=TriageStatus.CLOSED):
            triage.update_triage_state(project, user, triage_state.group_id, owner=None)
        project.tokens.filter(owner=member.user).delete()
        get_group_invitations(project).update(expires_at=timezone.now())
        project.members.filter(id=member.id).delete()
        summary = f"removed {member.user.username} from the team"
        return audit_log.log_action(
            project, user, ActionKind.REMOVAL, summary, member=member.user_id, role=member.role
        )


def undo_removal(project: Project, action: Action, user: User | None) -> bool:
    """Restore the membership that `action` removed. Return False if `action` was already undone.

    Raise `ServiceError` if the user has rejoined since, because the stored role is then out of date.
    """
    with project_transaction(project):
        if undone := audit_log.mark_undone(action, user):
            user_id = action.detail["member"]
            later_removals = project.actions.filter(kind=ActionKind.REMOVAL, id__gt=action.id)
            if project.members.filter(user_id=user_id).exists():
                raise ServiceError("They have joined again since. Their role can be changed under Team.")
            if later_removals.filter(detail__member=user_id).exists():
                raise ServiceError("They have joined and been removed again since. Undo the latest removal.")
            project.members.create(user_id=user_id, role=action.detail["role"])
        return undone


def _prepare_demotion(project: Project, member: Member) -> None:
    """Expire the invitations that `member` created.

    Raise `ServiceError` if they are the only administrator.
    """
    administrators = project.members.filter(role=Role.ADMINISTRATOR)
    if list(administrators.values_list("id", flat=True)[:2]) == [member.id]:
        raise ServiceError(
            f"{member.user.username} is the only administrator. Give someone else that role first."
        )
    project.invitations.filter(created_by=member.user).update(expires_at=timezone.now())
