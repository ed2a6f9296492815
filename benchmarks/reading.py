"""The time of `pgnet.read` beside that of pandas alone, and of `pgnet check`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from commands import run
from timing import best_time

import pgnet


def tables():
    """Yield a name, a table, and the options of `pgnet.read` and of `pd.read_csv`."""
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.normal(8, 2, (100, 20_000)).round(4)).add_prefix("gene")
    yield "20,000 nodes, 100 rows", genes.assign(time=range(100)), {}, {}
    counts = rng.poisson(rng.lognormal(2, 2, 20_000) * rng.lognormal(0, 0.5, genes.shape))
    for name, values in {"measurements": genes.to_numpy(), "counts": counts}.items():
        samples = [f"T{at // 4}_rep{at % 4}" for at in range(100)]
        turned = pd.DataFrame(values.T, genes.columns, samples).reset_index(names="gene")
        yield f"the same in rows, {name}", turned, {"layout": "rows"}, {}
    rows = np.arange(10**6)
    long = pd.DataFrame(rng.normal(size=(len(rows), 8)).round(4)).add_prefix("x")
    yield "a million rows, 8 nodes", long.assign(time=rows), {}, {}
    moments = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows % 1000 * 10**4 + rows // 1000, "s")
    diary = (4 + 1.5 * long).round().clip(1, 7).astype(int).assign(id=rows // 1000)
    for name, form in {
        "ISO dates": "%Y-%m-%d %H:%M:%S",
        "dates day first": "%d/%m/%Y %H:%M",
    }.items():
        dates = {"parse_dates": ["time"], "date_format": form}
        table = diary.assign(time=moments.strftime(form))
        yield f"a million ratings of 1,000 people, {name}", table, {"series": "id"}, dates


def compare():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "table.csv"
        for name, table, options, for_pandas in tables():
            table.to_csv(file, index=False)
            ours = best_time(partial(pgnet.read, file, **options))
            theirs = best_time(partial(pd.read_csv, file, **for_pandas))
            yield {
                "table": name,
                "pgnet": f"{ours:.2f}",
                "pandas": f"{theirs:.2f}",
                "ratio": f"{ours / theirs:.1f}",
            }
        table[:5000].to_csv(file, index=False)
        seconds = min(run("check", file, "--series", "id").seconds for _ in range(3))
        yield {"table": "`pgnet check` on 5,000 of those rows", "pgnet": f"{seconds:.2f}"}
