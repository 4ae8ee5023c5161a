"""Tags for audit log entries."""

from django import template

from annotator.models.projects import Action, ActionKind
from annotator.services.operations import undo

register = template.Library()


@register.simple_tag(takes_context=True)
def can_undo(context: template.Context, action: Action) -> bool:
    """Return whether the log offers the current user an undo button for `action`."""
    request = context["request"]
    is_supported = action.kind == ActionKind.IMPORT or undo.is_undoable(action)
    return is_supported and undo.has_undo_permission(action, request.user, request.permissions)
