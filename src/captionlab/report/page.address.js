// The page's state is in its address, so that links and Back work. Each part is drawn from that alone.
const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const views = [];
const setting = (key) => new URLSearchParams(location.search).get(key);
let lastChanged;

function show() {
  for (const view of views) view();
}

function change(values) {
  const address = new URL(location), keys = Object.keys(values).join();
  for (const [key, value] of Object.entries(values)) {
    if (value === "") address.searchParams.delete(key);
    else address.searchParams.set(key, value);
  }
  const isTyping = "search" in values && keys === lastChanged; // Back undoes a whole search, not a letter.
  history[isTyping ? "replaceState" : "pushState"](null, "", address);
  lastChanged = keys;
  show();
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Fills a select from [value, label] pairs, and returns the address's choice, or else the usual one.
function choose(id, options, usual = options[0][0]) {
  const value = options.some(([own]) => own === setting(id)) ? setting(id) : usual;
  byId(id).replaceChildren(...options.map(([own, label]) => new Option(label ?? own, own, false, own === value)));
  byId(id).parentElement.hidden = options.length < 2;
  return value;
}

const numberIn = (key, most) => Math.min(Math.max(parseInt(setting(key)) || 1, 1), Math.max(most, 1));

// A button at its end stays focusable, so that the keyboard does not lose its place.
function step(id, key, to, most) {
  byId(id).ariaDisabled = String(to < 1 || to > most);
  byId(id).onclick = () => to >= 1 && to <= most && change({ [key]: to });
}

// A caption is text, or pieces of it, each with whether it is marked.
const plain = (caption) => (typeof caption === "string" ? caption : caption.map(([text]) => text).join(""));
const marked = (caption) =>
  typeof caption === "string" ? [caption] : caption.map(([text, isNew]) => (isNew ? element("mark", {}, text) : text));

function card(name, picture, ...children) {
  const image = picture ? element("img", { src: picture, alt: "" }) : element("small", {}, "Its picture is not in this page.");
  return element("article", { className: "card" }, image, element("h3", {}, name), ...children);
}

function openTarget() {
  const target = byId(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

addEventListener("popstate", () => {
  lastChanged = undefined;
  show();
});
addEventListener("pageshow", show);
addEventListener("hashchange", openTarget);
openTarget();
