// Filtering and sorting rows. A row has its `text` in lower case, and values by column.

const collator = new Intl.Collator("en", { numeric: true });
const COMPARISONS = {
  "=": (order) => order === 0, "!=": (order) => order !== 0,
  ">": (order) => order > 0, ">=": (order) => order >= 0,
  "<": (order) => order < 0, "<=": (order) => order <= 0,
};

function asNumber(value) {
  if (typeof value === "number") return value;
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(value) ? Number(value) : undefined;
}

function order(one, other) {
  const [a, b] = [asNumber(one), asNumber(other)];
  return a !== undefined && b !== undefined ? a - b : collator.compare(String(one), String(other));
}

// Rows without a value come last either way.
function sortedBy(rows, valueOf, isAscending) {
  const keyed = rows.map((row) => [valueOf(row), row]), direction = isAscending ? 1 : -1;
  const known = keyed.filter(([value]) => value !== undefined).sort((a, b) => direction * order(a[0], b[0]));
  return [...known, ...keyed.filter(([value]) => value === undefined)].map(([, row]) => row);
}

function condition(name, sign, wanted, columnNames, valueIn) {
  const named = (fits) => [...columnNames].filter(([, each]) => fits(each.toLowerCase())).map(([column]) => column);
  const tiers = [named((each) => each === name), named((each) => each.endsWith(`.${name}`))];
  // `rate` finds `training.rate`, but `score` is not `test.score` in a row that has both.
  const columnsIn = (row) => tiers.map((tier) => tier.filter((column) => valueIn(row, column) !== undefined)).find((tier) => tier.length) ?? [];
  const isOrdering = /[<>]/.test(sign) && asNumber(wanted) !== undefined;
  const passes = (value) => !wanted || (
    !(isOrdering && asNumber(value) === undefined)
    && COMPARISONS[sign](order(String(value).replace(/^"(.*)"$/s, "$1"), wanted)));
  return { name, columnsIn, isKnown: tiers.flat().length > 0, fits: (row) => columnsIn(row).some((column) => passes(valueIn(row, column))) };
}

// Words, and conditions such as `score>0.9`. What stands in double quotes is taken as it is.
function parseFilter(text, columnNames, valueIn) {
  const words = [], conditions = [], unquoted = (part) => part.replaceAll('"', "");
  const joined = text.replace(/("[^"]*"?)|\s*([<>!=]?=|[<>])(?:\s+(?!\S*[<>=]))?/g, (_, quoted, sign) => quoted ?? sign.replace("==", "="));
  for (const term of joined.match(/(?:"[^"]*"?|[^\s"])+/g) ?? []) {
    const [, name, sign, wanted] = term.match(/^((?:"[^"]*"|[^<>!="])+)([<>!]?=|[<>])(.*)$/) ?? [];
    if (sign) conditions.push(condition(unquoted(name).toLowerCase(), sign, unquoted(wanted), columnNames, valueIn));
    else words.push(unquoted(term).toLowerCase());
  }
  const unknown = conditions.filter((each) => !each.isKnown).map((each) => each.name);
  return {
    conditions,
    complaint: unknown.length ? `There is no metric or setting named ${unknown.join(" or ")}.` : "",
    fits: (row) => words.every((word) => row.text.includes(word)) && conditions.every((each) => each.fits(row)),
  };
}

function cellOf(value) {
  const text = typeof value === "string" ? shorten(value) : figure(value);
  return element("td", { className: text.length > 12 ? "wrap" : "number", title: value ?? "" }, text);
}

// A long name may break after its dots, and the view says how the rows are sorted.
function sortingHeading(cell, column, label, view, show) {
  const sort = button("", "sort", () => {
    view.isAscending = view.sort === column && !view.isAscending;
    view.sort = column;
    show();
  }, "Sort");
  sort.id = `sort-${column}`;
  sort.append(...label.split(/(?<=[._/])/).flatMap((piece) => [piece, element("wbr")]).slice(0, -1));
  cell.replaceChildren(sort);
  cell.ariaSort = view.sort !== column ? null : view.isAscending ? "ascending" : "descending";
  return cell;
}

// Drawing anew must not send the keyboard back to the top of the page.
function keepingFocus(draw) {
  const { id } = document.activeElement;
  draw();
  if (id) byId(id)?.focus({ preventScroll: true });
}
