// The menus: switching target, finding any series, and keeping choices in the browser's history.
const MATCHES = 50;
const series = JSON.parse(document.getElementById("series")?.textContent ?? '{"ids": []}');

function showTarget() {
  const target = document.getElementById("target")?.value ?? "0";
  for (const pane of document.querySelectorAll("[data-target]")) {
    pane.hidden = pane.dataset.target !== target;
  }
}

// A menu with a finder beside it takes any series; another takes only what it offers.
function choose(menu, value) {
  const offered = [...menu.options].some((option) => option.value === value);
  const finds = menu.closest(".control").nextElementSibling?.matches(".finder");
  if (!offered && !(finds && value in series.ids)) return;
  if (!offered) menu.add(new Option(series.ids[value], value));
  menu.value = value;
  const typed = finds && menu.closest(".pane").querySelector(".typed");
  if (typed) typed.textContent = series.arguments[value];
}

// Keeps the chosen series and step when the reader switches target.
function share(menu) {
  for (const other of menu.closest("section")?.querySelectorAll(".controls select") ?? []) {
    if (other.name === menu.name) choose(other, menu.value);
  }
}

// The numbers of the series whose ids hold the text. One that is exactly the text comes first.
function matches(text) {
  const wanted = text.trim().toLowerCase();
  const rank = (at) => (series.ids[at] === text ? 0 : series.ids[at].toLowerCase() === wanted ? 1 : 2);
  const found = [...series.ids.keys()].filter((at) => series.ids[at].toLowerCase().includes(wanted));
  return found.sort((a, b) => rank(a) - rank(b));
}

// Suggests ids, and returns the series to show: the one named or, once entered, the best match.
function find(input, entered) {
  const found = input.value ? matches(input.value) : [];
  const options = found.slice(0, MATCHES).map((at) => new Option("", series.ids[at]));
  document.getElementById("matches").replaceChildren(...options);
  input.nextElementSibling.textContent = input.value && !found.length ? "No such series" : "";
  return entered || found.length === 1 || series.ids[found[0]] === input.value ? found[0] : undefined;
}

function remember() {
  history.replaceState([...document.querySelectorAll("select")].map((menu) => menu.value), "");
}

// The browser would put the menus back on its own, at a time when no script hears of it.
function restore() {
  document.querySelectorAll("select").forEach((menu, at) => choose(menu, history.state?.[at] ?? menu.value));
}
