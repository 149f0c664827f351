// Sorts and filters a page's table of trials or datasets. The address keeps the view.

function explore(table) {
  const heading = table.tHead.rows[0], body = table.tBodies[0];
  const columns = [...heading.cells].map((cell) => ({ cell, name: cell.dataset.name ?? cell.textContent, label: cell.textContent }));
  const rows = [...body.rows].map((line) => {
    const cells = [...line.cells], shown = cells.map((cell, at) => [columns[at].name, cell.dataset.value ?? cell.textContent]);
    const values = new Map([...shown.filter(([, text]) => text), ...Object.entries(JSON.parse(line.dataset.values))]);
    return { line, cells, values, text: cells.map((cell) => cell.textContent).join(" ").toLowerCase() };
  });
  const names = new Map(rows.flatMap((row) => [...row.values.keys()].map((name) => [name, name])));
  const address = new URLSearchParams(location.search);
  const view = { sort: address.get("sort"), isAscending: address.has("ascending") };
  const status = element("span", { className: "muted", role: "status" });
  const input = element("input", {
    id: "filter", type: "search", ariaLabel: "Filter", placeholder: "Filter: any words, seed=1, score>0.9",
    value: address.get("filter") ?? "", oninput: () => show(),
  });

  // A metric or setting that has no column gets one while the view names it.
  function show() {
    const filter = parseFilter(input.value, names, (row, name) => row.values.get(name));
    const shown = sortedBy(rows.filter(filter.fits), (row) => row.values.get(view.sort), view.isAscending);
    const asked = new Set([...filter.conditions.flatMap((each) => shown.flatMap(each.columnsIn)), view.sort]);
    const added = [...asked].filter((name) => names.has(name) && !columns.some((column) => column.name === name));
    const all = [...columns, ...added.map((name) => ({ cell: element("th", { className: "number" }), name, label: name }))];
    keepingFocus(() => heading.replaceChildren(...all.map(({ cell, name, label }) => sortingHeading(cell, name, label, view, show))));
    for (const { line, cells, values } of shown) {
      if (added.length || line.cells.length > cells.length) line.replaceChildren(...cells, ...added.map((name) => cellOf(values.get(name))));
    }
    body.replaceChildren(...shown.map((row) => row.line));
    status.textContent = filter.complaint || `${shown.length.toLocaleString("en")} of ${plural(rows.length, table.dataset.rows)}`;
    const saved = [["filter", input.value], ["sort", view.sort], ["ascending", view.isAscending && "1"]].filter(([, value]) => value);
    history.replaceState(null, "", Object.assign(new URL(location), { search: new URLSearchParams(saved) }));
  }

  table.parentElement.before(element("div", { className: "controls" }, input, status));
  show();
}

for (const table of document.querySelectorAll("table[data-rows]")) if (table.tBodies[0].rows.length > 1) explore(table);
