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
SECTIONS = ["likelihood", "scaling", "start-up", "tables", "calibration"]


def rows_of(section, options):
    if section in ("likelihood", "scaling"):
        os.environ.update(ONE_THREAD)  # before NumPy loads
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    if section == "likelihood":
        return importlib.import_module(section).compare(options.peers)
    if section == "start-up":
        return importlib.import_module("commands").start_up()
    if section == "tables":
        return importlib.import_module("commands").real_tables(options.data)
    return importlib.import_module(section).compare()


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
    parser.add_argument("--data", type=Path, help="the folder with netsim/, tcell.csv, diary.csv")
    options = parser.parse_args()
    if options.section:
        show(options.section, rows_of(options.section, options))
    else:
        for section in SECTIONS:  # each in its own process, with its own threads
            subprocess.run([sys.executable, __file__, section, *sys.argv[1:]], check=True)
