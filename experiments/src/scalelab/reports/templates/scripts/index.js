// Lists, sorts and filters the runs of index.html.

const PAGE_ROWS = 100, MORE_ROWS = 500, FIRST_METRICS = 3, MOST_SETTINGS = 5;
const facts = JSON.parse(byId("facts").textContent);
const tables = facts.tables.map((pairs) => new Map(pairs));
const list = byId("runs"), everyRun = [...byId("every-run").rows];
const keysOf = (maps) => [...new Set([...new Set(maps)].flatMap((map) => [...map.keys()]))];
byId("every-run").replaceWith(element("tbody"));

// A row stands for a whole run, or for one of its datasets, variants or trials.

const runs = facts.runs.map((run, at) => {
  const cells = [...everyRun[at].cells];
  const text = [run.id, ...cells.map((cell) => cell.textContent)].join(" ").toLowerCase();
  const whole = { run, cells, text, part: "", metrics: new Map(), parts: [], trials: [] };
  const partRow = ([part, metrics, table, page, status, seconds]) => (
    { ...whole, part, metrics: new Map(metrics), settings: tables[table], page, status, seconds, isPart: true, text: `${text} ${part.toLowerCase()}` });
  const parts = run.parts.map(partRow), trials = run.trials.map(partRow);
  return parts.length === 1 ? { ...parts[0], trials, isPart: false } : { ...whole, settings: commonSettings(parts), parts, trials };
});

function commonSettings([first, ...others]) {
  const isCommon = ([key, value]) => others.every((part) => part.settings.get(key) === value);
  return new Map([...(first?.settings ?? [])].filter(isCommon));
}

const partsOf = (row) => (row.parts.length ? row.parts : [row]);
const finestOf = (row) => (row.trials.length ? row.trials : partsOf(row));
const everyPart = runs.flatMap((row) => [...partsOf(row), ...row.trials]);
const columnNames = new Map([["seconds", "seconds"], ...["metric", "setting"].flatMap((sort) =>
  keysOf(everyPart.map((row) => row[`${sort}s`])).map((key) => [`${sort}:${key}`, key]))]);

// The view is kept in the address, so that it survives `make report` and a reload.

const keyOf = (row) => `${row.run.id}/${row.part}`;
const address = new URLSearchParams(location.hash.slice(1));
const view = {
  sort: address.get("sort") ?? "started",
  isAscending: address.has("ascending"),
  added: address.getAll("add"),
  removed: address.getAll("remove"),
  chosen: address.getAll("compare").flatMap((key) => [...runs, ...everyPart].find((row) => keyOf(row) === key) ?? []),
};

function saveView() {
  const saved = new URLSearchParams([
    ...["filter", "kind"].filter((id) => byId(id).value).map((id) => [id, byId(id).value]),
    ...["named", "split"].filter((id) => byId(id).checked).map((id) => [id, ""]),
    ["sort", view.sort],
    ...(view.isAscending ? [["ascending", ""]] : []),
    ...view.added.map((column) => ["add", column]),
    ...view.removed.map((column) => ["remove", column]),
    ...view.chosen.map((row) => ["compare", keyOf(row)]),
    ...(byId("comparison").open ? [["side-by-side", ""]] : []),
  ]);
  history.replaceState(null, "", `#${saved}`);
}

// Filtering

// A condition is met by a dataset or trial, so those are shown in place of their run.
function filteredRows(filter) {
  const kind = byId("kind").value, onlyNamed = byId("named").checked;
  const some = runs.filter(({ run }) => (!kind || run.kind === kind) && (!onlyNamed || run.name));
  if (byId("split").checked || filter.conditions.length) return some.flatMap(finestOf).filter(filter.fits);
  return some.filter((row) => [row, ...row.parts, ...row.trials].some(filter.fits));
}

// Columns. A metric's is "metric:NAME", and a setting's is "setting:NAME".

const FIXED = {
  started: (row) => row.run.started,
  run: (row) => `${row.run.title} ${row.part}`,
  result: (row) => (row.isPart ? row.status : row.cells[2].textContent.trim()),
  seconds: (row) => (row.isPart ? row : row.run).seconds ?? undefined,
  commit: (row) => row.run.commit || undefined,
};
const nameOf = (column) => column.slice(column.indexOf(":") + 1);

function valueIn(row, column) {
  if (Object.hasOwn(FIXED, column)) return FIXED[column](row);
  return (column.startsWith("metric:") ? row.metrics : row.settings).get(nameOf(column));
}

// Values are compared among the runs of one experiment, script or dataset.
const familyOf = (row) => `${row.run.kind}\n${row.run.kind === "pipeline" ? row.part : row.run.title}`;

// For each family, the keys that have several values. An older run that lacks a key says nothing.
function differingKeys(rows, field) {
  const families = new Map(rows.map((row) => [familyOf(row), new Set()]));
  for (const row of rows) families.get(familyOf(row)).add(row[field]);
  return new Map([...families].map(([family, maps]) => {
    const values = (key) => new Set([...maps].filter((map) => map.has(key)).map((map) => map.get(key)));
    return [family, keysOf([...maps]).filter((key) => values(key).size > 1)];
  }));
}

// Each row votes for its first metrics, and for those that differ before those that do not.
function leadingMetrics(rows) {
  const differing = differingKeys(rows, "metrics"), votes = new Map();
  for (const row of rows) {
    const keys = [...row.metrics.keys()];
    const ranked = new Set([...keys.slice(0, 1), ...differing.get(familyOf(row)), ...keys]);
    [...ranked].forEach((key, at) => votes.set(key, (votes.get(key) ?? 0) + (row.metrics.has(key) ? 1 / 4 ** at : 0)));
  }
  return [...votes].sort((a, b) => b[1] - a[1]).slice(0, FIRST_METRICS).map(([key]) => `metric:${key}`);
}

// The list

const labelOf = ({ run, part }) =>
  `${run.name ?? `${run.title} ${run.id.slice(-6)}`}${part && part !== run.title ? ` › ${part}` : ""}`;

function linkOf({ cells, page, isPart }) {
  const link = cells[1].querySelector("a").getAttribute("href");
  return isPart && page ? link.replace(/[^/]*$/, () => page) : link;
}

function heading(column, label, className = "") {
  const cell = sortingHeading(element("th", { className }), column, label, view, show);
  if (!Object.hasOwn(FIXED, column)) {
    cell.append(button("×", "remove", () => {
      view.added = view.added.filter((one) => one !== column);
      view.removed.push(column);
      if (view.sort === column) Object.assign(view, { sort: "started", isAscending: false });
      show();
    }, "Remove this column"));
  }
  return cell;
}

function settingsCell(row, keys) {
  const pairs = keys.filter((key) => row.settings.has(key)).map((key) => `${key}=${row.settings.get(key)}`);
  const chips = pairs.slice(0, MOST_SETTINGS).map((pair) => element("span", { className: "setting", title: pair }, shorten(pair)));
  const rest = pairs.slice(MOST_SETTINGS);
  const more = rest.length ? [element("span", { className: "muted", title: rest.join("\n") }, `and ${rest.length} more`)] : [];
  return element("td", { className: "wrap" }, ...chips, ...more);
}

function tableRow(row, columns, differing) {
  const [started, run, result, seconds, commit] = row.cells.map((cell) => cell.cloneNode(true));
  const link = run.querySelector("a"), finest = finestOf(row);
  if (row.part && row.part !== row.run.title) link.append(` › ${row.part}`);
  if (row.isPart) {
    link.href = linkOf(row);
    seconds.textContent = row.seconds?.toFixed(1) ?? "";
    result.replaceChildren(element("span", { className: `badge ${facts.tones[row.status] ?? "unsure"}` }, row.status.replaceAll("_", " ")));
  }
  if (finest.length > 1) {
    run.lastChild.append(" ", button(`show all ${finest.length}`, "link", () => {
      [byId("filter").value, byId("split").checked] = [row.run.id.slice(-6), true];
      byId("filter").focus();
      show();
    }));
  }
  const box = element("input", { type: "checkbox", ariaLabel: `Compare ${labelOf(row)}`, checked: view.chosen.includes(row) });
  box.onchange = () => choose(box.checked ? [...view.chosen, row] : view.chosen.filter((one) => one !== row));
  onEnter(box, () => byId("compare").click());
  const values = columns.map((column) => cellOf(valueIn(row, column)));
  const keys = differing.get(familyOf(row)).filter((key) => !columns.includes(`setting:${key}`));
  const cells = [element("td", {}, box), run, ...values, result, settingsCell(row, keys), started, seconds, commit];
  return Object.assign(element("tr", {}, ...cells), { row, className: row.run.id === address.get("from") ? "came-from" : "" });
}

function offerColumns(rows, columns) {
  const groups = [["Metrics", "metric", "metrics"], ["Settings", "setting", "settings"]].map(([label, sort, field]) => {
    const keys = keysOf(rows.map((row) => row[field])).filter((key) => !columns.includes(`${sort}:${key}`));
    return element("optgroup", { label }, ...keys.map((key) => new Option(key, `${sort}:${key}`)));
  });
  byId("column").replaceChildren(new Option("Add a column", ""), ...groups);
}

function show(limit = PAGE_ROWS) {
  const filter = parseFilter(byId("filter").value, columnNames, valueIn);
  const rows = sortedBy(filteredRows(filter), (row) => valueIn(row, view.sort), view.isAscending);
  const asked = filter.conditions.flatMap((each) => rows.slice(0, limit).flatMap(each.columnsIn));
  const leading = leadingMetrics(rows).filter((column) => !view.removed.includes(column));
  const columns = [...new Set([...asked, ...leading, ...view.added, view.sort])].filter((column) => !Object.hasOwn(FIXED, column));
  const differing = differingKeys(rows, "settings");
  keepingFocus(() => list.tHead.rows[0].replaceChildren(
    element("td"), heading("run", "Run"),
    ...columns.map((column) => heading(column, nameOf(column), "number")),
    heading("result", "Result"), element("th", {}, "Settings that differ"),
    heading("started", "Started (UTC)"), heading("seconds", "Seconds", "number"), heading("commit", "Commit")));
  list.tBodies[0].replaceChildren(...rows.slice(0, limit).map((row) => tableRow(row, columns, differing)));
  offerColumns(rows, columns);
  const count = new Set(rows.map((row) => row.run)).size;
  byId("count").textContent = filter.complaint
    || `${count < runs.length ? `${count.toLocaleString("en")} of ` : ""}${plural(runs.length, "run")}. Tick some to compare them.`;
  Object.assign(byId("more"), {
    hidden: rows.length <= limit,
    textContent: `Show more of the other ${plural(rows.length - limit, "row")}`,
    onclick: () => show(limit + MORE_ROWS),
  });
  saveView();
}

function choose(rows) {
  view.chosen = rows;
  for (const line of list.tBodies[0].rows) line.querySelector("input").checked = rows.includes(line.row);
  byId("chosen").hidden = !rows.length;
  byId("compare").disabled = rows.length < 2;
  byId("chosen-names").textContent = rows.length === 1 ? `${labelOf(rows[0])}: tick another` : `${rows.length} ticked`;
  saveView();
}

function compare() {
  byId("comparison").querySelector("table").replaceChildren(...sideBySide(view.chosen, byId("same").checked));
  if (!byId("comparison").open) byId("comparison").showModal();
  saveView();
}

byId("kind").append(...[...new Set(facts.runs.map((run) => run.kind))].sort().map((kind) => new Option(kind, kind)));
for (const id of ["filter", "kind"]) Object.assign(byId(id), { value: address.get(id) ?? "", oninput: () => show() });
for (const id of ["named", "split"]) Object.assign(byId(id), { checked: address.has(id), onchange: () => show() });
byId("column").onchange = () => {
  view.added.push(byId("column").value);
  show();
};
byId("compare").onclick = compare;
byId("comparison").onclose = saveView;
byId("same").onchange = compare;
byId("clear").onclick = () => choose([]);
byId("controls").hidden = false;
show();
choose(view.chosen);
if (address.has("side-by-side") && view.chosen.length > 1) compare();
byId("stale").hidden = !address.has("from") || runs.some(({ run }) => run.id === address.get("from"));
addEventListener("hashchange", () => location.reload());
