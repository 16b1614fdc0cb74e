const PAGE_SIZE = 24;
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;

// Where a script has no spaces, any run of its characters counts as a word.
function wholeWord(word) {
  const letter = "[\\p{L}\\p{M}\\p{N}]", escaped = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  return new RegExp(UNSPACED.test(word) ? escaped : `(?<!${letter})${escaped}(?!${letter})`, "iu");
}

function galleryCard(data, index, systems) {
  const lines = systems.flatMap(({ name, captions, scores }) => [
    element("dt", {}, name, element("span", { className: "score" }, scores[index]?.toFixed(2) ?? "")),
    element("dd", {}, ...marked(captions[index])),
  ]);
  const references = data.references[index].map((text) => element("dd", {}, text));
  const list = element("dl", {}, ...lines, element("dt", {}, "references"), ...references);
  const name = [data.images[index], data.groups[index]].filter(Boolean).join(" · ");
  return card(name, data.pictures[index], list);
}

function showGallery() {
  const named = (items) => items.map(({ name }) => [name]);
  const dataset = choose("dataset", named(content.gallery)), data = content.gallery.find(({ name }) => name === dataset);
  const chosen = choose("system", named(data.systems), content.winners[dataset] ?? data.systems[0].name);
  const system = data.systems.find(({ name }) => name === chosen), others = data.systems.filter((own) => own !== system);
  const versus = choose("versus", [["", "nothing"], ...(others.length ? [["*", "all others"]] : []), ...named(others)]);
  const other = others.find(({ name }) => name === versus), systems = [system, ...(versus === "*" ? others : other ? [other] : [])];
  const group = choose("group", [["", "all"], ...[...new Set(data.groups)].filter(Boolean).sort().map((name) => [name])]);

  const lead = (i) => system.scores[i] - other.scores[i];
  const orders = {
    "": ["as in the dataset", (i) => i],
    lowest: ["lowest score first", (i) => system.scores[i]],
    highest: ["highest score first", (i) => -system.scores[i]],
    ...(other && { ahead: [`${chosen} most ahead`, (i) => -lead(i)], behind: [`${chosen} most behind`, lead] }),
  };
  const said = (own) => (i) => plain(own.captions[i]);
  const places = {
    "": [chosen, said(system)],
    ...(other && { other: [versus, said(other)] }),
    all: ["every system", (i) => data.systems.map((own) => said(own)(i)).join("\n")],
    references: ["the references", (i) => data.references[i].join("\n")],
    name: ["the picture's name", (i) => data.images[i]],
  };
  const pick = (id, table) => table[choose(id, Object.entries(table).map(([key, [label]]) => [key, label]))][1];
  const rank = pick("order", orders), text = pick("within", places), search = setting("search") ?? "";
  if (byId("search").value !== search) byId("search").value = search;

  const words = search.split(/\s+/).filter(Boolean).map(wholeWord);
  const found = [...data.images.keys()]
    .filter((i) => (!group || data.groups[i] === group) && words.every((word) => word.test(text(i))))
    .sort((a, b) => rank(a) - rank(b));
  const pages = Math.ceil(found.length / PAGE_SIZE), page = numberIn("page", pages);
  const listed = setting("within") === "all" ? [system, ...others] : systems;
  byId("cards").replaceChildren(...found.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map((i) => galleryCard(data, i, listed)));
  byId("found").textContent = `${found.length} of ${data.images.length} pictures` + (pages > 1 ? `, page ${page} of ${pages}` : "");
  step("previous", "page", page - 1, pages);
  step("next", "page", page + 1, pages);
}

if (content.gallery.length) {
  for (const id of ["dataset", "system", "versus", "group", "order", "search", "within"]) {
    byId(id).addEventListener("input", () => change({ [id]: byId(id).value, page: "" }));
  }
  views.push(showGallery);
}
