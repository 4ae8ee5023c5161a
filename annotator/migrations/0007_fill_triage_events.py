"""Fill the triage history from the audit log, and start each thread with the stored note."""

from typing import Any

from django.db import migrations


def fill_triage_events(apps: Any, schema_editor: Any) -> None:
    event_model, state_model, action_model = (
        apps.get_model("annotator", name) for name in ("TriageEvent", "TriageState", "Action")
    )
    alias = schema_editor.connection.alias
    states = {state.group_id: state for state in state_model.objects.using(alias)}
    events, note_actions = [], {}
    for action in action_model.objects.using(alias).filter(kind="mark").order_by("id").iterator():
        if (group_id := action.detail.get("group")) not in states:
            continue
        if "note" in action.detail:
            note_actions[group_id] = action
        changes = [change for change in action.summary.split("; ") if change != "wrote a note on a tweet"]
        if description := "; ".join(changes).replace("a tweet's", "its").replace("a tweet", "it"):
            events.append(
                event_model(
                    group_id=group_id,
                    user_id=action.user_id,
                    created_at=action.created_at,
                    description=description,
                )
            )
    for group_id, state in states.items():
        if state.note:
            action = note_actions.get(group_id)
            user_id, created_at = (action.user_id, action.created_at) if action else (None, state.changed_at)
            events.append(
                event_model(group_id=group_id, user_id=user_id, created_at=created_at, note=state.note)
            )
    event_model.objects.using(alias).bulk_create(events, batch_size=1000)
    state_model.objects.using(alias).filter(truth="false").update(waiting_since=None)


class Migration(migrations.Migration):
    dependencies = [("annotator", "0006_repeats_and_triage_events")]
    operations = [migrations.RunPython(fill_triage_events, migrations.RunPython.noop)]
