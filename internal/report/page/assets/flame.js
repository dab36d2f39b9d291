// The flame graph. A frame joins the nodes of one function under one path of names, and its children are made when they are needed.

const ROW_HEIGHT = 20;
const NARROWEST_FRAME = 3;
const NARROWEST_LABEL = 24;
const NARROWEST_DOTTED = 70;
const MOST_FRAMES = 4000;
const SHOWN_ANCESTORS = 2;
const TRUNK_SHARE = 0.95;

class Frame {
  constructor(view, parent, name) {
    Object.assign(this, { view, parent, name, inlined: true, nodes: [], weights: view.totals.map(() => 0) });
    // In the inverted graph, leaves has for each node the one at which its stack ends.
    this.leaves = parent?.leaves && [];
  }

  static root(view, inverted) {
    const root = Object.assign(new Frame(view, null, -1), { weights: view.totals, inlined: false, nodes: [0] });
    if (inverted) root.leaves = [];
    return root;
  }

  get children() {
    if (this.made) return this.made;
    const { view } = this;
    const { name, parent, inlined, self, weight } = view.nodes;
    const byName = new Map();
    const add = (node, columns, source) => {
      let child = byName.get(name[node]);
      if (!child) byName.set(name[node], (child = new Frame(view, this, name[node])));
      child.nodes.push(node);
      child.leaves?.push(source);
      child.inlined &&= inlined[node] === 1;
      for (let i = 0; i < columns.length; i++) child.weights[i] += columns[i][source];
    };
    if (!this.leaves) {
      for (const node of this.nodes) for (const child of view.children(node)) add(child, weight, child);
    } else if (this.parent) {
      this.nodes.forEach((node, i) => parent[node] > 0 && add(parent[node], self, this.leaves[i]));
    } else {
      for (let node = 1; node < name.length; node++) if (self[0][node] > 0 || self[1]?.[node] > 0) add(node, self, node);
    }
    for (const child of byName.values()) child.size = view.size(child.weights);
    this.made = [...byName.values()].filter((child) => child.size > 0).sort((a, b) => b.size - a.size || a.name - b.name);
    return this.made;
  }

  get path() {
    const path = [];
    for (let frame = this; frame; frame = frame.parent) path.push(frame);
    return path.reverse();
  }

  get text() { return this.parent ? shortName(this.name) : "all"; }
  get address() { return this.path.slice(1).map((frame) => names.linkage[frame.name]).join("\n"); }
}

function zoomedFrame(view) {
  view.roots ??= {};
  let frame = (view.roots[Boolean(state.inverted)] ??= Frame.root(view, Boolean(state.inverted)));
  for (const linkage of state.zoom ? state.zoom.split("\n") : []) {
    const next = frame.children.find((child) => names.linkage[child.name] === linkage);
    if (!next) break;
    frame = next;
  }
  return frame;
}

// Labels.

const ruler = document.createElement("canvas").getContext("2d");
const letterWidths = new Map();

function textWidth(text) {
  let width = 0;
  for (const letter of text) {
    if (!letterWidths.has(letter)) letterWidths.set(letter, ruler.measureText(letter).width);
    width += letterWidths.get(letter);
  }
  return width;
}

// sharedPrefixes says for each text how much of its start another has too.
function sharedPrefixes(texts) {
  const sorted = [...new Set(texts)].sort();
  const common = (a = "", b = "") => {
    let n = 0;
    while (n < a.length && a[n] === b[n]) n++;
    return n;
  };
  return new Map(sorted.map((text, i) => [text, Math.max(common(text, sorted[i - 1]), common(text, sorted[i + 1]))]));
}

// fit drops what says least: the scopes, then the words that other frames start with too, and only then the end.
function fit(text, room, shared) {
  if (textWidth(text) <= room) return text;
  const scopes = scopeEnds(text);
  let rest = text;
  for (const end of scopes) if (textWidth((rest = text.slice(end))) <= room) return rest;
  const start = scopes.at(-1) ?? 0;
  for (const word of text.slice(start).matchAll(/[_.]+(?=[^_.])|[a-z](?=[A-Z])/g)) {
    const end = start + word.index + word[0].length;
    if (end > shared || text.length - end < 3) break;
    if (word.index > 0 && textWidth((rest = `\u2026${text.slice(end)}`)) <= room) return rest;
  }
  // In a narrow frame, letters say more than dots.
  const dots = room < NARROWEST_DOTTED ? "" : "\u2026";
  let cut = "";
  room -= textWidth(dots);
  for (const letter of dots ? rest : rest.replace(/^[\u2026_]+/, "")) {
    if ((room -= textWidth(letter)) < 0) break;
    cut += letter;
  }
  return cut.length < 3 ? "" : cut + dots;
}

// Drawing.

function paint(button, frame) {
  const { view, weights } = frame;
  let tint;
  if (isDiff) {
    const change = view.change(weights) / Math.max(view.share(weights[0], 0), view.share(weights[1], 1));
    tint = [change > 0 ? "hot" : "cold", Math.sqrt(Math.abs(change))];
  } else if (view.kind === "heap") {
    tint = weights[2] > weights[1] ? ["hot", weights[2] / weights[0]] : ["cold", weights[1] / weights[0]];
  }
  if (tint) {
    button.className = "tinted";
    return styled(button, { "--tint": `var(--${tint[0]})`, "--strength": `${100 * tint[1]}%` });
  }
  let hash = 0;
  for (const letter of frame.text.slice(-40)) hash = (hash * 31 + letter.codePointAt(0)) % 9973;
  if (frame.inlined) button.className = "inlined";
  return styled(button, { "--hue": 12 + (hash % 36) });
}

// layOut goes level by level, so that it is the deepest frames that give way to the limit.
function layOut(zoomed, width) {
  let above = zoomed.path.slice(0, -1);
  const skipped = above.length - 1 - SHOWN_ANCESTORS;
  if (skipped > 1) above = [above[0], above[skipped], ...above.slice(-SHOWN_ANCESTORS)];
  const boxes = above.map((frame, level) => ({ frame, level, left: 0, width, above: true }));
  if (skipped > 1) boxes[1].prefix = `${number(skipped - 1)} more, then `;
  const scale = width / (zoomed.view.size(zoomed.weights) || 1);
  boxes.push({ frame: zoomed, level: above.length, left: 0, width, above: !zoomed.parent });
  for (let i = above.length; i < boxes.length; i++) {
    let { frame, level, left } = boxes[i];
    if (!frame) continue;
    const rest = { level: level + 1, width: 0, frames: 0 };
    for (const child of frame.children) {
      const size = child.size * scale;
      if (size >= NARROWEST_FRAME && boxes.length < MOST_FRAMES) {
        boxes.push({ frame: child, level: level + 1, left, width: size });
        left += size;
      } else {
        rest.width += size;
        rest.frames++;
      }
    }
    if (rest.width >= NARROWEST_FRAME) boxes.push({ ...rest, left });
  }
  return boxes;
}

let drawnFrames = new Map();

function flameHint(view) {
  if (isDiff) return "Red has a larger share in B, and blue in A. The width is the mean share.";
  if (view.kind === "heap") return "Bytes by allocation stack. Blue is cold, red hot, and grey neither.";
  return `${view.shape}${view.kind === "counters" ? " by the sum of their counters." : "; paler frames are inlined."} Click to zoom.`;
}

const aboutFrame = (frame) => `${frame.view.describe(frame.weights)} \u2014 ${frame.text}${frame.inlined ? " (inlined)" : ""}`;

function drawFlame(view) {
  const flame = byId("flame");
  const hadFocus = flame.contains(document.activeElement);
  const zoomed = zoomedFrame(view);
  ruler.font = getComputedStyle(flame).font;
  const boxes = layOut(zoomed, flame.clientWidth);
  const shared = sharedPrefixes(boxes.filter((box) => box.frame).map((box) => box.frame.text));
  drawnFrames = new Map();
  fill(flame, boxes.map(({ frame, level, left, width, above, prefix, frames }) => {
    let made;
    if (frame) {
      made = element("button", { type: "button", tabIndex: frame === zoomed ? 0 : -1 });
      if (width >= NARROWEST_LABEL) made.textContent = (prefix ?? "") + fit(frame.text, width - 7, shared.get(frame.text));
      if (above) made.className = "above";
      else paint(made, frame);
      drawnFrames.set(frame, made);
      made.frame = frame;
    } else {
      const title = plural(frames, "narrow frame");
      made = element("span", { className: "rest", title }, [title, `${number(frames)} more`].find((text) => textWidth(text) + 7 <= width));
    }
    Object.assign(made.style, { top: `${level * ROW_HEIGHT}px`, left: `${left}px`, width: `${width}px` });
    return made;
  }));
  const height = `${(boxes.at(-1).level + 1) * ROW_HEIGHT}px`;
  flame.style.height = height;
  // The graph does not shrink with a zoom, so that the rest of the page stays where it is.
  view.height = Math.max(view.height ?? 0, parseInt(height, 10));
  const pane = styled(byId("flame-scroll"), { "--height": `${view.height}px` });
  // Real stacks start with a long trunk that says nothing, so the view starts where it forks.
  const fork = boxes.findLast((box) => box.frame && box.width >= TRUNK_SHARE * boxes[0].width).level * ROW_HEIGHT;
  pane.scrollTop = fork > pane.clientHeight / 2 ? fork - ROW_HEIGHT : 0;
  byId("reset").disabled = !zoomed.parent;
  byId("pointed").textContent = flameHint(view);
  if (hadFocus) drawnFrames.get(zoomed).focus({ preventScroll: true });
}

function markFlame(matches, chosen) {
  for (const [frame, button] of drawnFrames) {
    button.classList.toggle("match", Boolean(frame.parent && matches?.(frame.name)));
    button.classList.toggle("chosen", frame.name === chosen);
  }
}

function neighbour(frame, key) {
  const level = drawnFrames.get(frame).style.top;
  const row = [...drawnFrames.keys()].filter((other) => drawnFrames.get(other).style.top === level);
  switch (key) {
    case "ArrowUp": return frame.path.slice(0, -1).findLast((other) => drawnFrames.has(other));
    case "ArrowDown": return [...drawnFrames.keys()].find((other) => other.parent === frame) ?? (drawnFrames.get(frame).nextSibling?.matches(".above") && drawnFrames.get(frame).nextSibling.frame);
    case "ArrowLeft": return row[row.indexOf(frame) - 1];
    case "ArrowRight": return row[row.indexOf(frame) + 1];
  }
}

function setUpFlame() {
  const flame = byId("flame");
  flame.onclick = ({ target: { frame } }) => {
    if (frame) go({ zoom: frame.address, ...(frame.parent && { function: names.linkage[frame.name], copy: "", line: "" }) });
  };
  const point = ({ target }) => {
    if (target.frame) byId("pointed").textContent = target.title = target.ariaLabel = aboutFrame(target.frame);
  };
  flame.addEventListener("pointerover", point);
  flame.addEventListener("focusin", point);
  flame.onpointerleave = () => (byId("pointed").textContent = flameHint(currentView()));
  flame.onkeydown = (event) => {
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey || !event.target.frame) return;
    event.preventDefault();
    const next = drawnFrames.get(neighbour(event.target.frame, event.key));
    if (!next) return;
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  };
}
