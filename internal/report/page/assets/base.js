"use strict";
// The data is described in encode.go, names.go and report.go. Text from it reaches the page only as text nodes and attribute values.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const isDiff = Boolean(data.sides);
const SIDES = isDiff ? [0, 1] : [0];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

// fill keeps the keyboard's place, if what had the focus is drawn anew.
function fill(parent, children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.dataset.value;
  const fragment = document.createDocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  parent.replaceChildren(fragment);
  if (focused) parent.querySelector(`[data-value="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

function styled(made, properties) {
  for (const [name, value] of Object.entries(properties)) made.style.setProperty(name, value);
  return made;
}

const number = new Intl.NumberFormat("en-US").format;
const plural = (n, noun) => `${number(n)} ${n === 1 ? noun : noun.replace(/y$/, "ie") + "s"}`;
const percent = (share) => (share > 0 && share < 0.00005 ? "<0.01%" : `${(100 * share).toFixed(share < 0.9995 ? 2 : 1)}%`);
const signed = (change, digits) => `${change < 0 ? "\u2212" : "+"}${Math.abs(100 * change).toFixed(digits)}%`;
const cell = (text, className = "") => element("td", { className }, text);
const meter = (text, share) => styled(cell(text, "meter"), { "--share": `${100 * share}%` });
const changeCell = (change) => (Math.abs(change) < 0.00005 ? cell("0.00%") : cell(signed(change, 2), change > 0 ? "up" : "down"));
const facts = (pairs) => pairs.map(([label, value, help]) => element("div", { title: help ?? "" }, element("dt", {}, label), element("dd", {}, value)));

// The address holds all state. Functions are there by name, so that a link also serves the page of a later profile.

const STATE = ["tab", "view", "inverted", "zoom", "large", "function", "copy", "pane", "line", "sort", "search", "theme"];
let state = {};

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  state = Object.fromEntries(STATE.map((key) => [key, given.get(key) ?? ""]));
}

function addressOf(changes) {
  const next = { ...state, ...changes };
  return `#${new URLSearchParams(STATE.filter((key) => next[key] !== "").map((key) => [key, next[key]]))}`;
}

function go(changes, replace = false) {
  const address = addressOf(changes);
  if (address !== addressOf({})) history[replace ? "replaceState" : "pushState"](null, "", address);
  draw();
}

// link is a real one, so that it can be copied or opened in a tab. Its address is renewed when it is about to be used.
function link(changes, properties, ...children) {
  const made = element("a", { href: addressOf(changes), ...properties }, ...children);
  made.onpointerenter = made.onfocus = () => made.setAttribute("href", addressOf(changes));
  made.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return made;
}

// choices draws links of which one is current. Each is a value, a label and the changes that choose it.
function choices(id, current, options) {
  fill(byId(id), options.map(([value, label, changes]) => {
    const made = link(changes, {}, label);
    made.dataset.value = value;
    if (value === current) made.setAttribute("aria-current", "true");
    return made;
  }));
}
