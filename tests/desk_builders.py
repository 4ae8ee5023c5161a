"""Queue builders, and an HTTP client that sends the same requests as static/js/desk.js."""

import secrets

from annotator.models.projects import Project
from annotator.services.annotation import queue_jobs
from annotator.services.operations import scheduler
from annotator.services.projects.class_set import ClassSet


def set_sampling_rates(project, random_share=0, second_opinion_share=0):
    Project.objects.filter(id=project.id).update(
        random_share=random_share, second_opinion_share=second_opinion_share
    )
    project.refresh_from_db()


def fill_queues(project):
    project.refresh_from_db()
    for job_type in (queue_jobs.refill_queues, queue_jobs.refresh_review_requests):
        scheduler.run_job_to_completion(job_type.enqueue(project))


def get_label_names(project, group_id):
    """Return a group's positive class names and negative class names, or None if it is unlabelled."""
    classes_by_id = ClassSet(project).by_id
    for positive_ids, negative_ids in project.labels.filter(group_id=group_id).values_list("yes", "no"):
        return [classes_by_id[id].name for id in positive_ids], [
            classes_by_id[id].name for id in negative_ids
        ]
    return None


class DeskClient:
    def __init__(self, client, project, query="", screen_id="first"):
        self.screen_id = screen_id
        self.client, self.url = client, f"/p/{project.slug}/desk/next/?{query}"
        self.class_ids_by_name = {tweet_class.name: tweet_class.id for tweet_class in ClassSet(project)}

    def post(self, **body):
        body = {"screen": self.screen_id} | body
        return self.client.post(self.url, body, "application/json", headers={"Accept": "application/json"})

    def send_request(self, **body):
        """POST `body`, assert that it succeeds, and return the parsed JSON response."""
        response = self.post(**body)
        assert response.status_code == 200, response.content
        return response.json()

    def lease_items(self, item_count=1, held_ids=()):
        return self.send_request(want=item_count, held=list(held_ids))["tweets"]

    def build_command(self, kind, tweet, **fields):
        """Return a command of this `kind` for `tweet`, with a new idempotency key."""
        return {
            "kind": kind,
            "tweet": tweet["id"],
            "queue": tweet["queue"],
            "token": secrets.token_hex(8),
            **fields,
        }

    def build_label_command(self, tweet, *class_names):
        suggested_ids = tweet.get("hint") and tweet["hint"]["suggested"]
        positive_ids = [self.class_ids_by_name[name] for name in class_names]
        return self.build_command(
            "label",
            tweet,
            yes=positive_ids,
            shown=list(self.class_ids_by_name.values()),
            suggested=suggested_ids,
            labelVersion=tweet.get("labelVersion"),
        )

    def send_command(self, command):
        self.send_request(move=command, want=0)
        return command

    def label(self, tweet, *class_names):
        return self.send_command(self.build_label_command(tweet, *class_names))

    def undo(self, command):
        self.send_command(command | {"kind": "undo"})
