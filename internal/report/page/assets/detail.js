// The chosen function: its figures, its counts, and its callers and callees.

const MOST_COPIES = 200;
const FIRST_CALLERS = 7;
const FIRST_CALLEES = 15;

function describeCopy(view, node) {
  const { parent, name, site, about } = view.nodes;
  const callers = [];
  for (let inner = node; parent[inner] > 0 && callers.length < 6; inner = parent[inner]) {
    const [place, label] = site[inner].split(",");
    const text = shortName(name[parent[inner]]);
    const where = place.split(":").at(-1) || (label && `+${label}`);
    callers.push(text.slice(scopeEnds(text).at(-1) ?? 0) + (where && `:${where}`));
  }
  const top = view.kind !== "counters" && parent[node] === 0 && "top level";
  return [callers.length > 0 && `in ${callers.join(" \u2190 ")}`, top, about[node]].filter(Boolean).join(", ");
}

function drawHeading(view, name, positions, only) {
  const row = view.rowOf(name);
  const { self, total, outlined, head } = view.functions;
  const counts = (columns) => SIDES.map((side) => number(columns[side][row])).join(" \u2192 ");
  const figures = view.kind === "counters" ? [["Total", counts(self)]] : [["Self", counts(self), HELP.self], ["Total", counts(total), HELP.total]];
  if (outlined) figures.push(["Outlined", counts(outlined), HELP.outlined], ["Head", counts(head), HELP.head]);
  if (view.kind === "heap" && !isDiff) figures.push(["Cold", number(total[1][row])], ["Hot", number(total[2][row])]);

  const side = SIDES.at(-1);
  const peak = positions.reduce((most, p) => (p.peaks[side] === undefined ? most : larger(most, p.peaks[side])), undefined);
  const verdict = hotness(view, peak, side);
  const meaning = verdict === "hot" ? `One of its own counts reaches the hot cutoff, ${number(view.hot?.[side])}` : "All its own counts are within the cold cutoff";
  const file = files[names.file[name]];
  const title = [
    element("h2", { id: "name" }, shortName(name)), verdict && element("span", { className: `mark ${verdict}`, title: meaning }, verdict), marksOf(name),
    file && element("span", { className: "hint where", id: "where" }, `${file.path}:${names.start[name]}`),
  ].flat();
  const forms = [element("p", {}, fullName(name)), element("p", {}, names.linkage[name])];
  const about = only === undefined ? "" : describeCopy(view, only);
  fill(byId("heading"), [
    names.full[name] ? element("details", {}, element("summary", {}, title), forms) : element("div", {}, title),
    element("dl", { id: "figures" }, facts(figures), about && element("div", { className: "hint", id: "about" }, about)),
    ...(names.marks[name] ?? []).map(([, text]) => element("p", { className: "warning" }, text)),
  ]);
}

function drawCopies(view, name, copies, chosen) {
  const size = (node) => view.size(at(view.nodes.weight, node));
  const shown = copies.toSorted((a, b) => size(b) - size(a)).slice(0, MOST_COPIES);
  if (chosen !== undefined && !shown.includes(chosen)) shown.push(chosen);
  const noun = { stacks: "call path", heap: "call path", counters: "version" }[view.kind] ?? "copy";
  fill(byId("copies"), [
    new Option(`The sum of ${plural(view.functions.copies[view.rowOf(name)], noun)}`, ""),
    ...shown.map((node) => new Option(`${percent(size(node))} ${describeCopy(view, node)}`, node, false, node === chosen)),
  ]);
  byId("copies").hidden = copies.length < 2;
}

function edgeTable(view, label, edges, ends, columns, badges, first) {
  const row = (edge) => {
    const how = badges && ["", "inlined", "partly inlined"][view.edges.inlined[edge]];
    return element("tr", {}, functionCell(view, ends[edge], how && element("span", { className: "mark plain" }, how)), columns.map(([, make]) => make(edge)));
  };
  const body = element("tbody", {}, edges.slice(0, first).map(row));
  const offerMore = (from) => {
    if (from >= edges.length) return;
    const more = element("tr", {}, element("td", { className: "text", colSpan: columns.length + 1 }, element("button", { type: "button" }, `${number(edges.length - from)} more`)));
    body.appendChild(more).onclick = () => {
      more.replaceWith(...edges.slice(from, 20 * from).map(row));
      offerMore(20 * from);
    };
  };
  offerMore(first);
  const headings = [element("th", { className: "name", scope: "col" }, label), ...columns.map(([text]) => element("th", { scope: "col" }, text))];
  return element("table", { className: "figures" }, element("thead", {}, element("tr", {}, headings)), body);
}

// edgeTables has one table for the edges of the graph, which have a weight, and one for call targets, which have a count.
function edgeTables(view, id, label, inlinedLabel, edges, ends, first) {
  const { weight, calls, inlined } = view.edges;
  const size = (columns, edge) => (columns ? view.size(at(columns, edge)) : 0);
  const heaviest = (columns) => edges.filter((edge) => size(columns, edge) > 0).sort((a, b) => size(columns, b) - size(columns, a));
  const [weighed, counted] = [heaviest(weight), heaviest(calls)];
  const count = (column) => (edge) => cell(number(column[edge]));
  const share = (side) => (edge) => meter(percent(view.share(weight[side][edge], side)), view.share(weight[side][edge], side) / size(weight, weighed[0]));
  const allInlined = view.countsRuns && weighed.every((edge) => inlined[edge] > 0);
  const unit = { stacks: "Samples", heap: "Bytes" }[view.kind] ?? "Weight";
  const none = view.kind === "counters" ? "none known, as only indirect calls are profiled." : "none in the profile.";
  return element("div", { id },
    counted.length > 0 && edgeTable(view, label, counted, ends, SIDES.map((side) => [isDiff ? `Calls ${"AB"[side]}` : "Calls", count(calls[side])]), false, first),
    weighed.length > 0 && edgeTable(view, allInlined ? inlinedLabel : label, weighed, ends,
      isDiff ? [["A", share(0)], ["B", share(1)]] : [[unit, count(weight[0])], ["%", share(0)]], !allInlined, first),
    weighed.length + counted.length === 0 && element("p", { className: "hint" }, `${label}: ${none}`));
}

function sourceHint(view, name) {
  const file = files[names.file[name]];
  if (!file) return files.length === 0 && view.position ? "For files and lines, make the page with --binary." : "";
  return file.excerpts || file.problem ? "" : "For the text of the source, make the page with source-root.";
}

function drawDetail(view, name) {
  byId("detail").hidden = name === undefined;
  if (name === undefined) return;
  const copies = view.copies(name);
  const chosen = copies.find((node) => String(node) === state.copy);
  const positions = positionsOf(view, name, chosen === undefined ? copies : [chosen]);
  drawHeading(view, name, positions, copies.length === 1 ? copies[0] : chosen);
  drawCopies(view, name, copies, chosen);

  const hasLines = positions.some((p) => p.line) || Boolean(files[names.file[name]]?.excerpts);
  const panes = [
    ["", hasLines ? "Source" : "Counts"], hasLines && view.position && view.kind !== "counters" && ["positions", `By ${view.position.toLowerCase()}`], ["calls", "Callers and callees"],
  ].filter(Boolean);
  const pane = panes.some(([value]) => value === state.pane) ? state.pane : "";
  choices("panes", pane, panes.map(([value, label]) => [value, label, { pane: value }]));
  byId("detail").classList.toggle("on-calls", pane === "calls");

  const listing = new Listing(view, name, positions, false);
  const legend = view.countsRuns && `Bold counts are hot for the compiler, and blue ones cold.${hasLines && view.kind === "samples" && !pane ? " A line has the largest of its counts." : ""}`;
  fill(byId("source"), [
    pane === "positions" ? listing.byPositions() : listing.byLines(),
    element("p", { className: "hint" }, [legend, sourceHint(view, name)].filter(Boolean).join(" ")),
  ]);
  fill(byId("calls"), [
    edgeTables(view, "callers", "Callers", "Inlined into", view.callers(name), view.edges.from, FIRST_CALLERS),
    edgeTables(view, "callees", "Callees", "Inlined here", view.callees(name), view.edges.to, FIRST_CALLEES),
  ]);
  byId("source").scrollTop = byId("calls").scrollTop = 0;
  reveal(markLine() ?? listing.hottest);
}

function markLine() {
  byId("source").querySelector("tr.chosen")?.classList.remove("chosen");
  const row = state.line ? byId("source").querySelector(`[data-line="${CSS.escape(state.line)}"]`) : null;
  row?.classList.add("chosen");
  return row;
}

// reveal scrolls only the listing, and only if the row is out of sight.
function reveal(row) {
  const pane = byId("source");
  const top = row ? row.getBoundingClientRect().top - pane.getBoundingClientRect().top : 0;
  if (top < 0 || top > pane.clientHeight - 2 * ROW_HEIGHT) pane.scrollTop += top - pane.clientHeight / 3;
}
