from annotator.services.labels import decisions, history
from annotator.services.projects import audit_log
from tests.builders import add_tweets, label_groups


def test_history_lists_each_users_decisions_newest_first(project, get_user):
    (group,) = add_tweets(project, ["No tents"])
    water, _, medical = project.classes.all()
    label_groups(project, [group], "shelter", user=get_user("annotator"), suggested=[water.id])
    decisions.undo_decisions(
        project, label_groups(project, [group], user=get_user("administrator"), opinion=True), None
    )
    partial_action = audit_log.log_action(project, get_user("annotator"), "label", "labelled a tweet")
    decisions.record_decisions(project, partial_action, [decisions.DecisionInput(group.id, no=[medical.id])])

    event_rows = [
        (
            event.action.user.username,
            event.description,
            [c.name for c in event.yes],
            [c.name for c in event.no],
            event.has_no_class,
        )
        for event in history.get_history(project, group)
    ]

    assert event_rows == [
        ("annotator", "labelled it", [], ["medical"], False),
        ("administrator", "gave a blind second opinion", [], [], True),
        ("annotator", "corrected the suggestion", ["shelter"], ["water"], False),
    ]
    undone_flags = [bool(event.action.undone_at) for event in history.get_history(project, group)]
    assert undone_flags == [False, True, False]
