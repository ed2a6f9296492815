"""The options of the commands, and the table and the model that they describe."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import pgnet

Files = Annotated[
    list[Path],
    Argument(metavar="FILE...", help="A table, such as CSV or Excel; or several, one series each."),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Time = Annotated[
    str, Option(metavar="COL", help="The column of times or dates; or two, like day,beep.")
]
Step = Annotated[
    str | None, Option(metavar="GAP", help="Without --time: the gap between rows, like 2s or 1.")
]
Missing = Annotated[
    str | None, Option(metavar="A,B", help="Values that mean missing, like -99,999; or none.")
]
Series = Annotated[
    str | None, Option(metavar="COL", help="The column that names people or experiments.")
]
Nodes = Annotated[str | None, Option(metavar="A,B", help="Use only these columns.")]
Ignore = Annotated[str | None, Option(metavar="A,B", help="Leave these columns out.")]
Directed = Annotated[bool, Option("--directed", help="Give edges a direction.")]
Transform = Annotated[Literal["sqrt", "log"] | None, Option(help="Transform the readings first.")]
Inputs = Annotated[
    str | None, Option(metavar="A,B", help="Columns of what was done to the system.")
]
Covariates = Annotated[
    str | None, Option(metavar="A,B", help="Columns that shift their own row's readings.")
]
Readings = Annotated[
    str | None,
    Option(metavar="KIND", help="measurements, counts, ratings or binary; or a=counts,b=binary."),
]
Depth = Annotated[str | None, Option(metavar="COL", help="For counts: the column of totals.")]
Hidden = Annotated[
    int | None, Option(metavar="N", min=0, help="Hidden drivers. By default, chosen.")
]
Cycles = Annotated[str | None, Option(metavar="24h,7d", help="Known periods. Others are found.")]
Without = Annotated[
    str | None,
    Option(
        metavar="A,B",
        help="Skip any of: warp, outliers, stride, spread, cycles, steps, hidden, leaks, widening, "
        "all.",
    ),
]
Targets = Annotated[
    str | None, Option(metavar="MAP", help="Known targets, like drug=MEK:inhibitor,egf=EGFR.")
]
Regulators = Annotated[str | None, Option(metavar="A,B", help="The only sources of arrows.")]
Begin = Annotated[Literal["rest", "anywhere"] | None, Option(help="Where each series begins.")]
Order = Annotated[int | None, Option(metavar="N", help="Smoothness, 1 to 4. By default, chosen.")]
Prior = Annotated[
    Path | None, Option(metavar="FILE", help="Believed pairs: source, target, probability.")
]
Required = Annotated[Path | None, Option(metavar="FILE", help="Pairs that must be edges.")]
Forbidden = Annotated[Path | None, Option(metavar="FILE", help="Pairs that must not be edges.")]
Layout = Annotated[
    Literal["wide", "long", "rows"], Option(help="Rows: each node has one. Long: each reading.")
]
InOrder = Annotated[bool, Option("--in-order", help="The times are labels, in the order of time.")]
Draws = Annotated[int, Option(metavar="N", help="The least for each of four chains.")]
MaxMinutes = Annotated[
    float | None, Option(metavar="N", help="Stop the chains then, with what they have.")
]
Penalty = Annotated[float | None, Option(metavar="X", help="For relax. By default, chosen.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
Workers = Annotated[int, Option(metavar="N", help="Threads; -1 for all cores.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="For the random numbers.")]
Fdr = Annotated[
    float, Option(metavar="SHARE", help="The share of selected edges that may be false.")
]
Sampler = Annotated[
    Literal["auto", "exact", "laplace", "paths"], Option(help="Which sampler runs.")
]
Strategy = Annotated[
    Literal["greedy", "exhaustive"], Option(help="Exhaustive suits up to six nodes.")
]
Score = Annotated[Literal["ebic", "bic", "loglik"], Option(help="What ranks the graphs.")]
Start = Annotated[
    list[Path] | None, Option(metavar="FILE", help="A graph to start from; may be repeated.")
]
Restarts = Annotated[int, Option(metavar="N", min=0, help="Random restarts.")]
Codes = Annotated[
    str | None, Option(metavar="MAP", help="What values mean, like 1=yes,6=no,9=missing.")
]
Threshold = Annotated[
    str | None, Option(metavar="X", help="Split measurements at a number, median or mean.")
]
Epochs = Annotated[
    int | None, Option(metavar="N", help="Equal spans of time. By default, each time is one.")
]
Method = Annotated[
    Literal["auto", "relax", "gibbs"], Option(help="By default, gibbs if it takes minutes.")
]
Formulation = Annotated[
    Literal["regression", "edges"], Option(help="For relax: the paper's eq. 3 or eq. 4.")
]
Norm = Annotated[int, Option(metavar="1|2", help="For relax: the norm of a change.")]
Criterion = Annotated[Literal["bic", "cv"], Option(help="For relax: what chooses the penalties.")]


def read(given: Mapping[str, Any]) -> "pgnet.Data":
    """The table, by the options that any command has for it."""
    from pgnet.data.codes import parse_codes
    from pgnet.data.kinds import parse_readings

    plain = ("time", "series", "step", "layout", "in_order", "depth")
    options: dict[str, Any] = {name: given.get(name) for name in plain}
    lists = ("nodes", "inputs", "ignore", "covariates", "missing")
    options |= {name: _names(given.get(name)) for name in lists}
    codes = None if given.get("codes") is None else parse_codes(given["codes"])
    readings = None if given.get("readings") is None else parse_readings(given["readings"])
    files = list(given["files"])
    source = files if len(files) > 1 else files[0]
    data = pgnet.read(source, **options, codes=codes, readings=readings)
    return data.transform(given["transform"]) if given.get("transform") else data


def network(data: "pgnet.Data", given: Mapping[str, Any]) -> "pgnet.GPNetwork":
    """The model, by the options that `fit` and `search` share."""
    from pgnet.gp.model.inputs import parse_targets

    plain = {name: given[name] for name in ("order", "directed", "begin", "hidden")}
    plain |= {name: _names(given[name]) or () for name in ("cycles", "without")}
    targets = None if given["targets"] is None else parse_targets(given["targets"])
    regulators = _names(given["regulators"])
    return pgnet.GPNetwork(data, **plain, regulators=regulators, targets=targets)


def inference(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments that `GPNetwork.sample` and `GPNetwork.search` share."""
    shared = ("prior", "required", "forbidden", "workers", "seed")
    return {name: given[name] for name in shared} | {"progress": True}


def number_or_word(text: str | None) -> float | str | None:
    """The number that `text` spells, or else the text itself."""
    try:
        return text and float(text)
    except ValueError:
        return text


def _names(listed: str | None) -> list[str] | None:
    return None if listed is None else [name for name in listed.split(",") if name.strip()]
