// Names, files and the trees.

const names = data.names;
const files = data.files ?? [];
const shortName = (name) => names.short[name] || names.linkage[name];
const fullName = (name) => names.full[name] || names.linkage[name];

let namesByLinkage;
function nameOf(linkage) {
  namesByLinkage ??= new Map(names.linkage.map((text, name) => [text, name]));
  return namesByLinkage.get(linkage);
}

// scopeEnds returns where each of the namespaces, directories and packages before a name ends.
function scopeEnds(text) {
  const ends = [];
  const isGo = !text.includes("::") && !/\.(__uniq|llvm|part|cold|isra|constprop)\b/.test(text);
  for (let i = 0, depth = 0; i < text.length - 1; i++) {
    if (text.startsWith("operator", i)) break;
    if ("<([{".includes(text[i])) depth++;
    else if (">)]}".includes(text[i])) depth--;
    else if (depth !== 0) continue;
    else if (text.startsWith("::", i)) ends.push(++i + 1);
    else if (text[i] === ";" || (isGo && text[i] === "/")) ends.push(i + 1);
  }
  const dot = text.indexOf(".", ends.at(-1) ?? 0);
  if (isGo && dot > 0 && !/[<([{]/.test(text.slice(ends.at(-1) ?? 0, dot))) ends.push(dot + 1);
  return ends;
}

let shortNameCounts;

// parameters tells overloads and instances of a template apart, by the plain names of their parameters' types.
function parameters(name) {
  if (!names.full[name]) return "";
  if (!shortNameCounts) {
    shortNameCounts = new Map();
    for (const text of names.short) shortNameCounts.set(text, (shortNameCounts.get(text) ?? 0) + 1);
  }
  if (shortNameCounts.get(names.short[name]) < 2) return "";
  let text = names.full[name].replace(/operator[<>=-]+|\(anonymous namespace\)::| \[clone .*/g, "");
  for (let before, depth = 0; before !== text && depth < 32; depth++) [before, text] = [text, text.replace(/ ?<[^<>]*>/g, "")];
  for (let i = text.lastIndexOf(")"), depth = 0; i >= 0; i--) {
    depth += Number(text[i] === ")") - Number(text[i] === "(");
    if (depth === 0) return text.slice(i).replace(/\w+::/g, "");
  }
  return "";
}

const LONGEST_SCOPE = 16;

// functionLink leads to a function in this view, or else in the first that has it.
function functionLink(view, name, changes = {}) {
  const text = shortName(name);
  const ends = scopeEnds(text);
  const split = ends.at(-1) ?? 0;
  const scope = text.slice(split > LONGEST_SCOPE ? ends.at(-2) : 0, split);
  const parts = [
    scope && element("span", { className: "scope" }, element("bdi", { dir: "ltr" }, scope)), element("span", {}, text.slice(split)),
    parameters(name) && element("span", { className: "parameters" }, parameters(name)),
  ];
  const properties = { className: "function", title: fullName(name) };
  const home = [view, ...views].find((v) => v.rowOf(name) >= 0);
  if (!home) return element("span", properties, parts);
  const elsewhere = home === view ? {} : { view: home.kind, zoom: "" };
  return link({ tab: "", large: "", function: names.linkage[name], copy: "", line: "", ...elsewhere, ...changes }, properties, parts);
}

const marksOf = (name) => (names.marks[name] ?? []).map(([word, meaning]) => element("span", { className: "mark", title: meaning }, word));

// sourceLine returns undefined for a line that is not on the page.
function sourceLine(file, line) {
  const excerpts = files[file].excerpts ?? [];
  let low = 0;
  for (let high = excerpts.length; low < high;) {
    const middle = (low + high) >> 1;
    if (excerpts[middle].first <= line) low = middle + 1;
    else high = middle;
  }
  const excerpt = excerpts[low - 1];
  return excerpt && (excerpt.lines ??= excerpt.text.split("\n"))[line - excerpt.first];
}

// matcher returns a test of names, or null if nothing is searched for.
let searchable;
const searchableText = () => (searchable ??= names.linkage.map((linkage, name) =>
  (names.full[name] ? `${linkage}\n${names.full[name]}\n${names.short[name]}` : linkage).toLowerCase()));

function matcher(query) {
  query = query.trim();
  if (!query) return null;
  const wanted = query.toLowerCase();
  let test = (text) => text.includes(wanted);
  try {
    const pattern = /^\/.+\/$/.test(query) && new RegExp(query.slice(1, -1), "im");
    if (pattern) test = (text) => pattern.test(text);
  } catch {
    // An expression that is still being typed is taken as text.
  }
  // A path counts only for a query that looks like one, or the project's directory would match everything.
  const inFile = /[./]/.test(query) ? files.map((file) => test(file.path.toLowerCase())) : [];
  const texts = searchableText();
  return (name) => inFile[names.file[name]] || test(texts[name]);
}

// Groups lists the indexes that have each key.
class Groups {
  constructor(keys, size) {
    this.first = new Int32Array(size).fill(-1);
    this.next = new Int32Array(keys.length);
    for (let i = keys.length - 1; i >= 0; i--) {
      if (keys[i] < 0) continue;
      this.next[i] = this.first[keys[i]];
      this.first[keys[i]] = i;
    }
  }

  of(key) {
    const members = [];
    for (let i = this.first[key]; i >= 0; i = this.next[i]) members.push(i);
    return members;
  }
}

const UNITS = { stacks: "samples", samples: "", counters: "", heap: "bytes" };

// View is one way to weigh the profile. Weights come in series: one for each side, or a heap profile's bytes, cold and hot.
class View {
  constructor(raw) {
    Object.assign(this, raw);
    this.totals = this.nodes.weight.map((column) => column[0]);
    // In a profile for a compiler, a count says how often code ran. Otherwise counts are parts of the weight.
    this.countsRuns = Boolean(this.hot);
    this.hot = this.hot?.map(BigInt);
    this.cold = this.cold?.map(BigInt);
    this.label = this.countsRuns ? "Compiler's profile" : this.shape;
    this.unit = UNITS[this.kind];
    this.groups = {};
  }

  grouped(id, keys, size, key) {
    return (this.groups[id] ??= new Groups(keys, size)).of(key);
  }

  children(node) { return this.grouped("children", this.nodes.parent, this.nodes.parent.length, node); }
  copies(name) { return this.grouped("copies", this.nodes.name, names.linkage.length, name); }
  callers(name) { return this.grouped("callers", this.edges.to ?? [], names.linkage.length, name); }
  callees(name) { return this.grouped("callees", this.edges.from, names.linkage.length, name); }
  rowOf(name) { return this.grouped("rows", this.functions.name, names.linkage.length, name)[0] ?? -1; }

  share(weight, side) { return weight / (this.totals[side] || 1); }

  // size is the mean share, so that a comparison also shows what has gone.
  size(weights) { return isDiff ? (this.share(weights[0], 0) + this.share(weights[1], 1)) / 2 : this.share(weights[0], 0); }
  change(weights) { return this.share(weights[1], 1) - this.share(weights[0], 0); }

  describe(weights) {
    const one = (side) => `${number(weights[side])}${this.unit && ` ${this.unit}`} (${percent(this.share(weights[side], side))})`;
    if (isDiff) return `${signed(this.change(weights), 2)}: A ${one(0)}, B ${one(1)}`;
    return this.kind === "heap" ? `${one(0)}, ${number(weights[1])} cold, ${number(weights[2])} hot` : one(0);
  }
}

const at = (columns, i) => columns.map((column) => column[i]);
const views = data.views.map((raw) => new View(raw));
