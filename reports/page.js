for (const holder of document.querySelectorAll("figure")) {
  const figure = JSON.parse(holder.firstElementChild.textContent);
  Plotly.newPlot(holder, figure.data, figure.layout, { responsive: true, displaylogo: false, showSendToCloud: false });
}

// A click on a column's heading sorts the table by it; a second click turns the order round.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const number = (row) => parseFloat(text(row).replaceAll(",", ""));
    const compare = heading.classList.contains("number")
      ? (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b))
      : (a, b) => sign * text(a).localeCompare(text(b));
    for (const other of heading.parentElement.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort(compare));
  });
}
