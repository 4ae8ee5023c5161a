"""The product's settings, with a temporary data directory."""

import atexit
import os
import shutil
import tempfile

os.environ["UPWELL_HOME"] = tempfile.mkdtemp(prefix="upwell-test-")
atexit.register(shutil.rmtree, os.environ["UPWELL_HOME"], ignore_errors=True)

from annotator.settings import *  # noqa: E402, F403
from annotator.settings import DATABASES, UPWELL_HOME  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # Use a file instead of an in-memory database, so that threads and child processes share it.
    DATABASES["default"]["TEST"] = {"NAME": str(UPWELL_HOME / "upwell.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
