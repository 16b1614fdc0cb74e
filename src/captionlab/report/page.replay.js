function judgement({ listener, own, proposal, probability, accepted }) {
  if (plain(own) === plain(proposal)) return "The two are the same.";
  if (probability >= 1) return `${listener} finds the proposal at least as likely as its own, so it takes it.`;
  const chance = probability < 0.01 ? "under 1%" : probability > 0.99 ? "over 99%" : `${Math.round(100 * probability)}%`;
  return `${listener} finds the proposal less likely, and takes it with a chance of ${chance}. ${accepted ? "This time it does." : "It keeps its own."}`;
}

function turnCard(turn) {
  const line = (label, caption) => [element("dt", {}, label), element("dd", {}, ...marked(caption))];
  const outcome = element("b", { className: turn.accepted ? "accepted" : "rejected" }, turn.accepted ? "✓ Accepted. " : "✗ Rejected. ");
  return element(
    "article",
    { className: "card turn" },
    element("h3", {}, `${turn.listener} listens` + (turn.attempt > 1 ? `, proposal ${turn.attempt}` : "")),
    element("dl", {}, ...line("It holds", turn.own), ...line("A partner proposes", turn.proposal)),
    element("p", {}, outcome, judgement(turn)),
  );
}

function showReplay() {
  const played = choose("played", content.replays.map(({ name }) => [name]));
  const { picture, turns } = content.replays.find(({ name }) => name === played);
  const rounds = turns.at(-1).round, round = numberIn("round", rounds);
  byId("turns").replaceChildren(card(played, picture), ...turns.filter((turn) => turn.round === round).map(turnCard));
  byId("shown-round").textContent = `Round ${round} of ${rounds}`;
  step("earlier", "round", round - 1, rounds);
  step("later", "round", round + 1, rounds);
}

if (content.replays.length) {
  byId("played").addEventListener("input", () => change({ played: byId("played").value }));
  views.push(showReplay);
}
