// Drawing the page from the address.

const currentView = () => views.find((view) => view.kind === state.view) ?? views[0];

// changed says whether a part depends on anything that is no longer what it was drawn from.
const drawnFrom = new Map();
function changed(part, ...inputs) {
  const key = JSON.stringify(inputs);
  return key !== drawnFrom.get(part) && Boolean(drawnFrom.set(part, key));
}

function chosenFunction(view) {
  const name = state.function ? nameOf(state.function) : undefined;
  return name !== undefined && view.rowOf(name) >= 0 ? name : view.functions.name[sortedRows(view, "").rows[0]];
}

function drawExplorer(view, matches) {
  const chosen = chosenFunction(view);
  byId("explore").classList.toggle("large", Boolean(state.large));
  byId("enlarge").textContent = state.large ? "Shrink" : "Enlarge";
  byId("views").hidden = views.length < 2;
  byId("directions").hidden = view.kind === "counters";
  choices("views", view.kind, views.map((v) => [v.kind, v.label, { view: v === views[0] ? "" : v.kind, zoom: "", copy: "", sort: "" }]));
  choices("directions", state.inverted && "1", [["", "Top down", { inverted: "", zoom: "" }], ["1", "Inverted", { inverted: "1", zoom: "" }]]);
  if (changed("flame", view.kind, state.inverted, state.zoom, byId("flame").clientWidth)) drawFlame(view);
  markFlame(matches, state.function ? chosen : undefined);
  if (changed("functions", view.kind, state.sort, state.search)) drawFunctions(view, matches);
  markFunctions(chosen);
  if (changed("detail", view.kind, chosen, state.copy, state.pane, state.large)) {
    const hadFocus = byId("detail").contains(document.activeElement);
    drawDetail(view, chosen);
    if (hadFocus && !byId("detail").contains(document.activeElement)) byId("panes").querySelector("[aria-current]").focus();
  } else if (changed("line", chosen, state.line) && chosen !== undefined) {
    reveal(markLine());
  }
}

function draw() {
  readAddress();
  const view = currentView();
  const report = data.reports.find(({ id }) => id === state.tab);
  const matches = matcher(state.search);
  document.documentElement.dataset.theme = byId("theme").value = ["light", "dark"].includes(state.theme) ? state.theme : "";
  if (byId("search").value !== state.search) byId("search").value = state.search;
  choices("tabs", report?.id ?? "", [["", isDiff ? "Changes" : "Profile", { tab: "" }], ...data.reports.map(({ id, label }) => [id, label, { tab: id }])]);
  byId("explore").hidden = byId("found").hidden = Boolean(report);
  byId("report").hidden = !report;
  if (!report) drawExplorer(view, matches);
  else if (changed("report", report.id, view.kind, state.search)) drawReport(view, report, matches);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const search = byId("search");
  const first = byId("functions").querySelector("a");
  if (event.target === search && event.key === "ArrowDown") first?.focus();
  else if (event.target === search && event.key === "Enter") first?.click();
  else if (event.key === "/" && event.target !== search) search.select();
  else if (event.key === "Escape" && event.target.tagName !== "SELECT") go(event.target === search || !state.zoom ? { search: "" } : { zoom: "" });
  else return;
  if (event.key === "/") search.focus();
  event.preventDefault();
}

document.title = data.title + (isDiff ? `: ${data.sides.join(" \u2192 ")}` : "");
byId("title").textContent = data.title;
fill(byId("facts"), facts(data.facts));
fill(byId("notices"), (data.notices ?? []).map((text) => element("li", {}, text)));
setUpFlame();
setUpFunctions();
// A search is one step of the history, however many keys it takes.
let typedAddress;
byId("search").oninput = ({ target }) => {
  go({ search: target.value }, location.hash === typedAddress);
  typedAddress = target.value ? location.hash : undefined;
};
byId("theme").onchange = ({ target }) => go({ theme: target.value }, true);
byId("copies").onchange = ({ target }) => go({ copy: target.value });
byId("reset").onclick = () => go({ zoom: "" });
byId("enlarge").onclick = () => go({ large: state.large ? "" : "1" });
addEventListener("keydown", onKey);
addEventListener("popstate", draw);
addEventListener("resize", draw);
draw();
setTimeout(searchableText);
