"use strict";
const byId = (id) => document.getElementById(id);
const brief = (value) => (typeof value === "number" && !Number.isInteger(value) ? +value.toPrecision(3) : (value ?? ""));
const view = { x: 0, y: 0, zoom: 1, rows: 25, sort: null, rising: false, selected: true };
const place = new Map(page.nodes.map(([name, x, y]) => [name, [450 + 400 * x, 315 + 280 * y]]));
const edges = page.edges.map((row) => Object.fromEntries(page.columns.map((name, at) => [name, row[at]])));
const measure = (edge) => (page.measure === "probability" ? edge.probability : Math.abs(edge.weight));

// Names enter the page only here, and only as text.
function add(parent, tag, attributes = {}, text = "") {
  const drawn = tag === "svg" || parent instanceof SVGElement;
  const node = drawn ? document.createElementNS(byId("network").namespaceURI, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

const sought = (name) => name.toLowerCase().includes(byId("find").value.toLowerCase());

function shownEdges() {
  return edges.filter(
    (edge) =>
      (view.selected ? edge.selected : measure(edge) >= +byId("threshold").value) &&
      (!page.epochs || edge.epoch === +byId("epoch").value) &&
      (sought(edge.source) || sought(edge.target)),
  );
}

function drawNetwork(shown) {
  const drawing = byId("drawing");
  const at = (name) => [place.get(name)[0] * view.zoom + view.x, place.get(name)[1] * view.zoom + view.y];
  const inside = [...place.keys()].filter((name) => at(name).every((v, k) => v > 0 && v < [900, 620][k]));
  const size = Math.max(0.35, Math.min(1, 6 / Math.sqrt(inside.length + 1)));
  drawing.replaceChildren();
  for (const edge of shown.filter((edge) => place.has(edge.source) && place.has(edge.target)).reverse()) {
    const [[x0, y0], [x1, y1]] = [at(edge.source), at(edge.target)];
    const [dx, dy, sign] = [x1 - x0, y1 - y0, edge.weight > 0 ? "up" : "down"];
    const short = (8 * size) / (Math.hypot(dx, dy) || 1);
    const line = add(drawing, "path", {
      class: `edge ${sign}`,
      d: `M${x0} ${y0}Q${x0 + dx / 2 + dy / 12} ${y0 + dy / 2 - dx / 12} ${x1 - dx * short} ${y1 - dy * short}`,
      "stroke-width": size * (0.8 + 4 * Math.min(Math.abs(edge.gain ?? edge.strength ?? edge.weight), 1)),
      opacity: 0.25 + 0.6 * (edge.probability ?? 1),
      ...(page.directed && { "marker-end": `url(#${sign})` }),
    });
    add(line, "title", {}, `${edge.source}, ${edge.target}: ${brief(measure(edge))}`);
  }
  const ends = new Set(shown.flatMap((edge) => [edge.source, edge.target]));
  const labelled = inside.length <= 70 ? inside : inside.filter((name) => ends.has(name));
  for (const name of inside) {
    const dot = { cx: at(name)[0], cy: at(name)[1], r: 6 * size, fill: ends.has(name) ? "#333" : "#bbb" };
    add(add(drawing, "circle", dot), "title", {}, name);
  }
  const taken = []; // a label that would cover another waits for a closer view
  for (const name of labelled.length <= 150 ? labelled : []) {
    const [[x, y], text] = [at(name), name.length > 24 ? `${name.slice(0, 23)}…` : name];
    if (taken.some((old) => Math.abs(old.y - y) < 12 && Math.abs(old.x - x) < 3.8 * (old.text + text).length)) continue;
    taken.push({ x, y, text });
    add(drawing, "text", { x, y: y - 10 }, text);
  }
}

function drawTable(shown) {
  const [head, body] = byId("edges").children;
  head.replaceChildren();
  body.replaceChildren();
  const titles = add(head, "tr");
  for (const name of page.columns) {
    const order = view.sort === name ? { "aria-sort": view.rising ? "ascending" : "descending" } : {};
    add(add(titles, "th", order), "button", {}, name).onclick = () => {
      view.rising = view.sort === name ? !view.rising : typeof edges[0]?.[name] === "string";
      view.sort = name;
      draw();
    };
  }
  const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  if (view.sort) shown.sort((a, b) => (view.rising ? 1 : -1) * compare(a[view.sort], b[view.sort]));
  for (const edge of shown.slice(0, view.rows)) {
    const row = add(body, "tr");
    for (const name of page.columns) add(row, "td", {}, brief(edge[name]));
  }
  byId("more").hidden = shown.length <= view.rows;
}

function drawCharts() {
  const { times, ends, nodes } = page.charts[byId("series")?.value ?? 0];
  byId("charts").replaceChildren();
  for (const { name, readings, lower = [], mean = [], upper = [] } of nodes) {
    const figure = add(byId("charts"), "figure");
    add(figure, "figcaption", {}, name);
    const chart = add(figure, "svg", { viewBox: "0 0 300 120" });
    const values = [...readings, ...lower, ...upper].filter((value) => value !== null);
    if (!values.length) continue;
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const x = (k) => 44 + (250 * (times[k] - times[0])) / (times.at(-1) - times[0] || 1);
    const y = (value) => 102 - (96 * (value - low)) / (high - low || 1);
    const points = (line) => line.map((value, k) => `${x(k)},${y(value)}`);
    add(chart, "polygon", { points: [...points(lower), ...points(upper).reverse()].join(" "), fill: "#c6dbef" });
    add(chart, "polyline", { points: points(mean).join(" "), fill: "none", stroke: "#2166ac" });
    readings.forEach((value, k) => value === null || add(chart, "circle", { cx: x(k), cy: y(value), r: times.length > 80 ? 0.9 : 1.7 }));
    for (const value of [low, high]) add(chart, "text", { x: 40, y: y(value) + 4, "text-anchor": "end" }, brief(value));
    add(chart, "text", { x: 44, y: 117 }, ends[0]);
    add(chart, "text", { x: 294, y: 117, "text-anchor": "end" }, ends[1]);
  }
}

function draw() {
  const shown = shownEdges();
  byId("threshold-value").value = (+byId("threshold").value).toFixed(2);
  if (page.epochs) byId("epoch-value").value = page.epochs[byId("epoch").value];
  byId("count").textContent = `Edges shown: ${shown.length}.`;
  drawNetwork(shown);
  drawTable(shown);
}

function reset() {
  const top = page.measure === "probability" ? 1 : edges.reduce((most, edge) => Math.max(most, measure(edge)), 0);
  Object.assign(byId("threshold"), { min: 0, max: top });
  byId("threshold").value = edges.reduce((least, edge) => (edge.selected ? Math.min(least, measure(edge)) : least), top);
  Object.assign(view, { x: 0, y: 0, zoom: 1, selected: true });
  draw();
}

const network = byId("network");
network.onpointermove = (event) => {
  if (!event.buttons) return;
  view.x += (event.movementX * 900) / network.clientWidth;
  view.y += (event.movementY * 900) / network.clientWidth;
  drawNetwork(shownEdges());
};
network.onwheel = (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(network.getScreenCTM().inverse());
  const factor = event.deltaY < 0 ? 1.2 : 1 / 1.2;
  Object.assign(view, { x: x + (view.x - x) * factor, y: y + (view.y - y) * factor, zoom: view.zoom * factor });
  drawNetwork(shownEdges());
};
byId("threshold").oninput = () => {
  view.selected = false;
  draw();
};
byId("more").onclick = () => {
  view.rows *= 4;
  draw();
};
byId("reset").onclick = reset;
byId("find").oninput = draw;
byId("epoch")?.addEventListener("input", draw);
byId("series")?.addEventListener("input", drawCharts);
reset();
drawCharts();
