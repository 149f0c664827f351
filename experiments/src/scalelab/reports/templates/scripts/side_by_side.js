// The rows that were ticked in the index, side by side. What differs comes first.

// Each is a title, and a map for each row.
function aspectsOf(rows) {
  const isByPart = rows.some((row) => row.parts.length);
  const merged = (field) => rows.map((row) => new Map(partsOf(row).flatMap((part) =>
    [...part[field]].map(([key, value]) => [isByPart && part.part ? `${part.part} › ${key}` : key, value]))));
  const about = rows.map(({ run, cells, isPart, status, seconds }) => new Map([
    ["Started (UTC)", cells[0].textContent],
    ["Result", isPart ? status : [...cells[2].children].map((one) => one.textContent).join("; ")],
    ["Seconds", isPart ? seconds?.toFixed(1) : cells[3].textContent], ["Commit", `${run.commit} ${cells[4].lastChild.textContent}`]]));
  return [
    ["Settings", merged("settings")], ["Metrics", merged("metrics")],
    ...["Code", "Data", "Settings files", "Locks"].map((title, role) => [title, rows.map(({ run }) => tables[run.files[role]])]),
    ["Packages and machine", rows.map(({ run }) => tables[run.machine])], ["Run", about],
  ];
}

// A metric has its change from the first run beside it.
function valueCell(value, first) {
  if (typeof value !== "number") return element("td", {}, String(value ?? "—"));
  const change = first !== undefined && value !== first ? ` (${value > first ? "+" : ""}${figure(value - first, 3)})` : "";
  return element("td", {}, figure(value, 6), element("span", { className: "muted" }, change));
}

function sideBySide(rows, showsSame) {
  const aspects = aspectsOf(rows);
  const across = (tag, ...content) => element("tr", {}, element(tag, { colSpan: rows.length + 1 }, ...content));
  const differs = (maps, key) => maps.some((map) => map.get(key) !== maps[0].get(key));
  const sections = (isDifferent) => aspects.flatMap(([title, maps]) => {
    const lines = keysOf(maps).filter((key) => differs(maps, key) === isDifferent).map((key) =>
      element("tr", { className: isDifferent ? "differs" : "" },
        element("td", {}, key), ...maps.map((map) => valueCell(map.get(key), maps[0].get(key)))));
    return lines.length ? element("tbody", {}, across("th", element("h2", {}, isDifferent ? title : `The same: ${title}`)), ...lines) : [];
  });
  const alike = aspects.filter(([, maps]) => keysOf(maps).length && !keysOf(maps).some((key) => differs(maps, key)));
  const summary = alike.length ? `No difference in: ${alike.map(([title]) => title.toLowerCase()).join(", ")}.` : "";
  return [
    element("thead", {}, element("tr", {}, element("td"), ...rows.map((row) => element("th", {}, element("a", { href: linkOf(row) }, labelOf(row)))))),
    ...sections(true),
    ...(showsSame ? sections(false) : [element("tbody", { className: "muted" }, across("td", summary))]),
  ];
}
