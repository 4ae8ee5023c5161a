"""Print the Class-Detector's benchmark tables, for the named sections or for all of them."""

import argparse
import time

from benchmarks.detector import quality, selectors, speed

SECTIONS = {
    "scan": quality.benchmark_scan,
    "labelling": quality.benchmark_labelling_bias,
    "drift": quality.benchmark_drift,
    "hiding": quality.benchmark_hidden_classes,
    "repeats": quality.benchmark_repeated_detection,
    "sizes": quality.benchmark_class_sizes,
    "recall": quality.benchmark_recall,
    "selectors": selectors.benchmark_selectors,
    "speed": speed.benchmark_speed,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.detector", description=__doc__)
parser.add_argument("sections", nargs="*", metavar="section", help=", ".join(SECTIONS))
parser.add_argument("--seed", type=int, default=100, help="the defaults were chosen on seeds below 100")
parser.add_argument("--thin", type=int, default=1, metavar="N", help="run only every N-th case")
arguments = parser.parse_args()
if unknown_sections := set(arguments.sections) - set(SECTIONS):
    parser.error(f"unknown section: {', '.join(sorted(unknown_sections))}")
for name in arguments.sections or SECTIONS:
    start_time = time.process_time()
    print(f"\n## {name}, seed {arguments.seed}, thin {arguments.thin}")
    SECTIONS[name](arguments.seed, arguments.thin)
    print(f"\n({time.process_time() - start_time:.0f} CPU-seconds)", flush=True)
