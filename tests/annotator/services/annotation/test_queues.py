from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from django.db import connection

from annotator.formats.rows import Row
from annotator.models.labels import Decision
from annotator.models.queues import Lease
from annotator.services.annotation import queue_jobs, queues, ranking
from annotator.services.classes import editing
from annotator.services.db.transactions import project_transaction
from annotator.services.indexes import stored_scores
from annotator.services.labels import review_requests
from annotator.services.operations import scheduler
from annotator.services.projects import class_set
from annotator.services.projects.class_set import ClassSet
from annotator.services.training import runs
from tests import builders
from tests.desk_builders import DeskClient, fill_queues, get_label_names, set_sampling_rates


def get_ids(tweets):
    return [tweet["id"] for tweet in tweets]


def call_and_close_connection(function, *arguments):
    try:
        return function(*arguments)
    finally:
        connection.close()


def lease_all_items(desk):
    items = []
    while tweets := desk.lease_items(10, get_ids(items)):
        items += tweets
    return items


def test_a_model_fills_every_queue_of_unlabelled_tweets(populated_project, login_as, get_user):
    project, client = populated_project, login_as("annotator")
    builders.label_groups(
        project, builders.add_tweets(project, [f"Lovely sunset in {item}" for item in builders.TOWNS])
    )
    builders.train_project(project)
    set_sampling_rates(project)
    classes = ClassSet(project)
    water, unlabelled = classes.find_by_name("water"), project.groups.filter(labelled=False)

    informative_items = lease_all_items(DeskClient(client, project))
    scores_by_group = stored_scores.load_scores(get_ids(informative_items), classes)
    assert sorted(get_ids(informative_items)) == sorted(unlabelled.values_list("id", flat=True))
    assert [item["hint"]["suggested"] for item in informative_items] == [
        scores_by_group[item["id"]].class_ids for item in informative_items
    ]
    water_item = next(item for item in informative_items if item["text"] == "No drinking water in Harlow")
    assert "water" in water_item["hint"]["words"][str(water.id)]

    unreviewed_pairs = set(
        ranking.get_unreviewed_self_labels(project).values_list("group_id", "tweet_class_id")
    )
    self_label_items = lease_all_items(DeskClient(client, project, "queue=self-labels"))
    assert unreviewed_pairs <= {
        (item["id"], id) for item in self_label_items for id in item["hint"]["suggested"]
    }
    assert (
        len(self_label_items)
        == len({id for id, _ in unreviewed_pairs})
        == queues.count_items_by_queue(project, get_user("annotator"))["self-labels"]
    )

    grid_items = client.get(f"/p/flood/grid/?class={water.id}").context["tiles"]
    water_texts = {
        phrase.format(town) for town, phrase in product(builders.TOWNS[4:], builders.PHRASES["water"])
    }
    assert (len(grid_items), {item.text for item in grid_items[:12]}) == (20, water_texts)
    assert {item.text for item in grid_items if item.is_checked} == water_texts
    assert get_ids(DeskClient(client, project, f"class={water.id}").lease_items(10)) == [
        item.group_id for item in grid_items[:10]
    ]
    assert login_as("bob", "annotator").get(f"/p/flood/grid/?class={water.id}").context["tiles"] == []

    example = project.groups.get(text="No drinking water in Ashby")
    similar_context = client.get(f"/p/flood/grid/?like={example.id}", follow=True).context
    assert similar_context["tweet_class"] == water
    assert similar_context["tiles"][0].text.startswith("No drinking water in")

    # Confirmations and corrections get different sources. A random item is blind and becomes validation data.
    desk = DeskClient(client, project)
    first, second = [item for item in informative_items if item["hint"]["suggested"] == [water.id]][:2]
    desk.label(first, "water")
    desk.label(second, "medical")
    set_sampling_rates(project, random_share=1)
    (random_item,) = desk.lease_items()
    desk.label(random_item)
    latest_labels = project.labels.order_by("-id").values_list("source", "split")[:3]
    assert random_item["hint"] is None
    assert list(latest_labels) == [("human", "validation"), ("corrected", "train"), ("confirmed", "train")]

    project.queue_entries.all().delete()
    empty_status = DeskClient(client, project, "queue=self-labels").send_request()["empty"]
    assert (empty_status["wait"], "no worker is running" in empty_status["reason"]) == (True, True)


def test_a_label_error_is_queued_until_it_is_reviewed(populated_project, login_as):
    (mislabelled_group,) = builders.add_tweets(
        populated_project, ["No drinking water in Ivybridge, taps are dry"]
    )
    builders.label_groups(populated_project, [mislabelled_group], "medical")
    builders.train_project(populated_project)
    desk = DeskClient(login_as("annotator"), populated_project, "queue=mistakes")

    (tweet,) = desk.lease_items()
    assert (tweet["id"], tweet["label"], tweet["hint"]) == (
        mislabelled_group.id,
        [desk.class_ids_by_name["medical"]],
        None,
    )
    desk.label(tweet, "medical")
    fill_queues(populated_project)
    assert mislabelled_group.id not in get_ids(lease_all_items(desk))


def test_a_new_class_queues_rechecks_of_validation_tweets_and_predicted_members(
    populated_project, login_as, get_user
):
    rows = [Row(1, "Quiet in Ashby", split="validation"), Row(2, "Quiet in Brindle", split="test")]
    validation, test, older_group = builders.add_tweets(
        populated_project, [*rows, "The bridge road to Ivybridge is blocked"]
    )
    builders.label_groups(populated_project, [validation, test, older_group])
    roads = class_set.create_class(populated_project, "roads", "Blocked roads and bridges")
    fill_queues(populated_project)
    desk = DeskClient(login_as("annotator"), populated_project, "queue=second-looks")
    assert get_ids(lease_all_items(desk)) == [validation.id]

    examples = builders.add_tweets(
        populated_project, [f"The bridge road to {town} is blocked" for town in builders.TOWNS]
    )
    builders.label_groups(populated_project, examples, "roads")
    builders.train_project(populated_project)
    first, *_, last = recheck_items = lease_all_items(desk)
    assert (first["id"], first["remarks"], last["id"]) == (
        older_group.id,
        ["Does it belong to “roads”?"],
        validation.id,
    )
    assert test.id not in get_ids(recheck_items)

    desk.label(first, "roads")
    assert get_label_names(populated_project, older_group.id)[0] == ["roads"]
    assert get_ids(lease_all_items(desk)) == get_ids(recheck_items[1:])
    editing.archive_class(populated_project, None, roads)
    assert queues.count_items_by_queue(populated_project, get_user("annotator"))["second-looks"] == 0


def test_requested_rechecks_survive_a_queue_refresh_until_deleted(populated_project, login_as):
    water, ids = (
        populated_project.classes.first(),
        list(populated_project.labels.order_by("-id").values_list("group_id", flat=True)[:3]),
    )
    for _ in range(2):
        review_requests.request_class_review(populated_project, water.id, ids)
    fill_queues(populated_project)
    desk = DeskClient(login_as("annotator"), populated_project, "queue=second-looks")
    assert (get_ids(lease_all_items(desk)), populated_project.review_requests.count()) == (ids, 3)

    review_requests.delete_class_reviews(populated_project, water.id)
    assert desk.lease_items() == []


def test_a_large_pool_is_ranked_from_a_sample_and_again_when_it_runs_low(project, login_as, monkeypatch):
    for name, value in (("SAMPLE_SIZE", 200), ("QUEUE_LENGTH", 10)):
        monkeypatch.setattr(ranking, name, value)
    set_sampling_rates(project)
    builders.add_tweets(project, [f"Report {number}" for number in range(500)])
    queue_jobs.schedule_queue_jobs(project)
    scheduler.run_jobs_inline(project.jobs.all())
    ranked_ids = list(project.queue_entries.order_by("id").values_list("group_id", flat=True))
    queue_jobs.schedule_queue_jobs(project)
    assert (len(ranked_ids), queue_jobs.get_unfinished_refill_job(project)) == (10, None)

    desk = DeskClient(login_as("annotator"), project)
    tweets = desk.lease_items(10)
    for tweet in tweets:
        desk.label(tweet)
    assert get_ids(tweets) == ranked_ids
    # The desk does not wait for the job.
    assert len(desk.lease_items(3)) == 3
    scheduler.run_job_to_completion(queue_jobs.get_unfinished_refill_job(project))
    assert project.queue_entries.filter(group__labelled=False).count() == 10


@pytest.mark.django_db(transaction=True)
def test_eight_annotators_during_an_import_and_a_run_share_no_tweet_and_lose_no_decision(
    populated_project, login_as
):
    set_sampling_rates(populated_project, random_share=0.2)
    builders.add_tweets(populated_project, [f"Early report {number}" for number in range(150)])
    fill_queues(populated_project)
    desks = [DeskClient(login_as(f"person{number}", "annotator"), populated_project) for number in range(8)]
    run = runs.start_run(populated_project, None)

    def annotate_tweets(desk):
        held_items, decided = desk.lease_items(3), []
        for _ in range(12):
            decided.append(tweet := held_items.pop(0))
            response = desk.send_request(
                move=desk.build_label_command(tweet, "water"), held=get_ids(held_items)
            )
            held_items += response["tweets"]
        return get_ids(decided), get_ids(held_items)

    def import_batches():
        project = type(populated_project).objects.get()
        for batch in range(10):
            builders.add_tweets(project, [f"Later report {batch} {number}" for number in range(10)])

    def run_jobs():
        scheduler.run_job_to_completion(run.job)
        fill_queues(type(populated_project).objects.get())

    with ThreadPoolExecutor(10) as pool:
        futures = [
            pool.submit(call_and_close_connection, function) for function in (run_jobs, import_batches)
        ]
        results = list(pool.map(call_and_close_connection, [annotate_tweets] * 8, desks))
        assert [future.result() for future in futures] == [None, None]

    decided, held = ([id for result in results for id in result[part]] for part in (0, 1))
    populated_project.refresh_from_db()
    assert len({*decided, *held}) == 8 * 15
    assert sorted(Decision.objects.exclude(action__user=None).values_list("group_id", flat=True)) == sorted(
        decided
    )
    assert sorted(Lease.objects.values_list("group_id", flat=True)) == sorted(held)
    assert (
        populated_project.labelled_count,
        populated_project.group_count,
        populated_project.live_model.run,
    ) == (48 + 96, 96 + 250, run)


@pytest.mark.django_db(transaction=True)
def test_concurrent_decisions_on_one_tweet_give_one_label_and_a_resent_one_counts_once(project, login_as):
    set_sampling_rates(project)
    builders.add_tweets(project, [f"Report {number}" for number in range(20)])
    desks = [DeskClient(login_as(f"person{number // 2}", "annotator"), project) for number in range(6)]
    (tweet,) = desks[0].lease_items()
    commands = [desks[0].build_label_command(tweet, "water") for _ in range(3)]

    def send_command(desk_index):
        desks[desk_index].send_request(move=commands[desk_index // 2])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(call_and_close_connection, [send_command] * 6, range(6)))

    project.refresh_from_db()
    assert list(Decision.objects.order_by("id").values_list("opinion", flat=True)) == [False, True, True]
    assert (project.labelled_count, project.labels.count()) == (1, 1)
    leased = list(Lease.objects.values_list("group_id", flat=True))
    assert len(set(leased)) == len(leased) >= 3


def test_second_opinions_do_not_reduce_the_random_share(populated_project, get_user):
    set_sampling_rates(populated_project, random_share=1, second_opinion_share=1)
    populated_project.refresh_from_db()

    with project_transaction(populated_project):
        items = queues.lease_items(populated_project, get_user("annotator"), queues.QueueSelection(), 10)

    assert [item.queue for item in items] == ["random"] * 10
