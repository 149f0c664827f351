// Sorts and filters a page's table of trials or datasets. The address keeps the view.

function explore(table) {
  const headings = [...table.tHead.rows[0].cells], body = table.tBodies[0];
  const labels = headings.map((cell) => cell.textContent);
  const columnNames = new Map(headings.map((cell, at) => [at, cell.dataset.name ?? labels[at]]));
  const rows = [...body.rows].map((line) => {
    const values = [...line.cells].map((cell) => (cell.dataset.value ?? cell.textContent.trim()) || undefined);
    return { line, values, text: [...line.cells].map((cell) => cell.textContent).join(" ").toLowerCase() };
  });
  // A score also answers to the name of its metric, which may differ from row to row.
  const score = [...columnNames.values()].indexOf("score");
  for (const name of new Set(rows.flatMap((row) => row.line.dataset.metric || []))) {
    const column = columnNames.size;
    columnNames.set(column, name);
    for (const row of rows) row.values[column] = row.line.dataset.metric === name ? row.values[score] : undefined;
  }
  const address = new URLSearchParams(location.search);
  const view = { sort: labels.indexOf(address.get("sort")), isAscending: address.has("ascending") };
  const status = element("span", { className: "muted", role: "status" });
  const input = element("input", {
    id: "filter", type: "search", ariaLabel: "Filter", placeholder: "Filter: any words, seed=1, score>0.9",
    value: address.get("filter") ?? "", oninput: () => show(),
  });

  function show() {
    const filter = parseFilter(input.value, columnNames, (row, column) => row.values[column]);
    const shown = sortedBy(rows.filter(filter.fits), (row) => row.values[view.sort], view.isAscending);
    keepingFocus(() => headings.forEach((cell, at) => sortingHeading(cell, at, labels[at], view, show)));
    body.replaceChildren(...shown.map((row) => row.line));
    status.textContent = filter.complaint || `${shown.length.toLocaleString("en")} of ${plural(rows.length, table.dataset.rows)}`;
    const saved = new URLSearchParams([["filter", input.value], ["sort", labels[view.sort]], ["ascending", view.isAscending && "1"]].filter(([, value]) => value));
    history.replaceState(null, "", Object.assign(new URL(location), { search: saved }));
  }

  table.parentElement.before(element("div", { className: "controls" }, input, status));
  show();
}

for (const table of document.querySelectorAll("table[data-rows]")) if (table.tBodies[0].rows.length > 1) explore(table);
