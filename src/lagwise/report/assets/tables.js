// Tables: filling the one under a chart, and sorting by a column.
const MISSING = "–";

// At least four significant digits, and every digit before the point.
function cellText(value) {
  if (typeof value !== "number") return value ?? MISSING;
  if (value === 0) return "0";
  const size = Math.abs(value);
  if (size < 1e-4 || size >= 1e15) return value.toExponential(3).replaceAll("-", "−");
  const decimals = Math.max(0, 3 - Math.floor(Math.log10(size)));
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value.toLocaleString("en", digits).replace("-", "−");
}

function fillTable(figure, rows, choices) {
  const table = figure.querySelector("details table");
  if (!table) return;
  const headers = [...table.tHead.rows[0].cells];
  const body = document.createElement("tbody");
  for (const row of rows.filter((row) => row[headers.at(-1).dataset.field] !== null)) {
    const line = body.insertRow();
    for (const { className, dataset } of headers) {
      Object.assign(line.insertCell(), { className, textContent: cellText(row[dataset.field]) });
    }
  }
  table.tBodies[0].replaceWith(body);
  figure.querySelector(".choice").textContent = choices.map((choice) => ` · ${choice}`).join("");
}

// Numbers come first, then text, then empty cells, in either direction.
function sortKey(cell) {
  const text = cell.textContent.trim();
  const value = Number((cell.dataset.value ?? text) || NaN);
  const kind = !Number.isNaN(value) ? 0 : text && text !== MISSING ? 1 : 2;
  return { text, value, kind };
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.children) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = [...body.rows].map((row) => ({ row, ...sortKey(row.cells[header.cellIndex]) }));
  keyed.sort((a, b) =>
    a.kind - b.kind || sign * (a.value - b.value || a.text.localeCompare(b.text, "en", { numeric: true })));
  body.append(...keyed.map(({ row }) => row));
}
