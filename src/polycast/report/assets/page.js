"use strict";
// Python describes every chart. This draws them, and lets the reader pick a series.

const find = (selector) => document.querySelector(selector);
const specOf = (element) => JSON.parse(element.nextElementSibling.textContent);

// Charts

const drawn = new Map(); // element -> chart
const seriesCharts = [...document.querySelectorAll("#series .chart")];
const touch = matchMedia("(pointer: coarse)").matches;

function draw(element, chart) {
  drawn.set(element, chart);
  if (!element.clientWidth) return;
  // Dragging must stay free to scroll the page on a touch screen.
  const zooms = seriesCharts.includes(element) && !touch;
  Object.assign(chart.layout, { width: element.clientWidth, dragmode: zooms && "zoom" });
  return Plotly.react(element, chart.data, chart.layout, {
    displaylogo: false,
    showTips: false,
    displayModeBar: zooms && "hover",
    modeBarButtons: [["toImage", "autoScale2d"]],
  });
}

function fit() {
  for (const [element, chart] of drawn) {
    if (chart.layout.width !== element.clientWidth) draw(element, { ...chart, layout: { ...chart.layout } });
  }
}

function fill(part, record) {
  if (Array.isArray(part)) return part.map((each) => fill(each, record));
  if (part === null || typeof part !== "object") return part;
  if ("$" in part) return structuredClone(record[part.$]);
  return Object.fromEntries(Object.entries(part).map(([key, each]) => [key, fill(each, record)]));
}

// The picked series

const packs = JSON.parse(find("#packs").textContent);
const packSize = Number(find("#packs").dataset.size);
let picked, records;

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

async function pick(row) {
  picked?.removeAttribute("aria-current");
  picked = row;
  row.setAttribute("aria-current", "true");
  const number = Number(row.dataset.series);
  const pack = await unpack(packs[Math.floor(number / packSize)]);
  if (row !== picked) return;
  records = pack[number % packSize];
  await Promise.all(seriesCharts.map(drawSeries));
  find("#series-name").textContent = row.cells[0].textContent;
  find("#doubt").hidden = !row.classList.contains("doubtful");
  listNumbers();
}

function drawSeries(element) {
  const record = records[element.id];
  element.hidden = !record;
  if (element.id === "past") find("#no-past").hidden = Boolean(record);
  if (!record) return;
  const chart = fill(specOf(element), record);
  // Lines that the reader turned on or off stay so for the next series.
  drawn.get(element)?.data.forEach((trace, number) => (chart.data[number].visible = trace.visible));
  if (element.id === "forecast") {
    const longer = find("#all-history");
    longer.parentElement.hidden = record.time_view[0] === record.time[0];
    if (longer.checked) chart.layout.xaxis.range = chart.layout.yaxis.range = undefined;
  }
  return draw(element, chart);
}

function listNumbers() {
  if (!find("#numbers")?.open || !records) return;
  const { ahead, point, bounds } = records.forecast;
  const decimals = (value) => String(value).split(".")[1]?.length ?? 0;
  const digits = Math.min(15, [point, bounds].flat(2).reduce((most, each) => Math.max(most, decimals(each)), 0));
  const format = new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: 15 });
  const lines = ahead.map((time, step) => {
    const line = document.createElement("tr");
    line.insertCell().textContent = String(time).replace("T", " ");
    for (const value of [point[step], ...bounds[step]]) {
      line.insertCell().textContent = value === null ? "–" : format.format(value);
    }
    return line;
  });
  find("#numbers tbody").replaceChildren(...lines);
}

// The list

const list = find("nav tbody");
const rows = [...list.rows];
const names = new Intl.Collator("en", { numeric: true });

function search(text) {
  const wanted = text.trim().toLowerCase();
  for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  find("#no-match").hidden = rows.some((row) => !row.hidden);
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  find("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const column = heading.cellIndex;
  const key = (row) => (column ? Number(row.cells[column].dataset.value) : row.cells[0].textContent);
  const byNumber = (a, b) => isNaN(a) - isNaN(b) || sign * (a - b); // those without one come last
  const compare = column ? byNumber : (a, b) => sign * names.compare(a, b);
  rows.sort((a, b) => compare(key(a), key(b)));
  list.replaceChildren(); // far quicker than moving the rows one by one
  list.append(...rows);
  find("nav .list").scrollTop = 0;
}

function moveBy(steps) {
  const shown = rows.filter((row) => !row.hidden);
  const next = shown[shown.indexOf(picked) + steps];
  next?.querySelector("button").focus();
  if (next) pick(next);
}

list.addEventListener("click", ({ target }) => target.closest("tr") && pick(target.closest("tr")));
find("nav thead").addEventListener("click", ({ target }) => target.closest("th") && sortBy(target.closest("th")));
find("#search").addEventListener("input", ({ target }) => search(target.value));
find("nav").addEventListener("keydown", (event) => {
  const first = rows.find((row) => !row.hidden);
  if (event.key === "Enter" && event.target.id === "search" && first) pick(first);
  const steps = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!steps) return;
  event.preventDefault();
  moveBy(steps);
});
find("#all-history")?.addEventListener("change", () => drawSeries(find("#forecast")));
find("#numbers")?.addEventListener("toggle", listNumbers);

addEventListener("resize", fit);

// Paper has no list to pick from, so if the series are few it gets the main chart of each.

const MOST_PRINTED = 12;
let printable = [];

addEventListener("beforeprint", () => {
  document.body.classList.add("printing");
  fit();
  const [main] = seriesCharts;
  for (const row of rows) {
    const record = printable[row.dataset.series]?.[main.id];
    if (!record || row === picked) continue;
    const [figure, heading, element] = ["figure", "h2", "div"].map((tag) => document.createElement(tag));
    heading.textContent = row.cells[0].textContent;
    figure.append(heading, element);
    find("#on-paper > p").before(figure);
    const { data, layout } = fill(specOf(main), record);
    Plotly.newPlot(element, data, { ...layout, width: element.clientWidth, height: 250 }, { staticPlot: true });
  }
});

addEventListener("afterprint", () => {
  for (const figure of document.querySelectorAll("#on-paper figure")) figure.remove();
  document.body.classList.remove("printing");
  fit();
});

async function start() {
  await pick(rows[0]);
  if (rows.length <= MOST_PRINTED) printable = await unpack(packs[0]);
  for (const element of document.querySelectorAll("section:not(#series) .chart")) {
    await new Promise((resume) => setTimeout(resume)); // lets the page paint between charts
    await draw(element, specOf(element));
  }
  document.body.dataset.ready = "";
}

start();
