"""Command-line entry point. `SECTIONS` maps each section to its function and default seed count."""

import argparse

from benchmarks.classifier import accuracy, published, speed
from classifier.problem import is_deep_available

SECTIONS = {
    "standard": (accuracy.benchmark_standard_method, 3),
    "stream": (accuracy.benchmark_stream, 3),
    "rare-classes": (accuracy.benchmark_rare_classes, 3),
    "scikit-learn": (accuracy.benchmark_scikit_learn, 3),
    "humaid": (accuracy.benchmark_humaid, 3),
    "new-class": (accuracy.benchmark_new_class, 1),
    "speed": (speed.benchmark_speed, 1),
    "table-2": (published.reproduce_table_2, 10),
    "table-4": (published.reproduce_table_4, 10),
    "table-5": (published.reproduce_table_5, 10),
    "paper-rare-classes": (published.reproduce_rare_class_experiment, 10),
    "deep": (accuracy.benchmark_deep_method, 3),
}

parser = argparse.ArgumentParser(
    description="Measures the classifier on the data in the directory named by DATA."
)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all of them by default")
parser.add_argument("--seeds", type=int, help="number of seeds (default: 3, or 10 for the paper's tables)")
arguments = parser.parse_args()
if unknown_sections := set(arguments.sections) - set(SECTIONS):
    parser.error(f"no such section: {', '.join(sorted(unknown_sections))}")
for name in arguments.sections or [name for name in SECTIONS if name != "deep" or is_deep_available()]:
    run_section, default_seed_count = SECTIONS[name]
    run_section(arguments.seeds or default_seed_count)
