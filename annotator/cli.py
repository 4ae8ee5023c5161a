"""The entry point of the `upwell` command."""

import gc
import os
import sys
from importlib import import_module
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, find_commands

import annotator

SETTINGS_MODULE = "annotator.settings"


def main() -> None:
    # At the default threshold, garbage collection takes a fifth of an import or export, whose rows have no
    # reference cycles.
    gc.set_threshold(50_000, 20, 20)
    # A thread that holds a project lock releases the GIL at every query. At the default interval it waits 5
    # ms to reacquire it each time, which delays every thread that waits for that lock.
    sys.setswitchinterval(0.0005)
    # The matrices are small, so more BLAS threads gain little and busy-wait on cores that other work needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ["DJANGO_SETTINGS_MODULE"] = SETTINGS_MODULE
    try:
        import_module(SETTINGS_MODULE)
    except (ImproperlyConfigured, OSError, ValueError) as error:
        sys.exit(f"Upwell cannot start with these settings: {error}")
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        print(_format_usage())
    elif sys.argv[1:] in (["--version"], ["version"]):
        print(f"Upwell {annotator.__version__}")
    else:
        execute_from_command_line(["upwell", *sys.argv[1:]])


def _format_usage() -> str:
    import django

    django.setup()
    lines = ["usage: upwell COMMAND [options]", ""]
    for name in sorted(find_commands(str(Path(__file__).parent / "management"))):
        command_module = import_module(f"annotator.management.commands.{name}")
        lines.append(f"  {name:<11}{command_module.Command.help}")
    return "\n".join([*lines, "", "upwell COMMAND --help lists a command's options."])
