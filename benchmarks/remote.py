"""Call a function of a peers' script, in the peers' own environment, through lines of JSON."""

import contextlib
import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np


@contextlib.contextmanager
def started(python, script):
    """Gives `ask(name, case)`, where a case is a dict of numbers and arrays."""
    command, pipe = [python, Path(__file__).with_name(script)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as worker:

        def ask(name, case):
            print(
                json.dumps([name, case], default=np.ndarray.tolist), file=worker.stdin, flush=True
            )
            return json.loads(worker.stdout.readline())

        yield ask


def serve(*functions):
    """The peers' side."""
    warnings.simplefilter("ignore")
    answers, sys.stdout = sys.stdout, sys.stderr
    named = {function.__name__: function for function in functions}
    for name, case in map(json.loads, sys.stdin):
        answer = named[name]({key: np.array(value) for key, value in case.items()})
        print(json.dumps(answer, default=np.ndarray.tolist), file=answers, flush=True)
