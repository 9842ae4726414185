// Draws each figure from the JSON inside it, and saves it as a picture.
const ALL = -1;
const ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array, float64: Float64Array };
const theme = JSON.parse(document.getElementById("theme").textContent);
const drawn = new Map(); // figure -> { spec, columns, length, rows, state, result }

function unpack({ type, bytes }) {
  const text = atob(bytes);
  const array = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) array[at] = text.charCodeAt(at);
  return new ARRAYS[type](array.buffer);
}

// A function from a row's number to its value. Rows become objects only when they are shown.
function reader(column, length) {
  const values = unpack(column);
  if (column.labels) return (at) => column.labels[values[at]];
  const present = unpack(column.present);
  const spread = new Float64Array(length).fill(NaN);
  for (let at = 0, next = 0; at < length; at++) {
    if (present[at >> 3] & (128 >> (at & 7))) spread[at] = values[next++];
  }
  return (at) => (Number.isNaN(spread[at]) ? null : spread[at]);
}

function load(figure) {
  const { spec, columns, length } = JSON.parse(figure.querySelector("script").textContent);
  const readers = Object.entries(columns).map(([name, column]) => [name, reader(column, length)]);
  return { spec, length, columns: new Map(readers) };
}

// The rows for ALL are those marked so (means over everything) or, if none is, every row.
function pick({ columns, length }, menus) {
  let kept = Array.from({ length }, (_, at) => at);
  for (const menu of menus) {
    const [read, value] = [columns.get(menu.name), Number(menu.value)];
    const matching = kept.filter((at) => read(at) === value);
    if (value !== ALL || matching.length) kept = matching;
  }
  return kept.map((at) => Object.fromEntries([...columns].map(([name, read]) => [name, read(at)])));
}

function menusOf(figure) {
  const menus = [...figure.closest(".pane").querySelectorAll("select")];
  return menus.filter((menu) => drawn.get(figure).columns.has(menu.name));
}

function choicesOf(figure) {
  return menusOf(figure).filter((menu) => menu.length > 1).map((menu) => menu.selectedOptions[0].text);
}

function embed(holder, chart, layout) {
  const config = { ...theme, params: [{ name: "room", value: layout.width }] };
  const spec = structuredClone({ ...chart.spec, config, data: { values: chart.rows }, ...layout });
  return vegaEmbed(holder, spec, { mode: "vega-lite", renderer: "svg", actions: false });
}

async function draw(figure) {
  if (figure.closest("[hidden], details:not([open])")) return;
  if (!drawn.has(figure)) drawn.set(figure, load(figure));
  const chart = drawn.get(figure);
  const holder = figure.querySelector(".chart");
  holder.classList.remove("empty"); // which may hide the figure, and so take away its width
  const [width, menus] = [holder.clientWidth, menusOf(figure)];
  const state = JSON.stringify([width, menus.map((menu) => menu.value)]);
  const changed = state !== chart.state;
  if (changed) {
    chart.state = state;
    chart.result?.finalize();
    chart.rows = pick(chart, menus);
    fillTable(figure, chart.rows, choicesOf(figure));
  }
  if (!chart.rows.length) {
    holder.className = "chart empty";
    holder.textContent = "Nothing to show for this choice.";
  } else if (changed) {
    chart.result = await embed(holder, chart, { width });
  }
}

// On the page the title is text above the chart, so the picture is drawn again with it.
async function save(button) {
  const figure = button.closest("figure");
  const kind = button.dataset.kind;
  const width = Math.max(figure.clientWidth, 560);
  const text = figure.querySelector("h4").textContent;
  const title = { text, subtitle: choicesOf(figure).join(" · "), limit: width };
  const picture = await embed(document.createElement("div"), drawn.get(figure), { width, title, padding: 16 });
  const link = document.createElement("a");
  link.href = await picture.view.toImageURL(kind, kind === "png" ? 2 : 1);
  link.download = `${figure.dataset.name}.${kind}`;
  link.click();
  picture.finalize();
}
