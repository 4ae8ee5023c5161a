"""One simulated annotator in one new project, for `benchmarks.labelling`. Django must be set up first."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
from django.contrib.auth.models import User

from annotator.formats.rows import Row
from annotator.models.queues import Queue
from annotator.services.annotation import commands, queue_jobs, queues
from annotator.services.db.transactions import project_transaction
from annotator.services.indexes import vector_store
from annotator.services.operations import scheduler, startup
from annotator.services.projects import class_set, lifecycle
from annotator.services.training import auto_training, model_registry, runs
from annotator.services.tweets import storage
from benchmarks.classifier.tasks import Task, deduplicate_tweets, load_task
from classifier.encoder import quantize_vectors
from classifier.problem import YES

# Decision counts at which the model is refitted and evaluated. At `FULL_RUN_POINTS`, a full run replaces the
# refit.
EVALUATION_POINTS = (20, 40, 60, 80, 120, 160, 200, 240, 320, 400)
FULL_RUN_POINTS = (20, 120)
# One training row in this many serves for validation where a data set has no such split.
VALIDATION_STRIDE = 5


class Simulation:
    """Imports the training split without labels. The validation and test splits stay outside the project."""

    def __init__(self, dataset_directory: str, queue: str, seed: int) -> None:
        startup.prepare_database()
        problem, test = load_task(dataset_directory).problem, load_task(dataset_directory).test
        if not len(problem.validation):
            validation_mask = np.arange(len(problem.train)) % VALIDATION_STRIDE == 0
            problem = replace(
                problem,
                train=problem.train.take(~validation_mask),
                validation=problem.train.take(validation_mask),
            )
        self.tasks = {"validation": Task(problem, problem.validation), "test": Task(problem, test)}
        self.queue, self.seed = queue, seed
        self.user = User.objects.get_or_create(username="simulated")[0]
        self.project = lifecycle.create_project(
            f"{dataset_directory} {queue} {seed}", multi_label=problem.multi_label
        )
        self.class_ids = np.array(
            [class_set.create_class(self.project, *text.split(": ", 1)).id for text in problem.classes.texts]
        )
        pool = deduplicate_tweets(
            problem.train.take(~np.isin(problem.train.ids, np.r_[test.ids, problem.validation.ids]))
        )
        rows = [Row(line, text) for line, text in enumerate(pool.texts)]
        stored_tweets = storage.store_tweets(self.project, storage.prepare_rows(rows, Counter()), None)
        group_ids = [stored_tweet.group_id for stored_tweet in stored_tweets]
        self.true_labels = dict(zip(group_ids, pool.labels == YES, strict=True))
        assert pool.vectors is not None
        with project_transaction(self.project):
            vector_store.add_vectors(self.project, np.array(group_ids), quantize_vectors(pool.vectors))

    def measure_learning_curves(self) -> dict[str, dict[int, float]]:
        """Return macro-F1 by decision count, for the validation and test splits."""
        curves: dict[str, dict[int, float]] = {split: {} for split in self.tasks}
        for previous_count, decision_count in pairwise((0, *EVALUATION_POINTS)):
            if self.queue != Queue.RANDOM:
                scheduler.run_job_to_completion(queue_jobs.refill_queues.enqueue(self.project))
            for _ in range(previous_count, decision_count):
                self._label_next_tweet()
            if decision_count in FULL_RUN_POINTS:
                scheduler.run_job_to_completion(runs.start_run(self.project, None, seed=self.seed).job)
            else:
                scheduler.run_job_to_completion(auto_training.refit_model.enqueue(self.project))
            self.project.refresh_from_db()
            model = model_registry.load_model(self.project.live_model)
            for split, task in self.tasks.items():
                curves[split][decision_count] = round(float(task.evaluate_model(model).macro_f1), 4)
        return curves

    def _label_next_tweet(self) -> None:
        with project_transaction(self.project):
            # With no self-label to review, as before the first run, the annotator draws at random.
            leased_items = queues.lease_items(self.project, self.user, queues.QueueSelection(self.queue), 1)
            (item,) = leased_items or queues.lease_items(
                self.project, self.user, queues.QueueSelection(Queue.RANDOM), 1
            )
        # Random order simulates a tool without queues, whose labels are ordinary training labels.
        source_queue = "" if self.queue == Queue.RANDOM or not leased_items else item.queue
        positive_class_ids = self.class_ids[self.true_labels[item.group_id]].tolist()
        commands.label_tweet(
            self.project,
            self.user,
            item.group_id,
            positive_class_ids,
            self.class_ids.tolist(),
            queue=source_queue,
        )
