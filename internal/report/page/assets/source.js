// The counts of some copies of a function, by line or by position.

const CONTEXT_LINES = 2;
const LONGEST_GAP = 40;
const SHOWN_CALLEES = 4;
const MOST_LINES = 5000;

const larger = (a, b) => (a === undefined || b > a ? b : a);

function entryOf(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

// positionsOf adds up the copies. Peaks are the largest counts of any one, as a compiler judges each by itself.
function positionsOf(view, name, copies) {
  const { nodes } = view;
  const positions = new Map();
  const position = (place, label) => entryOf(positions, `${place},${label}`, () => {
    const [line, file = names.file[name]] = place ? place.split(":").map(Number).reverse() : [0, -1];
    return { file, line, label, counts: [], peaks: [], totals: [0, 0], callees: new Map() };
  });
  const callee = (p, callee, how) => entryOf(p.callees, `${how}${callee}`, () => ({ name: callee, how, weights: [0n, 0n], nodes: [] }));
  const chosen = new Set(copies);
  for (const node of copies) {
    // Under recursion, weight counts for a line only at its outermost visit.
    const visited = new Set();
    for (let inner = node; !view.countsRuns && nodes.parent[inner] > 0; inner = nodes.parent[inner]) {
      if (chosen.has(nodes.parent[inner])) visited.add(nodes.site[inner].split(",")[0] || nodes.site[inner]);
    }
    const isOutermost = (place, label) => !visited.has(place || `,${label}`);
    for (const side of SIDES) {
      for (const entry of nodes.counts[side][node].split(";").filter(Boolean)) {
        const [place, label, text, ...targets] = entry.split(",");
        const [p, count] = [position(place, label), BigInt(text)];
        p.counts[side] = (p.counts[side] ?? 0n) + count;
        p.peaks[side] = larger(p.peaks[side], count);
        if (isOutermost(place, label)) p.totals[side] += Number(count);
        for (let i = 0; i < targets.length; i += 2) callee(p, Number(targets[i]), "target").weights[side] += BigInt(targets[i + 1]);
      }
    }
    for (const child of view.children(node)) {
      const [place, label] = nodes.site[child].split(",");
      const p = position(place, label);
      const c = callee(p, nodes.name[child], nodes.inlined[child] ? "inlined" : "called");
      c.nodes.push(child);
      for (const side of isOutermost(place, label) ? SIDES : []) {
        c.weights[side] += BigInt(nodes.weight[side][child]);
        p.totals[side] += nodes.weight[side][child];
      }
    }
  }
  const order = new Intl.Collator("en", { numeric: true }).compare;
  return [...positions.values()].sort((a, b) => order(a.label, b.label));
}

// joinLines makes one row of the positions of a line. A line ran as often as its most frequent part; samples and bytes add up.
function joinLines(view, positions) {
  const lines = new Map();
  for (const p of positions) {
    const row = entryOf(lines, `${p.file}:${p.line}`, () => ({ file: p.file, line: p.line, parts: [], counts: [], peaks: [], totals: [0, 0], callees: new Map() }));
    row.parts.push(p);
    for (const side of SIDES) {
      row.totals[side] += p.totals[side];
      if (p.counts[side] === undefined) continue;
      row.counts[side] = view.countsRuns ? larger(row.counts[side], p.counts[side]) : (row.counts[side] ?? 0n) + p.counts[side];
      row.peaks[side] = larger(row.peaks[side], p.peaks[side]);
    }
    for (const [key, c] of p.callees) {
      const sum = entryOf(row.callees, key, () => ({ ...c, weights: [0n, 0n], nodes: [] }));
      sum.nodes = sum.nodes.concat(c.nodes);
      for (const side of SIDES) sum.weights[side] += c.weights[side];
    }
  }
  return lines;
}

// hotness is "hot", "cold" or nothing. Where the cutoffs meet, a count is both, and hot wins.
function hotness(view, peak, side) {
  if (!view.countsRuns || peak === undefined) return "";
  return peak > 0n && peak >= view.hot[side] ? "hot" : peak <= view.cold[side] ? "cold" : "";
}

class Listing {
  constructor(view, name, positions, nested) {
    Object.assign(this, { view, name, positions, nested });
    this.body = element("tbody", {});
    this.most = 0;
  }

  // value is what gives a row its heat.
  value(row, side) { return this.view.countsRuns ? Number(row.counts[side] ?? 0) : row.totals[side]; }
  heat(row) { return isDiff ? this.view.change(SIDES.map((side) => this.value(row, side))) : this.value(row, 0); }

  get headings() {
    if (isDiff) return this.view.countsRuns ? ["A", "B", "Change"] : ["Total A", "Total B", "Change"];
    return this.view.countsRuns ? ["Count"] : ["Self", "Total"];
  }

  figures(row) {
    const { view } = this;
    if (!row) return this.headings.map(() => cell(""));
    const count = (side) => {
      const verdict = hotness(view, row.peaks[side], side);
      const made = cell(row.counts[side] === undefined ? "" : number(row.counts[side]), verdict ? `count is-${verdict}` : "count");
      const parts = (row.parts ?? []).filter((p) => p.label && p.counts[side] !== undefined).map((p) => `${view.position} ${p.label}: ${number(p.counts[side])}`);
      made.title = [verdict, ...parts].filter(Boolean).join("\n");
      return made;
    };
    const total = (side) => cell(row.totals[side] ? number(row.totals[side]) : "", "count");
    if (!isDiff) return view.countsRuns ? [count(0)] : [count(0), total(0)];
    const [a, b] = SIDES.map((side) => view.share(this.value(row, side), side));
    const change = cell(a === b ? "" : a === 0 ? "new" : b === 0 ? "gone" : b > 10 * a ? `\u00d7${number(Math.round(b / a))}` : signed(b / a - 1, 0));
    change.title = "The change of its share of the whole profile";
    return [...SIDES.map(view.countsRuns ? count : total), change];
  }

  add(first, row, text) {
    const cells = [...this.figures(row), cell(text ?? "", "code")];
    const made = element("tr", {}, element("td", { className: "number" }, first), cells);
    if (row && this.heat(row) !== 0) {
      const heat = this.heat(row);
      styled(made, { "--strength": `${8 + 72 * Math.sqrt(Math.abs(heat) / this.most)}%`, "--tint": heat < 0 ? "var(--cold)" : this.view.kind === "heap" && !isDiff ? "var(--meter)" : "var(--hot)" });
      for (const c of text === undefined ? cells.slice(0, -1) : cells) c.classList.add("heat");
      if (row.line && Math.abs(heat) > (this.hottest?.heat ?? 0)) this.hottest = Object.assign(made, { heat: Math.abs(heat) });
    }
    this.body.append(made);
    if (!row?.callees.size) return made;
    const callees = styled(element("div", {}, this.callees(row)), { "margin-left": `${Math.min(text?.search(/\S|$/) ?? 0, 16)}ch` });
    if (text === undefined) Object.assign(made.lastChild, { className: "code callees" }).append(callees);
    else this.body.append(element("tr", {}, element("td", { colSpan: cells.length }), element("td", { className: "callees" }, callees)));
    return made;
  }

  callees(row) {
    const weight = (c) => Number(c.weights[0] + c.weights[1]);
    const all = [...row.callees.values()].sort((a, b) => weight(b) - weight(a));
    const shown = all.length > SHOWN_CALLEES + 1 ? SHOWN_CALLEES : all.length;
    const more = element("button", { type: "button", onclick: () => more.replaceWith(...all.slice(shown).map((c) => this.callee(c))) }, `${number(all.length - shown)} more`);
    return [...all.slice(0, shown).map((c) => this.callee(c)), shown < all.length && more];
  }

  callee({ name, how, weights, nodes }) {
    const { view } = this;
    const figures = SIDES.map((side) => number(weights[side])).join(" \u2192 ");
    const target = functionLink(view, name, nodes.length === 1 && view.copies(name).length > 1 ? { copy: nodes[0] } : {});
    const line = element("div", { className: "callee" });
    const made = element("div", {}, line);
    if (how === "target") {
      line.append(element("span", {}, `${figures} \u00d7`), target);
      return made;
    }
    const open = element("button", { type: "button", ariaExpanded: "false", title: "Show its counts here" }, `\u25b8 ${how === "inlined" ? "inlined" : "calls"}`);
    open.onclick = () => {
      const opening = open.ariaExpanded === "false";
      open.ariaExpanded = String(opening);
      open.textContent = (opening ? "\u25be" : "\u25b8") + open.textContent.slice(1);
      if (opening) made.append(element("div", { className: "nested" }, new Listing(view, name, positionsOf(view, name, nodes), true).byLines()));
      else made.lastChild.remove();
    };
    line.append(open, target, element("span", {}, view.unit ? `${figures} ${view.unit}` : `weight ${figures}`));
    return made;
  }

  divide(...text) {
    const made = element("tr", { className: "divider" }, element("td", { colSpan: this.headings.length + 2 }, ...text));
    this.body.append(made);
    return made;
  }

  scale(rows) {
    this.most = rows.reduce((most, row) => Math.max(most, Math.abs(this.heat(row))), 0);
  }

  table(first, last) {
    const headings = [first, ...this.headings].map((label) => element("th", { scope: "col" }, label));
    return element("table", { className: "listing" }, element("thead", {}, element("tr", {}, headings, element("th", { className: "text" }, last))), this.body);
  }

  // heaviest keeps the order of the rows.
  heaviest(rows) {
    if (rows.length <= MOST_LINES) return rows;
    const kept = new Set(rows.toSorted((a, b) => Math.abs(this.heat(b)) - Math.abs(this.heat(a))).slice(0, MOST_LINES));
    this.divide(`The lightest ${number(rows.length - MOST_LINES)} of ${number(rows.length)} rows are left out.`);
    return rows.filter((row) => kept.has(row));
  }

  byPositions() {
    this.scale(this.positions);
    for (const p of this.heaviest(this.positions)) {
      const made = this.add(p.label, p);
      if (p.line) made.lastChild.prepend(element("span", { className: "number" }, `${files[p.file].path.split("/").at(-1)}:${p.line}`));
    }
    return this.table(this.view.position, "");
  }

  byLines() {
    const { view, name } = this;
    const own = names.file[name];
    const unplaced = this.positions.filter((p) => !p.line);
    const lines = joinLines(view, this.positions.filter((p) => p.line));
    if (lines.size === 0 && (own < 0 || !files[own].excerpts)) return this.byPositions();
    this.scale([...lines.values(), ...unplaced]);
    // Counters have no lines, and are all there is to see.
    if (lines.size === 0) this.addUnplaced(unplaced);
    const byFile = new Map(own < 0 ? [] : [[own, [names.start[name], names.end[name]].filter(Boolean)]]);
    for (const row of this.heaviest([...lines.values()])) entryOf(byFile, row.file, () => []).push(row.line);
    for (const [file, marked] of byFile) {
      if (file !== own || this.nested || lines.size === 0) this.divide(files[file].path);
      if (files[file].problem && !this.nested) this.divide(files[file].problem);
      this.addLines(file, [...new Set(marked)].sort((a, b) => a - b), lines);
    }
    if (lines.size > 0) this.addUnplaced(unplaced);
    return this.table(lines.size > 0 ? "Line" : view.position, "");
  }

  addUnplaced(positions) {
    if (positions.length === 0) return;
    if (this.body.hasChildNodes()) this.divide(this.view.position ? `Code that the binary gives no line, by ${this.view.position.toLowerCase()}` : "Code that the binary gives no line");
    for (const p of this.heaviest(positions)) this.add(p.label, p);
  }

  addLines(file, marked, lines) {
    // What indents the whole function only takes room.
    const indent = new RegExp(`^ {0,${file === names.file[this.name] ? sourceLine(file, names.start[this.name])?.search(/\S|$/) ?? 0 : 0}}`);
    const addLine = (line) => {
      const [row, text] = [lines.get(`${file}:${line}`), sourceLine(file, line)?.replace(indent, "")];
      if (!row && text === undefined) return null;
      const id = file === names.file[this.name] ? String(line) : `${file}:${line}`;
      const made = this.add(this.nested ? String(line) : link({ line: id }, { tabIndex: -1 }, String(line)), row, text);
      if (!this.nested) made.dataset.line = id;
      return made;
    };
    if (!files[file].excerpts) return marked.forEach(addLine);
    const margin = this.nested ? 0 : CONTEXT_LINES;
    let next = Math.max(marked[0] - margin, 1);
    marked.forEach((line, i) => {
      if (line - next > LONGEST_GAP) {
        this.addGap(file, next + margin, line - margin, addLine, next);
        next = line - margin;
      }
      for (const last = i === marked.length - 1 ? line + margin : line; next <= last; next++) addLine(next);
    });
  }

  // addGap folds the lines from first up to end, after adding those from before.
  addGap(file, first, end, addLine, before) {
    for (let line = before; line < first; line++) addLine(line);
    const text = `${plural(end - first, "line")} without counts`;
    if (sourceLine(file, first + 2 * CONTEXT_LINES) === undefined) return this.divide(text);
    const gap = this.divide(element("button", { type: "button" }, text));
    gap.onclick = () => {
      for (let line = first; line < end; line++) gap.before(addLine(line) ?? "");
      gap.remove();
    };
  }
}
