from argparse import ArgumentParser
from typing import Any

from annotator.management.base import UpwellCommand
from annotator.models.jobs import Job
from annotator.models.projects import Project
from annotator.services.common.exceptions import ServiceError
from annotator.services.operations import scheduler
from annotator.services.projects import lifecycle
from annotator.services.training import model_registry, runs, scoring, snapshots

RUN_OPTION_NAMES = ("method", "seed", "tune_only", "base", "baseline")


class Command(UpwellCommand):
    help = "Run self-training, and score every tweet with the result."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("project")
        add("--method", choices=runs.METHODS, help="by default, standard")
        add("--from", dest="earlier", action="append", default=[], metavar="PROJECT", help="an earlier event")
        add(
            "--tune-only",
            action="store_true",
            default=None,
            help="keep validation labels out of the final model",
        )
        add("--seed", type=int)
        add("--base", choices=runs.BASE_CLASSIFIERS, help="the base classifier of --method paper")
        add("--baseline", choices=runs.BASELINES, help="its rule for self-labels")
        add("--continue", dest="resume", action="store_true", help="go on from the live model's run")
        add("--make-live", action="store_true", help="use the new model even if it measures worse")
        add("--json", action="store_true")

    def handle(self, **options: Any) -> None:
        project = lifecycle.get_project(options["project"])
        source_projects = [lifecycle.get_project(name) for name in options["earlier"]]
        settings = {name: options[name] for name in RUN_OPTION_NAMES if options[name] is not None}
        if options["resume"] and (settings or source_projects):
            raise ServiceError("--continue keeps the live run's settings. Leave it out to change them.")
        with self.report_progress(project):
            if (active_run := runs.get_active_run(project)) and not active_run.automatic:
                self.write_progress(f"Run {active_run.number} is still going, and will finish first.")
                scheduler.run_jobs_inline(Job.objects.filter(id=active_run.job_id), Job.objects.all())
            if not options["resume"]:
                source_entries = [
                    snapshots.build_source_project_entry(project, source_project)
                    for source_project in source_projects
                ]
                run = runs.start_run(project, None, source_projects=source_entries, **settings)
            elif project.live_model:
                run = runs.start_retraining(project, None, parent_run=project.live_model.run)
            else:
                raise ServiceError("There is no run to continue yet. Leave out --continue.")
            self.write_progress(f"Run {run.number} has started.")
            dependencies = [Project(id=entry["project"]) for entry in run.source_projects]
            scheduler.run_job_to_completion(run.job, dependencies)
            if options["make_live"]:
                model_registry.activate_model(project, run.trained_models.get(refit=False), None)
            project.refresh_from_db()
            scoring.schedule_scoring_jobs(project)
            scheduler.run_jobs_inline(project.jobs.filter(kind=scoring.score_groups.name))

        result = runs.serialize_run(project.runs.get(id=run.id))
        if project.encoder_error:
            self.write_progress(f"{project.encoder_error} This model works from words alone.")
        if result["held_back"]:
            self.write_progress(f"The live model stays. {result['held_back']} --make-live overrides this.")
        best_iteration = result["iterations"][result["best_iteration"]]
        evaluation_method = "cross-validated" if best_iteration["cross_validated"] else "validation"
        self.write_result(
            options["json"],
            result,
            f"Run {run.number}: iteration {best_iteration['number']} was best, with {evaluation_method} "
            f"macro-F1 {best_iteration['macro_f1']:.3f}. {runs.STOP_REASONS[result['stop_reason']]}",
        )
