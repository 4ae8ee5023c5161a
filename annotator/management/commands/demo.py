from annotator.management.commands import serve
from annotator.services.operations import demo


class Command(serve.Command):
    help = "Serve a trained sample project, with a log-in for each role."

    def write_banner(self, server_url: str) -> None:
        sample = demo.get_or_create_sample_project(self.write_progress)
        with self.report_progress(sample):
            demo.train_sample_project(sample)
        credentials = demo.reset_sample_credentials(sample)
        super().write_banner(server_url)
        self.stdout.write(
            f"\nThe sample is a fictional, model-written disaster: {server_url}{sample.get_absolute_url()}"
        )
        for name, password in credentials:
            self.stdout.write(f"  {name:<20} password {password}")
