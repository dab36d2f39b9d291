"use strict";
// The data is described in report.go. Text from it reaches the page only as text nodes and attribute values.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const ROW_HEIGHT = 20;
const NARROWEST_FRAME = 0.001;
const MOST_LEVELS = 200;
const ROWS_AT_ONCE = 200;

const number = new Intl.NumberFormat("en-US").format;
const shortName = (name) => data.names[name].at(-1);
// Where room is scarce, the class and the function say more than the namespaces.
const briefName = (name) => (data.names[name].length > 1 ? shortName(name).split("::").slice(-2).join("::") : shortName(name));
const fullName = (name) => data.names[name][1] ?? data.names[name][0];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

function fill(id, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  byId(id).replaceChildren(fragment);
}

function meter(text, share) {
  const cell = element("td", { className: "meter" }, text);
  cell.style.setProperty("--share", `${100 * share}%`);
  return cell;
}

// The tree, and the functions with all their copies.

const weight = data.self.slice();
const children = data.parent.map(() => []);
const functions = new Map();
for (let node = weight.length - 1; node > 0; node--) {
  weight[data.parent[node]] += weight[node];
  children[data.parent[node]].push(node);
  if (!data.body[node]) continue; // a caller in a context, with no counts of its own
  const name = data.name[node];
  if (!functions.has(name)) functions.set(name, { name, self: 0, total: 0, head: 0, copies: [] });
  const f = functions.get(name);
  f.self += data.self[node];
  f.total += data.total[node];
  f.head += data.head[node];
  f.copies.push(node);
}
const heaviestFirst = (a, b) => weight[b] - weight[a] || a - b;
const percent = (n) => `${((100 * n) / (weight[0] || 1)).toFixed(1)}%`;

function pathTo(node) {
  const path = [];
  for (; node >= 0; node = data.parent[node]) path.push(node);
  return path.reverse();
}

const state = { zoom: 0, chosen: -1, column: 1, descending: true, rows: ROWS_AT_ONCE, matches: null };

// The flame graph.

function colour(name) {
  let hash = 0;
  for (const letter of shortName(name).slice(-40)) hash = (hash * 31 + letter.codePointAt(0)) % 9973;
  return `hsl(${14 + (hash % 36)} 88% ${68 + (hash % 11)}%)`;
}

function place(made, level, left, width) {
  Object.assign(made.style, { top: `${level * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
  return made;
}

function frame(node, above) {
  const name = data.name[node];
  const button = element("button", {
    type: "button",
    title: `${shortName(name)}\n${number(weight[node])} (${percent(weight[node])})`,
    onclick: () => zoomTo(node),
  }, briefName(name));
  if (above || node === 0) button.className = "above";
  else if (state.matches?.[name]) button.className = "match";
  else button.style.background = colour(name);
  return button;
}

function drawFlame() {
  const above = pathTo(state.zoom).slice(0, -1).slice(-MOST_LEVELS);
  const frames = above.map((node, level) => place(frame(node, true), level, 0, 1));
  let deepest = 0;
  const draw = (node, level, left, width) => {
    frames.push(place(frame(node, false), level, left, width));
    deepest = Math.max(deepest, level);
    if (level - above.length === MOST_LEVELS) return;
    const narrow = { frames: 0, share: 0 };
    for (const child of children[node].sort(heaviestFirst)) {
      const share = weight[child] / (weight[state.zoom] || 1);
      if (share >= NARROWEST_FRAME) {
        draw(child, level + 1, left, share);
        left += share;
      } else {
        narrow.frames++;
        narrow.share += share;
      }
    }
    if (narrow.share >= NARROWEST_FRAME) {
      const text = `${number(narrow.frames)} narrow frames`;
      frames.push(place(element("span", { title: text }, text), level + 1, left, narrow.share));
      deepest = Math.max(deepest, level + 1);
    }
  };
  draw(state.zoom, above.length, 0, 1);
  fill("flame", frames);
  byId("flame").style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
  byId("reset").disabled = state.zoom === 0;
}

function zoomTo(node) {
  state.zoom = node;
  drawFlame();
  if (node !== 0) showCopy(node);
}

// The table of functions.

const columns = [
  { label: "Share", value: (f) => f.self, help: "Its part of the whole profile, by its own weight" },
  { label: data.sampled ? "Self" : "Total", value: (f) => f.self, help: "The weight of its own code, in all copies" },
  ...(data.sampled ? [
    { label: "Total", value: (f) => f.total, help: "Where it is not inlined: its weight with all that is inlined in it" },
    { label: "Head", value: (f) => f.head, help: "How often it was entered where it is not inlined" },
    { label: "Copies", value: (f) => f.copies.length, help: "The number of its inlined copies and contexts" },
  ] : []),
  { label: "Function", value: (f) => briefName(f.name), help: "The name without parameters", isName: true },
];

function heading(column, i) {
  const sort = () => {
    state.descending = state.column === i ? !state.descending : !column.isName;
    state.column = i;
    drawTable();
  };
  const cell = element("th", { className: column.isName ? "name" : "", title: column.help },
    element("button", { type: "button", onclick: sort }, column.label));
  if (i === state.column) cell.setAttribute("aria-sort", state.descending ? "descending" : "ascending");
  return cell;
}

function link(name, onclick) {
  return element("button", { type: "button", title: fullName(name), onclick }, briefName(name));
}

function nameOrLink(name) {
  return functions.has(name) ? link(name, () => showCopy(functions.get(name).copies.sort(heaviestFirst)[0])) : shortName(name);
}

const hottest = [...functions.values()].sort((a, b) => b.self - a.self || a.name - b.name);

function functionRow(f) {
  const row = element("tr", {}, meter(percent(f.self), f.self / (hottest[0].self || 1)),
    ...columns.slice(1, -1).map((column) => element("td", {}, number(column.value(f)))),
    element("td", { className: "name" }, nameOrLink(f.name)));
  row.dataset.name = f.name;
  return row;
}

function drawTable() {
  const { value } = columns[state.column];
  const sign = state.descending ? -1 : 1;
  const found = hottest.filter((f) => !state.matches || state.matches[f.name]);
  found.sort((a, b) => sign * (Number(value(a) > value(b)) - Number(value(a) < value(b))));
  fill("columns", columns.map(heading));
  fill("functions", found.slice(0, state.rows).map(functionRow));
  byId("more").hidden = found.length <= state.rows;
  byId("found").textContent = state.matches
    ? `${number(found.length)} of ${number(functions.size)}, with ${percent(found.reduce((sum, f) => sum + f.self, 0))} of the weight`
    : `${number(functions.size)}${data.sampled ? ", inlined ones included" : ""}`;
  markChosen();
}

function markChosen() {
  for (const row of byId("functions").children) row.classList.toggle("chosen", Number(row.dataset.name) === state.chosen);
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  state.matches = wanted ? data.names.map((forms) => forms.some((form) => form.toLowerCase().includes(wanted))) : null;
  state.rows = ROWS_AT_ONCE;
  drawTable();
  drawFlame();
}

// The counts of one copy of a function.

function describeCopy(node) {
  const path = pathTo(node).slice(1);
  const callers = path.slice(1).map((callee) => `${briefName(data.name[data.parent[callee]])}:${data.site[callee]}`);
  return callers.length ? `in ${callers.join(" @ ")}` : "top level";
}

function positionRows(node, lines) {
  const rows = lines.map((line) => {
    const [label, count, ...pairs] = line.split("\t");
    const targets = [];
    for (let i = 0; i < pairs.length; i += 2) {
      targets.push(element("div", {}, `${number(BigInt(pairs[i + 1]))} \u00d7 `, nameOrLink(Number(pairs[i]))));
    }
    return { label, count: BigInt(count), targets };
  });
  if (!data.sampled) return rows;
  for (const child of children[node]) {
    const callee = element("div", {}, "\u21b3 ", link(data.name[child], () => showCopy(child)), ` weighs ${number(weight[child])}`);
    rows.push({ label: data.site[child], targets: [callee] });
  }
  const part = (row, i) => Number(row.label.split(".")[i] ?? 0);
  return rows.sort((a, b) => part(a, 0) - part(b, 0) || part(a, 1) - part(b, 1));
}

function showCopy(node) {
  const name = data.name[node];
  const [about, ...lines] = data.body[node].split("\n");
  state.chosen = name;
  byId("name").textContent = shortName(name);
  byId("about").textContent = (about || "no counts of its own") + (data.sampled ? `; ${describeCopy(node)}` : "");
  byId("forms").hidden = data.names[name].length === 1;
  byId("demangled").textContent = fullName(name);
  byId("linkage").textContent = data.names[name][0];

  const copies = (functions.get(name)?.copies ?? []).sort(heaviestFirst).slice(0, ROWS_AT_ONCE);
  if (!copies.includes(node)) copies.push(node);
  const where = (copy) => (data.sampled ? describeCopy(copy) : data.body[copy].split("\n", 1)[0]);
  fill("copies", copies.map((copy) => new Option(`${percent(weight[copy])} ${where(copy)}`, copy, false, copy === node)));
  byId("copies").hidden = copies.length === 1;

  const rows = positionRows(node, lines);
  const largest = rows.reduce((most, row) => Math.max(most, Number(row.count ?? 0)), 1);
  fill("counts", rows.map((row) => element("tr", {}, element("td", {}, row.label),
    meter(row.count === undefined ? "" : number(row.count), Number(row.count ?? 0) / largest),
    element("td", { className: "name" }, ...row.targets))));
  markChosen();
}

document.title = byId("title").textContent = data.title;
fill("facts", data.facts.map(([label, value]) => element("div", {}, element("dt", {}, label), element("dd", {}, value))));
byId("position").textContent = data.position;
byId("search").oninput = search;
byId("reset").onclick = () => zoomTo(0);
byId("copies").onchange = (event) => showCopy(Number(event.target.value));
byId("more").onclick = () => {
  state.rows += ROWS_AT_ONCE;
  drawTable();
};
search();
if (hottest.length > 0) showCopy(hottest[0].copies.sort(heaviestFirst)[0]);
