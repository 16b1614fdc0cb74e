const PRINTED_WIDTH = 680; // Pixels between the margins of A4 or Letter.

function compare(one, other, direction) {
  const [a, b] = [one, other].map(parseFloat);
  if (isNaN(a) !== isNaN(b)) return isNaN(a) ? 1 : -1; // A cell without a number comes last either way.
  return direction * (isNaN(a) ? one.localeCompare(other, "en", { numeric: true }) : a - b);
}

for (const box of document.querySelectorAll(".table")) {
  const key = `sort.${box.dataset.name}`, body = box.querySelector("tbody"), scroll = box.querySelector(".scroll");
  const heads = [...box.querySelectorAll("thead th")], rows = [...body.rows];
  let shown = 0;

  // The address holds the column's number from 1, negative for the highest first.
  heads.forEach((head, index) => {
    const order = index ? [-index - 1, index + 1, ""] : [1, -1, ""];
    head.firstChild.onclick = () => change({ [key]: order[order.indexOf(shown) + 1] });
  });
  views.push(() => {
    const wanted = parseInt(setting(key)) || 0, column = Math.abs(wanted) - 1;
    if (wanted === shown || column >= heads.length) return;
    shown = wanted;
    const text = (row) => row.cells[column].textContent.replaceAll(",", "");
    body.append(...(wanted ? rows.toSorted((a, b) => compare(text(a), text(b), Math.sign(wanted))) : rows));
    heads.forEach((head, index) => (head.ariaSort = index !== column ? null : wanted > 0 ? "ascending" : "descending"));
  });

  const sign = () => (box.querySelector(".more").hidden = scroll.scrollLeft + scroll.clientWidth > scroll.scrollWidth - 2);
  new ResizeObserver(sign).observe(scroll);
  scroll.addEventListener("scroll", sign);
}

addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details:not([open], .glossary, .settings)")];
  for (const details of closed) details.open = true;
  for (const table of document.querySelectorAll("table")) {
    table.style.width = "min-content";
    table.style.setProperty("--fit", Math.min(1, PRINTED_WIDTH / table.offsetWidth));
    table.style.width = "";
  }
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
