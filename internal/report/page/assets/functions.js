// The table of functions.

const ROWS_AT_ONCE = 40;

const HELP = {
  self: "The weight of its own code, in all copies",
  total: "Its own weight and that of all under it in the graph; recursion counts once",
  outlined: "The total of its copies that are not inlined, as profconv show lists it",
  head: "How often it was entered where it is not inlined",
};

// columnsOf returns for each column the value to sort a row by, and its cell.
function columnsOf(view) {
  const { self, total, outlined, head } = view.functions;
  const count = (id, label, help, column, className = "") => ({ id, label, help, className, value: (row) => column[row], cell: (row) => cell(number(column[row])) });
  const share = (id, label, help, columns, side, className = "") => {
    const value = (row) => view.share(columns[side][row], side);
    return { id, label, help, className, value, cell: (row) => meter(percent(value(row)), value(row)) };
  };
  const change = (id, label, columns) => ({
    id, label, className: "", help: "The share in B less that in A; sorted by how far it has moved",
    value: (row) => Math.abs(view.share(columns[1][row], 1) - view.share(columns[0][row], 0)), cell: (row) => changeCell(view.change(at(columns, row))),
  });
  const flat = view.kind === "counters";
  if (isDiff) {
    return [
      change("change", flat ? "Change" : "Self \u0394", self),
      share("self-a", flat ? "A" : "Self A", HELP.self, self, 0), share("self-b", flat ? "B" : "Self B", HELP.self, self, 1),
      ...(flat ? [] : [change("total-change", "Total \u0394", total), share("total-a", "Total A", HELP.total, total, 0, "roomy"), share("total-b", "Total B", HELP.total, total, 1, "roomy")]),
    ];
  }
  if (flat) return [count("self", "Total", "The sum of its counters", self[0]), share("self-share", "%", "Its share of all counters", self, 0)];
  return [
    count("self", "Self", HELP.self, self[0]), share("self-share", "%", HELP.self, self, 0),
    count("total", "Total", HELP.total, total[0], view.totals[0] < 1e7 ? "" : "roomy"), share("total-share", view.totals[0] < 1e7 ? "%" : "Total %", HELP.total, total, 0),
    ...(outlined ? [count("outlined", "Outlined", HELP.outlined, outlined[0], "roomiest"), count("head", "Head", HELP.head, head[0], "roomiest")] : []),
    ...(view.kind === "heap" ? [count("cold", "Cold", "The cold bytes of its total", total[1])] : []),
  ];
}

// sortedRows takes a column's id, with a minus for the other way round.
function sortedRows(view, sort) {
  view.columns ??= [
    { id: "name", label: "Function", help: "", className: "name", cell: (row) => functionCell(view, view.functions.name[row]) },
    ...columnsOf(view),
  ];
  const column = view.columns.find((c) => c.id === sort.replace(/^-/, "")) ?? view.columns[1];
  const reversed = sort === `-${column.id}`;
  if (!column.rows) {
    const rows = view.functions.name.map((_, row) => row);
    const keys = column.value ? Float64Array.from(rows, column.value) : view.functions.name.map(shortName);
    column.rows = rows.sort(column.value ? (a, b) => keys[b] - keys[a] : (a, b) => Number(keys[a] > keys[b]) - Number(keys[a] < keys[b]));
  }
  return { column, reversed, rows: reversed ? column.rows.toReversed() : column.rows };
}

const functionCell = (view, name, ...more) => element("td", { className: "name" }, element("div", {}, functionLink(view, name), marksOf(name), ...more));

let listed = { rows: [] };

function drawFunctions(view, matches) {
  const { column: sorted, reversed, rows } = sortedRows(view, state.sort);
  const { name, self } = view.functions;
  fill(byId("columns"), view.columns.map((column) => {
    const sort = link({ sort: column === sorted && !reversed ? `-${column.id}` : column.id }, {}, column.label);
    sort.dataset.value = column.id;
    const heading = element("th", { className: column.className, title: column.help, scope: "col" }, sort);
    if (column === sorted) heading.ariaSort = reversed === Boolean(column.value) ? "ascending" : "descending";
    return heading;
  }));
  listed = { view, rows: matches ? rows.filter((row) => matches(name[row])) : rows };
  const sums = self.map((column) => listed.rows.reduce((sum, row) => sum + column[row], 0));
  byId("found").textContent = matches
    ? `${number(listed.rows.length)} of ${plural(rows.length, "function")}, with ${SIDES.map((side) => percent(view.share(sums[side], side))).join(" and ")} of the weight`
    : `${plural(rows.length, "function")}${view.kind === "samples" ? ", inlined ones included" : ""}`;
  byId("functions").replaceChildren();
  byId("functions").closest(".scroll").scrollTop = 0;
  addRows();
}

function addRows() {
  const { view, rows } = listed;
  const body = byId("functions");
  for (const row of rows.slice(body.childElementCount, body.childElementCount + ROWS_AT_ONCE)) {
    const made = element("tr", { name: view.functions.name[row] }, view.columns.map((column) => {
      const made = column.cell(row);
      if (column.className) made.classList.add(column.className);
      return made;
    }));
    // The table is one stop of the Tab key, and arrows move within it.
    made.querySelector("a").tabIndex = body.childElementCount === 0 ? 0 : -1;
    body.append(made);
  }
  byId("more").hidden = body.childElementCount === rows.length;
}

function markFunctions(chosen) {
  for (const row of byId("functions").children) row.classList.toggle("chosen", row.name === chosen);
}

function setUpFunctions() {
  byId("more").onclick = addRows;
  byId("functions").closest(".scroll").onscroll = ({ target }) => {
    if (target.scrollTop > 0 && target.scrollHeight - target.scrollTop < 2 * target.clientHeight) addRows();
  };
  byId("functions").onkeydown = (event) => {
    const row = event.target.closest("tr");
    if (event.key === "ArrowDown" && !row.nextSibling) addRows();
    const next = { ArrowDown: row.nextSibling, ArrowUp: row.previousSibling }[event.key]?.querySelector("a");
    if (!next) return;
    event.preventDefault();
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  };
}
