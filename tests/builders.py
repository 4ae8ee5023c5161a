"""Builders that add test data to a project through the services. The tweets here are model-written."""

from collections import Counter
from itertools import product

from annotator.formats.rows import Row
from annotator.models.projects import ActionKind
from annotator.models.tweets import Group
from annotator.services.indexes import place_mentions, rollups
from annotator.services.labels import decisions
from annotator.services.operations import scheduler
from annotator.services.projects import audit_log
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import runs
from annotator.services.tweets import storage

PASSWORD = "correct-horse-battery"
TOWNS = ["Ashby", "Brindle", "Corvale", "Dunmere", "Eastwick", "Farrow", "Glenby", "Harlow"]
PHRASES = {
    "water": [
        "No drinking water in {}",
        "{} needs bottled water, taps are dry",
        "Wells in {} are dirty, thirsty",
    ],
    "shelter": [
        "Families in {} need tents",
        "No roof tonight in {}, send tarpaulins",
        "{} shelter is out of beds",
    ],
    "medical": [
        "Doctor needed in {} for the injured",
        "{} clinic has no insulin",
        "Send medicines to {} hospital",
    ],
    "none": [
        "Great football match in {} today",
        "Happy birthday to my aunt in {}",
        "New pizza place in {} is fun",
    ],
}


def add_tweets(project, rows):
    """Store `rows`, which are texts or `Row`s, without labels. Return the group of each row, in order."""
    rows = [Row(line, row) if isinstance(row, str) else row for line, row in enumerate(rows, 1)]
    stored_rows = storage.store_tweets(project, storage.prepare_rows(rows, Counter()), None)
    groups = Group.objects.in_bulk([row.group_id for row in stored_rows])
    return [groups[row.group_id] for row in stored_rows]


def label_groups(project, groups, *class_names, user=None, **decision_fields):
    """Label `groups` positive for `class_names` and negative for every other class. Return the action."""
    class_set = ClassSet(project)
    positive_ids = {class_set.find_by_name(name).id for name in class_names}
    action = audit_log.log_action(project, user, ActionKind.LABEL, "labelled tweets")
    negative_ids = set(class_set.ids) - positive_ids
    inputs = [
        decisions.DecisionInput(group.id, positive_ids, negative_ids, **decision_fields) for group in groups
    ]
    decisions.record_decisions(project, action, inputs)
    return action


def populate_project(project):
    """Add 48 labelled tweets (12 for each class and 12 with no class) and 48 similar unlabelled ones."""
    for name, phrases in PHRASES.items():
        groups = add_tweets(project, [phrase.format(town) for town, phrase in product(TOWNS, phrases)])
        label_groups(project, groups[:12], *([] if name == "none" else [name]))


def train_project(project, **options):
    """Complete a training run and the scoring and reconciliation jobs that follow it. Return the run."""
    run = runs.start_run(project, None, **options)
    scheduler.run_job_to_completion(run.job)
    scheduler.run_until_idle(project)
    return project.runs.get(id=run.id)


def update_rollups(project):
    """Run the place extraction and rollup jobs, but no other reconciliation job."""
    place_mentions.schedule_place_jobs(project)
    rollups.schedule_rollup_jobs(project)
    job_names = [place_mentions.extract_place_mentions.name, rollups.apply_pending_deltas.name]
    scheduler.run_jobs_inline(project.jobs.filter(kind__in=job_names))


def import_place_list(project, directory, csv_text):
    """Write `csv_text` to a file in `directory`, import it as the place list, and update the rollups."""
    path = directory / "places.csv"
    path.write_text(csv_text, encoding="utf-8")
    place_mentions.replace_place_list(project, None, path)
    update_rollups(project)
