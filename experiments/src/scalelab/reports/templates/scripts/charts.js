// Hands each figure's data to plotly. Its values also stand in a table, for the keyboard.

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
// plotly reads its labels as a kind of HTML.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const PLOTTING = { displayModeBar: false, doubleClick: "autosize" };
const NO_LIBRARY = "Drawing this needs plotly.min.js beside the page. If new runs lack it, add plotly to requirements/runtime.in and run make lock.";

function alongAnAxis(chart, letters) {
  const isStack = chart.kind === "stack";
  const traces = chart.series.map((series, at) => {
    const isRest = isStack && at === chart.series.length - 1, color = themed(isRest ? "faint" : `series-${at % 6}`);
    return {
      x: chart.x, y: series.values, name: plain(shorten(series.name, letters)), uid: `series${at}`,
      mode: chart.x.length > 40 || isStack ? "lines" : "lines+markers", connectgaps: true,
      line: { color, width: isStack ? 1 : 2 }, hovertemplate: `%{y:,.4~r} ${chart.unit}`,
      ...(isStack && { stackgroup: "all", fillcolor: color + (isRest ? "55" : "bb") }),
      ...(isRest && chart.labels.length && { text: chart.labels.map(plain), hovertemplate: `%{y:,.4~r} ${chart.unit}<br>%{text}` }),
    };
  });
  return [traces, {
    height: 280, hovermode: "x unified",
    shapes: chart.shaded_from === null ? [] : [{
      type: "rect", x0: chart.shaded_from, x1: chart.x.at(-1), yref: "paper", y0: 0, y1: 1,
      fillcolor: `${themed("panel")}aa`, line: { color: themed("faint"), width: 1, dash: "dot" },
    }],
    xaxis: { title: { text: plain(chart.axis), standoff: 6 }, hoverformat: ",.6~r", unifiedhovertitle: { text: `${chart.axis}: %{x}` },
      exponentformat: "none", separatethousands: true },
    yaxis: { title: { text: chart.unit, standoff: 6 }, rangemode: "tozero", exponentformat: "none", separatethousands: true },
  }];
}

// Rows go by number, since a label may look like a number or a date, or stand twice.
function inRows(chart, letters) {
  const isBars = chart.kind === "bars", rows = chart.labels.map((_, at) => at);
  const traces = chart.series.map((series, at) => {
    const points = series.values.flatMap((value, row) => [value].flat().map((one) => [one, row]));
    const isMany = series.values.some(Array.isArray);
    return {
      type: isBars ? "bar" : "scatter", ...(isBars ? { orientation: "h" } : { mode: "markers" }),
      x: points.map(([value]) => value), y: points.map(([, row]) => row), name: plain(series.name),
      customdata: points.map(([, row]) => plain(shorten(chart.labels[row], letters))),
      marker: { color: themed(`series-${at % 6}`), size: isMany ? 7 : 11, opacity: isMany ? 0.7 : 1 },
      hovertemplate: "%{customdata}<br>%{fullData.name}: %{x:,.6~r}<extra></extra>",
    };
  });
  return [traces, {
    height: 70 + rows.length * (isBars ? 12 + 12 * traces.length : 28), hovermode: "closest",
    xaxis: { rangemode: isBars ? "tozero" : "normal" },
    yaxis: { tickvals: rows, ticktext: chart.labels.map((label) => plain(shorten(label, Math.floor(letters / 2)))), range: [rows.length - 0.5, -0.5], fixedrange: true, zeroline: false },
  }];
}

function plotChart(plot, chart) {
  const width = plot.clientWidth, letters = Math.max(24, Math.floor(width / 9));
  const [traces, layout] = (chart.x.length ? alongAnAxis : inRows)(chart, letters);
  const axis = { gridcolor: themed("rule"), zerolinecolor: themed("edge"), automargin: true };
  return Plotly.react(plot, traces, {
    ...layout, width, uirevision: chart.axis || "same", xaxis: { ...axis, ...layout.xaxis }, yaxis: { ...axis, ...layout.yaxis },
    paper_bgcolor: themed("paper"), plot_bgcolor: themed("paper"), margin: { l: 10, r: 14, t: 10, b: 10 },
    font: { color: themed("ink"), family: "system-ui, sans-serif" },
    hoverlabel: { bgcolor: themed("panel"), bordercolor: themed("edge"), font: { color: themed("ink") }, namelength: -1 },
    showlegend: traces.length > 1 || chart.kind === "stack",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // or a finger could not scroll
  }, PLOTTING);
}

function valuesTable(chart) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const keys = chart.x.length ? chart.x.map((x) => figure(x, 6)) : chart.labels;
  const text = (value) => [value].flat().map((one) => figure(one, 6)).join(", ");
  return element("div", { className: "scroll", tabIndex: 0 }, element("table", {},
    line("th", [chart.axis, ...chart.series.map(({ name }) => (chart.unit ? `${name}, ${chart.unit}` : name))]),
    ...keys.map((key, at) => line("td", [key, ...chart.series.map(({ values }) => text(values[at]))]))));
}

// Returns the function that draws it, with whatever data the figure has by then.
function chartIn(holder) {
  const plot = element("div", { className: "plot" }), values = element("details", {}, element("summary", {}, "Values"));
  const chart = () => JSON.parse(holder.dataset.chart);
  values.ontoggle = () => values.replaceChildren(values.firstChild, ...(values.open ? [valuesTable(chart())] : []));
  holder.append(plot, values);
  return () => (window.Plotly ? plotChart(plot, chart()) : plot.replaceChildren(NO_LIBRARY));
}
