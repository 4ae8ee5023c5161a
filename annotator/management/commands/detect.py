from argparse import ArgumentParser
from typing import Any

from annotator.management.base import UpwellCommand
from annotator.models.jobs import Job
from annotator.services.detection import runs
from annotator.services.operations import scheduler
from annotator.services.projects import lifecycle


class Command(UpwellCommand):
    help = "Look for classes that the project lacks."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("project")
        add("--method", type=str.lower, choices=runs.METHOD_TITLES, default=runs.SCAN_METHOD)
        add(
            "--abstraction",
            default=runs.ALL_WORDS_ABSTRACTION,
            metavar="NAME",
            help="such as places, or a word list",
        )
        add("--trigger", type=str.lower, choices=runs.TRIGGER_TITLES, default="mt", help="not for scan")
        add("--json", action="store_true")

    def handle(self, **options: Any) -> None:
        project = lifecycle.get_project(options["project"])
        with self.report_progress(project):
            if (active_detection := runs.get_active_detection(project)) and not active_detection.automatic:
                self.write_progress("Another detection is still going, and will finish first.")
                scheduler.run_jobs_inline(Job.objects.filter(id=active_detection.job_id), project.jobs.all())
            parameters = {name: options[name] for name in ("method", "trigger", "abstraction")}
            detection = runs.start_detection(project, None, wait_for_vectors=True, **parameters)
            self.write_progress("Detection has started.")
            scheduler.run_job_to_completion(detection.job)

        project.refresh_from_db()
        detection.refresh_from_db()
        if project.encoder_error:
            self.write_progress(f"{project.encoder_error} This detection worked from words alone.")
        result = runs.serialize_detection_result(detection)
        self.write_result(options["json"], result, _format_result(result))


def _format_result(result: dict[str, Any]) -> str:
    lines = ["Decide on the Proposals page." if result["triggered"] else "Nothing triggered.", result["note"]]
    for proposal in result["proposals"]:
        heading = "Proposal" if proposal["triggered"] else "Weak candidate"
        lines += [f"{heading}: {proposal['name']} (about {proposal['size']:,} tweets)"]
        lines += [f"  {proposal['evidence']}"]
    return "\n".join(filter(None, lines))
