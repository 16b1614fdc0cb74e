const byId = (id) => document.getElementById(id);
const cards = [...document.querySelectorAll("#cards .card")].map((card) => {
  const text = [...card.querySelectorAll("b, dd")].map((part) => part.textContent).join(" ");
  return [card, text.toLowerCase()];
});

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  for (const [card, text] of cards) card.hidden = !words.every((word) => text.includes(word));
  byId("found").textContent = `${cards.filter(([card]) => !card.hidden).length} of ${cards.length} shown`;
}

function replay() {
  byId("shown-round").textContent = byId("round").value;
  for (const turn of document.querySelectorAll(".turn")) turn.hidden = turn.dataset.round !== byId("round").value;
}

byId("search").addEventListener("input", search);
search();
if (byId("round")) {
  byId("round").addEventListener("input", replay);
  replay();
}
