"""Print every figure in docs/benchmarks.md, as Markdown tables."""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path

ONE_THREAD = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}
DOCS = Path(__file__).parents[1] / "docs"
# Each section's module, its function, and the options that this takes.
SECTIONS = {
    "likelihood": ("likelihood", "compare", "peers"),
    "scaling": ("scaling", "compare"),
    "start-up": ("commands", "start_up"),
    "waiting": ("waiting", "compare", "peers", "released"),
    "reading": ("reading", "compare"),
    "features": ("features", "compare"),
    "tables": ("commands", "real_tables", "data"),
    "calibration": ("calibration", "compare", "peers", "pictures"),
    "other-causes": ("calibration", "other_causes"),
    "traits": ("real_traits", "fits", "peers"),
    "traits-sampled": ("real_traits", "samples", "peers"),
    "traits-directed": ("real_traits", "arrows", "peers"),
    "counts": ("real_traits", "counted", "peers"),
    "brains": ("real_traits", "brains", "data"),
    "exactness": ("posterior", "exactness"),
    "ranks": ("posterior", "simulation_based"),
    "draws": ("posterior", "speed", "peers"),
    "exhaustive": ("search", "exhaustive", "peers"),
    "greedy": ("search", "agreement"),
    "large": ("search", "large"),
    "search-time": ("search", "growth", "pictures"),
    "recovery": ("search", "recovery", "peers"),
    "netsim": ("search", "netsim", "peers", "data"),
    "arrows": ("directed", "errors", "peers"),
    "engines": ("engines", "agreement"),
    "renaming": ("engines", "renaming"),
    "bands": ("engines", "coverage"),
    "dream": ("directed", "dream", "data"),
    "diary": ("directed", "diary", "data"),
    "regulators": ("directed", "large"),
    "solvers": ("relaxations", "solvers", "data"),
    "penalties": ("relaxations", "recovery"),
    "rewire": ("rewiring", "real_tables", "data"),
    "muscle": ("rewiring", "muscle", "data"),
    "gibbs-ranks": ("gibbs", "simulation_based"),
    "gibbs-draws": ("gibbs", "speed"),
    "gibbs-errors": ("gibbs", "errors"),
    "pseudo": ("gibbs", "approximation"),
    "methods": ("gibbs", "comparison"),
    "starts": ("gibbs", "starts"),
}


def rows_of(section, options):
    if section in ("likelihood", "scaling", "draws", "exhaustive", "solvers", "gibbs-draws"):
        os.environ.update(ONE_THREAD)  # before NumPy loads
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    module, function, *wanted = SECTIONS[section]
    arguments = [getattr(options, name) for name in wanted]
    return getattr(importlib.import_module(module), function)(*arguments)


def show(section, rows):
    print(f"\n## {section}\n")
    for number, row in enumerate(rows):
        if number == 0:
            columns = list(row)
            print("|", " | ".join(columns), "|\n|" + "---|" * len(columns))
        print("|", " | ".join(str(row.get(name, "")) for name in columns), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", nargs="?", choices=SECTIONS, help="by default, all")
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    parser.add_argument("--data", type=Path, help="the folder of public tables")
    parser.add_argument("--released", type=Path, help="the pgnet command of an earlier release")
    parser.add_argument("--pictures", type=Path, default=DOCS, help="the folder for plots")
    options = parser.parse_args()
    if options.section:
        show(options.section, rows_of(options.section, options))
    else:
        for section in SECTIONS:  # each in its own process, with its own threads
            subprocess.run([sys.executable, __file__, section, *sys.argv[1:]], check=True)
