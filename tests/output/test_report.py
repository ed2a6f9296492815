"""The page in a real browser, and the exported graphs."""

import html
import json
import os
import re
import shutil
import subprocess

import networkx as nx
import pytest

import pgnet
from pgnet.output import files

NAMES = ["</script><img src=x>", "=SUM(A1)", "$x$ & Größe", "NA"]
QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync --dump-dom"
HELPERS = """
const texts = (query) => [...document.querySelectorAll(query)].map((node) => node.textContent);
const count = (query) => document.querySelectorAll(query).length;
const set = (id, value) => { byId(id).value = value; byId(id).dispatchEvent(new Event("input")); };
"""


def in_browser(page, steps):
    """Run JavaScript at the end of the page, and return the value of its last expression."""
    browser = shutil.which("chromium") or pytest.skip("needs Chromium")
    script = (
        f"<script>{HELPERS} document.title = JSON.stringify((() => [{steps}].at(-1))());</script>"
    )
    page.write_text(page.read_text("utf-8").replace("</body>", script + "</body>"), "utf-8")
    options = [*QUIET.split(), f"--user-data-dir={page.parent / 'profile'}"]
    options += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    shown = subprocess.run([browser, *options, page.as_uri()], capture_output=True, timeout=120)
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", shown.stdout.decode())[1]))


@pytest.fixture
def named(table):
    return pgnet.GPNetwork(table.set_axis([*NAMES, "time"], axis="columns")).fit()


def test_the_page_of_a_fixed_network(named, tmp_path):
    named.report(tmp_path / "page.html")
    steps = """window.first = [count(".edge"), texts("#network text"), count("img")],
        first.push(count("polyline[points*=',']")),
        set("threshold", 0), document.querySelectorAll("#edges th button")[2].click(),
        [first, texts("#edges td:nth-child(3)").map(Number)]"""
    (edges, labels, images, paths), weights = in_browser(tmp_path / "page.html", steps)
    assert (edges, sorted(labels), images, paths) == (2, sorted(NAMES), 0, 4)
    listed = named.edges().query("probability >= 0.01")["weight"]
    assert weights == pytest.approx(sorted(listed, reverse=True), rel=0.01)


def test_the_page_of_a_network_that_rewires(rewiring, tmp_path):
    result = pgnet.HTERGM(rewiring.table).relax()
    result.report(tmp_path / "page.html")
    steps = '[...Array(8).keys()].map((t) => (set("epoch", t), count(".edge")))'
    assert (
        in_browser(tmp_path / "page.html", steps) == result.changes().sort_index()["edges"].tolist()
    )


def test_graphml(named, tmp_path):
    files.write(named, tmp_path, 0.1, 0, {})
    graph, best = nx.read_graphml(tmp_path / "network.graphml"), named.edges().iloc[0]
    assert (list(graph), graph.is_directed(), graph.number_of_edges()) == (NAMES, False, 2)
    assert graph.edges[best["source"], best["target"]]["weight"] == best["weight"]


def test_graphs_by_epoch(rewiring):
    result = pgnet.HTERGM(rewiring.table).relax()
    whole, one = result.to_networkx(), result.to_networkx(epoch=3)
    during = {pair for pair, row in whole.edges.items() if "3" in row["epochs"].split()}
    assert 0 < len(during) < whole.number_of_edges()
    assert set(one.edges) == during
