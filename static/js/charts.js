// Renders every parts/chart.html of the page with Plotly, and re-renders it when htmx swaps in new data.

const MARKER_SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x"];
const BAR_PATTERNS = ["", "/", ".", "\\", "-", "+", "|"];
const PLOTLY_CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false, doubleClick: "reset" };
// With more distinct series keys than this, unselected series get thin lines and small markers.
const MAX_BOLD_SERIES = 10;

// The keys of the selected series. They are stored in the query string, so links and Back preserve them.
const selectedKeys = new Set(new URLSearchParams(location.search).getAll("focus"));
// Maps a legend or figure to a serialisation of the inputs that it was last rendered with.
const renderedSignatures = new WeakMap();

/** Escape `text` for Plotly, which parses a subset of HTML in every label. */
const escapeHtml = (text) => String(text).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
/** Return the value of `colour` if it names a CSS custom property, and otherwise `colour` itself. */
const resolveColour = (colour) =>
  colour.startsWith("--") ? getComputedStyle(document.documentElement).getPropertyValue(colour).trim() : colour;
/** Return the bar pattern or marker symbol that distinguishes a series without colour. */
const getSymbol = ({ kind, cue }) => (kind === "bars" ? BAR_PATTERNS : MARKER_SYMBOLS)[cue % MARKER_SYMBOLS.length];
const getSpecJson = (chartId) => document.getElementById(`${chartId}-json`).textContent;
const parseSpec = (chartId) => JSON.parse(getSpecJson(chartId));

/** Truncate `text` to `maxLength` code points in the middle, since long names often differ only in a suffix. */
function truncateMiddle(text, maxLength) {
  const characters = [...text];
  if (characters.length <= maxLength) return text;
  return `${characters.slice(0, maxLength - 11).join("")}…${characters.slice(-10).join("")}`;
}

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Return the Plotly trace for a map's `series`: land, borders or bubbles. */
function buildMapTrace({ kind, x, y, links, notes, sizes, labels, ...series }) {
  const colour = resolveColour(series.colour);
  if (kind !== "bubbles") {
    const fill = kind === "land" ? { fill: "toself", fillcolor: resolveColour("--sunken") } : {};
    const line = { color: colour, width: kind === "land" ? 0.6 : 1.2 };
    return { type: "scatter", mode: "lines", x, y, line, hoverinfo: "skip", ...fill };
  }
  return {
    type: "scatter",
    mode: "markers+text",
    x,
    y,
    customdata: links,
    text: labels.map(escapeHtml),
    textposition: "top center",
    textfont: { color: resolveColour("--text") },
    hovertext: notes.map(escapeHtml),
    hovertemplate: "%{hovertext}<extra></extra>",
    marker: { color: colour, size: sizes, opacity: 0.65, line: { color: resolveColour("--surface"), width: 1 } },
  };
}

/** Return the layout properties that make `spec` a map. */
function buildMapLayout(spec) {
  return {
    xaxis: { visible: false, range: [...spec.x_range] },
    yaxis: { visible: false, range: [...spec.y_range], scaleanchor: "x", scaleratio: spec.aspect_ratio },
    margin: { l: 0, r: 0, t: 0, b: 0 },
  };
}

/** Return the Plotly trace for `series`. If `hasSelection` is true, unselected series are dimmed. */
function buildTrace(series, spec, hasSelection) {
  if (spec.aspect_ratio) return buildMapTrace(series);
  const { kind, y, intervals } = series;
  const colour = resolveColour(series.colour);
  const symbol = getSymbol(series);
  const isSelected = selectedKeys.has(series.key);
  const isDimmed = hasSelection && series.key && !isSelected;
  const isThin = new Set(spec.series.map(({ key }) => key)).size > MAX_BOLD_SERIES && !isSelected;
  const [domainAxis, valueAxis] = spec.horizontal ? ["y", "x"] : ["x", "y"];
  const domainPrefix = spec.axis === "linear" ? `${escapeHtml(spec.x_title)} ` : "";
  const hoverTemplate = `<b>%{meta[0]}</b>: %{${valueAxis}}<br>${domainPrefix}%{${domainAxis}}%{hovertext}<extra></extra>`;
  const baseTrace = {
    [domainAxis]: spec.axis === "category" ? series.x.map(escapeHtml) : series.x,
    [valueAxis]: y,
    name: escapeHtml(series.name),
    orientation: spec.horizontal ? "h" : "v",
    customdata: series.links,
    // The name and notes are passed as values: inside the template, Plotly would interpolate a "%{…}" in them.
    meta: [escapeHtml(series.name)],
    hovertext: y.map((_, index) => (series.notes[index] ? `<br>${escapeHtml(series.notes[index])}` : " ")),
    hovertemplate: isDimmed ? "" : hoverTemplate,
    hoverinfo: isDimmed ? "skip" : "all",
    opacity: isDimmed ? 0.16 : 1,
    zorder: isSelected ? 1 : 0,
  };
  if (intervals.length) {
    baseTrace[`error_${valueAxis}`] = {
      array: intervals.map((bounds, index) => bounds[1] - y[index]),
      arrayminus: intervals.map((bounds, index) => y[index] - bounds[0]),
      color: colour,
      thickness: 1.5,
      width: 0,
    };
  }
  if (kind === "bars") {
    const fgcolor = resolveColour("--surface");
    const pattern = { shape: symbol, fillmode: "overlay", fgcolor, fgopacity: 0.45, size: 6, solidity: 0.2 };
    return { ...baseTrace, type: "bar", zorder: 0, marker: { color: colour, pattern } };
  }
  const size = (isThin ? 5 : 7) + (symbol.startsWith("triangle") ? 2 : 0);
  const marker = { color: colour, symbol, size, maxdisplayed: y.length > 40 ? 12 : 0 };
  if (kind === "points") Object.assign(marker, { size: size + 2, maxdisplayed: 0 });
  if (kind === "rings") Object.assign(marker, { symbol: "circle-open", size: 14, maxdisplayed: 0, line: { width: 2 } });
  if (kind === "dashed") marker.symbol += "-open";
  return {
    ...baseTrace,
    type: "scatter",
    mode: { points: "markers", rings: "markers", curve: "lines" }[kind] ?? "lines+markers",
    cliponaxis: false,
    marker,
    line: { color: colour, width: isThin ? 1.25 : 2, dash: kind === "dashed" ? "dot" : "solid" },
  };
}

/** Return axis options that prevent fractional ticks if all `values` are small integers, such as counts. */
function getIntegerTickOptions(values) {
  const areSmallIntegers = values.every((value) => value === null || (Number.isInteger(value) && Math.abs(value) < 8));
  return areSmallIntegers ? { dtick: 1 } : {};
}

function buildAxis(title, format, range) {
  const lineColour = resolveColour("--line");
  return {
    title: { text: escapeHtml(title), standoff: 8, font: { size: 12 } },
    tickformat: format,
    ...(range && { range }),
    automargin: true,
    ticklabelstandoff: 4,
    gridcolor: lineColour,
    linecolor: lineColour,
    zeroline: false,
  };
}

/** Return the axis of the series' `x` values, which is vertical in a horizontal chart. */
function buildDomainAxis(spec, xValues, width) {
  const title = spec.axis === "linear" ? spec.x_title : "";
  const axis = { ...buildAxis(title, spec.x_format, spec.x_range), type: spec.axis, showgrid: false, showline: true };
  if (spec.axis === "linear" && !spec.x_range) Object.assign(axis, getIntegerTickOptions(xValues));
  if (spec.axis === "category") {
    const maxLabelLength = Math.max(20, Math.floor(width / 15));
    axis.tickvals = xValues.map(escapeHtml);
    axis.ticktext = xValues.map((name) => escapeHtml(truncateMiddle(name, maxLabelLength)));
  }
  if (spec.horizontal) {
    const range = [xValues.length - 0.5, -0.5];
    Object.assign(axis, { range, fixedrange: true, showgrid: true, ticks: "outside", ticklen: 0, tickson: "boundaries" });
  }
  return axis;
}

/** Return the axis of the series' `y` values. */
function buildValueAxis(spec) {
  const axis = {
    ...buildAxis(spec.y_title, spec.y_format, !spec.fit && spec.y_range),
    type: "linear",
    rangemode: spec.fit ? "normal" : "tozero",
  };
  // Use Plotly's autorange: an explicit range that changed with the data would reset the user's zoom.
  if (spec.fit) axis.autorangeoptions = { clipmin: spec.y_range?.[0], clipmax: spec.y_range?.[1] };
  if (!spec.y_range && !spec.stacked && spec.y_format.endsWith("g")) {
    Object.assign(axis, getIntegerTickOptions(spec.series.flatMap((series) => series.y)));
  }
  return axis;
}

/** Return the Plotly layout for `spec` in a container that is `width` pixels wide. */
function buildLayout(spec, width) {
  const xValues = [...new Set(spec.series.flatMap((series) => series.x))];
  const domainAxis = buildDomainAxis(spec, xValues, width);
  const valueAxis = buildValueAxis(spec);
  const rowHeight = 16 + 7 * (spec.stacked ? 1 : spec.series.length);
  const strongLineColour = resolveColour("--line-strong");
  const getAnchor = (x) => (x === xValues.at(-1) ? "right" : x === xValues[0] ? "left" : "center");
  return {
    width,
    height: spec.horizontal ? Math.max(spec.height, 60 + rowHeight * xValues.length) : spec.height,
    xaxis: spec.horizontal ? valueAxis : domainAxis,
    yaxis: spec.horizontal ? domainAxis : valueAxis,
    margin: { l: 8, r: 12, t: spec.marks.length ? 22 : 8, b: 8 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: resolveColour("--muted") },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    barmode: spec.stacked ? "stack" : "group",
    scattermode: spec.horizontal ? "group" : "overlay",
    scattergap: 0.4,
    hovermode: "closest",
    hoverlabel: {
      bgcolor: resolveColour("--surface"), bordercolor: strongLineColour, font: { color: resolveColour("--text") },
      align: "left",
    },
    // On a touch screen, dragging must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    uirevision: spec.id,
    shapes: spec.marks.map(([x]) => ({
      type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, layer: "below",
      line: { color: strongLineColour, width: 1, dash: "dash" },
    })),
    annotations: spec.marks.map(([x, text]) => ({
      x, text: escapeHtml(text), yref: "paper", y: 1, yanchor: "bottom", xanchor: getAnchor(x), showarrow: false,
    })),
    ...(spec.aspect_ratio && buildMapLayout(spec)),
  };
}

function createLegendItem(series) {
  const swatch = createElement("span", { className: "swatch" });
  swatch.dataset.cue = getSymbol(series);
  swatch.style.setProperty("--colour", series.colour.startsWith("--") ? `var(${series.colour})` : series.colour);
  const label = createElement("bdi", {}, series.name);
  return createElement(series.key ? "button" : "span", { type: "button", value: series.key }, swatch, label);
}

function renderLegend(legend) {
  const legendSeries = parseSpec(legend.dataset.legend).series.filter((series) => series.listed);
  const signature = JSON.stringify(legendSeries.map((series) => series.name));
  // Replacing the buttons drops keyboard focus, so do it only when the series have changed.
  if (renderedSignatures.get(legend) !== signature) {
    renderedSignatures.set(legend, signature);
    legend.replaceChildren(...legendSeries.map(createLegendItem));
  }
  for (const button of legend.querySelectorAll("button")) button.ariaPressed = selectedKeys.has(button.value);
}

function renderTable(container, { table, series }) {
  const columnSeries = table.pivot ? series.filter(({ listed }) => listed) : [];
  const columnClassNames = table.header.map((_, columnIndex) =>
    columnIndex && table.rows.some((row) => typeof row[columnIndex] === "number") ? "number" : "");
  const createHeaderCell = (name, columnIndex) =>
    createElement("th", { className: columnClassNames[columnIndex] }, createElement("bdi", {}, name));
  const createCell = (value, columnIndex, row) => {
    const text = typeof value === "number" ? value.toLocaleString("en-GB", { maximumFractionDigits: 3 }) : (value ?? "");
    const column = columnSeries[columnIndex - 1];
    const href = column?.links[column.x.indexOf(row[0])];
    const content = href && text ? createElement("a", { href }, text) : createElement("bdi", {}, text);
    return createElement(columnIndex ? "td" : "th", { className: columnClassNames[columnIndex] }, content);
  };
  const head = createElement("thead", {}, createElement("tr", {}, ...table.header.map(createHeaderCell)));
  const body = createElement("tbody", {}, ...table.rows.map((row) => createElement("tr", {}, ...row.map(createCell))));
  container.replaceChildren(createElement("table", {}, head, body));
}

function addPlotListeners(figure, plot) {
  const resetButton = figure.querySelector("[data-reset]");
  const getPointUrl = ({ points }) => points[0].customdata;
  plot.on("plotly_click", (event) => getPointUrl(event) && location.assign(getPointUrl(event)));
  plot.on("plotly_hover", (event) => plot.classList.toggle("pointing", Boolean(getPointUrl(event))));
  plot.on("plotly_unhover", () => plot.classList.remove("pointing"));
  plot.on("plotly_relayout", (update) => {
    resetButton.hidden = !Object.keys(update).some((key) => key.endsWith("range[0]"));
  });
  resetButton.addEventListener("click", () => {
    resetButton.hidden = true;
    Plotly.purge(plot);
    renderChart(figure, { force: true });
  }, { once: true });
}

/** Render `figure` if it is visible and its width or data has changed, or if `force` is true. */
async function renderChart(figure, { force = false } = {}) {
  const plot = figure.querySelector(".plot");
  const table = figure.querySelector(".table");
  const signature = `${plot.clientWidth} ${getSpecJson(figure.id)}`;
  if (!plot.clientWidth || (!force && renderedSignatures.get(figure) === signature)) return;
  renderedSignatures.set(figure, signature);
  const spec = parseSpec(figure.id);
  const hasSelection = spec.series.some((series) => selectedKeys.has(series.key));
  // Plotly adds `on` to the element when it first renders it.
  const isFirstRender = !plot.on;
  const traces = spec.series.map((series) => buildTrace(series, spec, hasSelection));
  const renderPromise = Plotly.react(plot, traces, buildLayout(spec, plot.clientWidth), PLOTLY_CONFIG);
  if (isFirstRender) addPlotListeners(figure, plot);
  if (!table.hidden) renderTable(table, spec);
  await renderPromise;
}

async function renderAllCharts({ force = false } = {}) {
  document.querySelectorAll("[data-legend]").forEach(renderLegend);
  for (const figure of document.querySelectorAll("[data-chart]")) {
    await renderChart(figure, { force });
    // Yield to the event loop between charts, so that the browser can paint and handle input.
    await new Promise((resolve) => setTimeout(resolve));
  }
}

function toggleSeries(key) {
  if (!selectedKeys.delete(key)) selectedKeys.add(key);
  const url = new URL(location);
  url.searchParams.delete("focus");
  for (const selectedKey of selectedKeys) url.searchParams.append("focus", selectedKey);
  history.replaceState(history.state, "", url);
  renderAllCharts({ force: true });
}

document.addEventListener("click", ({ target }) => {
  const legendButton = target.closest(".legend button");
  if (legendButton) toggleSeries(legendButton.value);
  const tableButton = target.closest("[data-table]");
  if (tableButton) {
    const figure = tableButton.closest("[data-chart]");
    const table = figure.querySelector(".table");
    tableButton.ariaExpanded = table.hidden;
    table.hidden = !table.hidden;
    renderTable(table, parseSpec(figure.id));
  }
});
document.addEventListener("htmx:afterSettle", () => renderAllCharts());
document.addEventListener("toggle", () => renderAllCharts(), true);
for (const mediaQuery of ["(prefers-color-scheme: dark)", "print"]) {
  matchMedia(mediaQuery).addEventListener("change", () => {
    for (const figure of document.querySelectorAll("[data-chart]")) renderChart(figure, { force: true });
  });
}
new ResizeObserver(() => renderAllCharts()).observe(document.querySelector("main"));
