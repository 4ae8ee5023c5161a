"""Plain-language recommendations for improving a project's model."""

from collections import Counter

from annotator.models.projects import Project
from annotator.services.classes import usage
from annotator.services.common.formatting import format_class_names, format_count
from annotator.services.evaluation import metrics
from annotator.services.evaluation.metrics import MIN_SUPPORT, EvaluationSet, LiveModelEvaluator

SCRIPT_SAMPLE_SIZE = 2000
# A script is reported if it has at least this fraction of the tweets and fewer than this many labels.
MIN_SCRIPT_FRACTION, MIN_LABELS_PER_SCRIPT = 0.05, 20
TARGET_F1 = 0.9


def get_project_recommendations(project: Project) -> list[str]:
    """Return the recommendations, most useful first, or an empty list if no model is live."""
    evaluator = metrics.get_live_evaluator(project)
    return build_recommendations(evaluator) if evaluator else []


def build_recommendations(evaluator: LiveModelEvaluator) -> list[str]:
    messages = [
        *_recommend_class_labels(evaluator.validation_set),
        *_recommend_script_labels(evaluator.project),
    ]
    if evaluator.untrained_classes:
        class_names = format_class_names(evaluator.untrained_classes)
        messages.append(f"The live model has not learnt {class_names} yet. The next run will.")
    return messages


def _recommend_class_labels(evaluation_set: EvaluationSet) -> list[str]:
    if not any(row.support for row in evaluation_set.class_metrics):
        return ["The model cannot be judged yet: it has no labelled tweets of its classes to be checked on."]
    messages = []
    # The lower confidence bound is low both for a class with poor F1 and for one with little support.
    worst = min(evaluation_set.class_metrics, key=lambda row: (row.f1.low, row.support))
    if worst.f1.low < TARGET_F1:
        reason = "there is no tweet to check it on"
        if worst.support:
            reason = (
                f"the model finds {worst.true_positive_count:,} of its {worst.support:,} in validation, "
                f"and flags {worst.false_positive_count:,} wrongly"
            )
        messages.append(f"{format_class_names([worst.tweet_class])} most needs labels: {reason}.")
    if low_support_classes := [
        row.tweet_class for row in evaluation_set.class_metrics if row.has_low_support
    ]:
        verb = "has" if len(low_support_classes) == 1 else "each have"
        class_names = format_class_names(low_support_classes)
        messages.append(f"{class_names} {verb} fewer than {MIN_SUPPORT} validation tweets: too few to judge.")
    return messages


def _recommend_script_labels(project: Project) -> list[str]:
    script_label_counts = Counter(
        project.groups.order_by("text_hash").values_list("script", "labelled")[:SCRIPT_SAMPLE_SIZE]
    )
    script_counts = Counter(script for script, _ in script_label_counts.elements())
    recent_labels, is_truncated = usage.get_recent_labels(project)
    messages = []
    for script, tweet_count in script_counts.most_common():
        if (fraction := tweet_count / script_counts.total()) < MIN_SCRIPT_FRACTION:
            break
        # `recent_labels` is truncated, and the sample shows that the script has labels, possibly older ones.
        if is_truncated and script_label_counts[script, True]:
            continue
        label_count = recent_labels.filter(group__script=script)[:MIN_LABELS_PER_SCRIPT].count()
        # Every script has few labels in a new project, so report only one far below its proportional share.
        if label_count < min(MIN_LABELS_PER_SCRIPT, fraction * project.labelled_count / 4):
            script_text = "a script that Upwell cannot name" if script == "Other" else f"{script} script"
            label_count_text = (
                f"only {format_count(label_count, 'labelled tweet')}" if label_count else "no labelled tweets"
            )
            label_count_text += f" among the latest {usage.MAX_RECENT_LABELS:,}" * is_truncated
            messages.append(
                f"About {fraction:.0%} of the stream is in {script_text} "
                f"({tweet_count:,} of {script_counts.total():,} tweets checked), "
                f"which has {label_count_text}. "
                "The model's figures do not speak for them: have someone who reads it label some."
            )
    return messages
