import tarfile
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.release.fixtures")

from tests.release.fixtures import FIXTURE_DIRECTORY, serve_release_data  # noqa: E402
from tests.stack.servers import Postgres  # noqa: E402


@pytest.fixture(scope="session")
def release_files(tmp_path_factory):
    """The directory that holds the extracted archive. Tests must not change it."""
    directory = tmp_path_factory.mktemp("release_files")
    with tarfile.open(FIXTURE_DIRECTORY / "files.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return directory


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(("data_directory", "sqlite"), id="data_directory"),
        pytest.param(("backup", "sqlite"), id="backup_on_sqlite", marks=pytest.mark.stack),
        pytest.param(("backup", "postgresql"), id="backup_on_postgresql", marks=pytest.mark.stack),
    ],
)
def site(request, release_files, tmp_path_factory):
    """A server with the release's data and no worker, shared by the tests of one module."""
    source, database = request.param
    with ExitStack() as stack:
        environment = {}
        if database == "postgresql":
            environment["DATABASE_URL"] = stack.enter_context(Postgres()).create_database()
        directory = tmp_path_factory.mktemp("site")
        yield stack.enter_context(serve_release_data(source, directory, release_files, **environment))
