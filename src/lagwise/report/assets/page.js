// Draws each figure from the JSON inside it, and wires up menus, sorting and saving.
const ALL = -1;
const theme = JSON.parse(document.getElementById("theme").textContent);
const drawn = new Map(); // figure -> { spec, rows, state, result }

function load(figure) {
  const { spec, columns, length } = JSON.parse(figure.querySelector("script").textContent);
  const rows = Array.from({ length }, () => ({}));
  for (const [name, { values, labels }] of Object.entries(columns)) {
    values.forEach((value, at) => (rows[at][name] = labels ? (labels[value] ?? null) : value));
  }
  return { spec, rows, columns };
}

// The rows for ALL are those marked so (means over everything) or, if none is, every row.
function pick(rows, choices) {
  for (const [name, value] of choices) {
    if (value !== ALL || rows.some((row) => row[name] === ALL)) {
      rows = rows.filter((row) => row[name] === value);
    }
  }
  return rows;
}

async function draw(figure) {
  const holder = figure.querySelector(".chart");
  const width = holder.clientWidth;
  if (!width) return; // in another target's pane
  if (!drawn.has(figure)) drawn.set(figure, load(figure));
  const chart = drawn.get(figure);
  const menus = figure.closest(".pane").querySelectorAll("select");
  const choices = [...menus]
    .map((menu) => [menu.name, Number(menu.value)])
    .filter(([name]) => name in chart.columns);
  const state = JSON.stringify([width, choices]);
  if (state === chart.state) return;
  chart.state = state;
  chart.result?.finalize();
  const values = pick(chart.rows, choices);
  holder.className = values.length ? "chart" : "chart empty";
  if (!values.length) {
    holder.textContent = "Nothing to show for this choice.";
    return;
  }
  const spec = structuredClone({ ...chart.spec, width, config: theme, data: { values } });
  chart.result = await vegaEmbed(holder, spec, { mode: "vega-lite", renderer: "svg", actions: false });
}

let queue = Promise.resolve();
let waiting = 0;

// One pass at a time, pausing between figures so that the page stays responsive.
function refresh() {
  waiting += 1;
  document.body.setAttribute("aria-busy", "true");
  queue = queue.then(async () => {
    for (const figure of document.querySelectorAll("figure")) {
      await draw(figure).catch(console.error);
      await new Promise((resume) => setTimeout(resume));
    }
    waiting -= 1;
    document.body.setAttribute("aria-busy", String(waiting > 0));
  });
}

function showTarget() {
  const target = document.getElementById("target")?.value ?? "0";
  for (const pane of document.querySelectorAll("[data-target]")) {
    pane.hidden = pane.dataset.target !== target;
  }
}

// Keeps the chosen series and step when the reader switches target.
function share(menu) {
  for (const other of menu.closest("section")?.querySelectorAll(".controls select") ?? []) {
    const offered = [...other.options].some((option) => option.value === menu.value);
    if (other.name === menu.name && offered) other.value = menu.value;
  }
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.children) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[header.cellIndex];
    const text = cell.textContent.trim();
    return { row, text, value: Number(cell.dataset.value ?? text) };
  });
  // Cells without a number come last in either direction.
  keyed.sort((a, b) =>
    isNaN(a.value) - isNaN(b.value) ||
    sign * (a.value - b.value || a.text.localeCompare(b.text, "en", { numeric: true })));
  body.append(...keyed.map(({ row }) => row));
}

async function save(button) {
  const figure = button.closest("figure");
  const kind = button.dataset.kind;
  const link = document.createElement("a");
  link.href = await drawn.get(figure).result.view.toImageURL(kind, kind === "png" ? 2 : 1);
  link.download = `${figure.dataset.name}.${kind}`;
  link.click();
}

for (const header of document.querySelectorAll(".sortable thead th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sortBy(header));
  header.append(button);
}
for (const button of document.querySelectorAll(".save button")) {
  button.addEventListener("click", () => save(button));
}
document.addEventListener("change", (event) => {
  share(event.target);
  showTarget();
  refresh();
});
let resizing;
window.addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(refresh, 150);
});
showTarget();
refresh();
