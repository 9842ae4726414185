// Wires up the page, and keeps its figures in step with its menus.
let queue = Promise.resolve();
let passes = 0;

// One pass at a time, pausing between figures so that the page stays responsive. A newer pass
// ends the one before, so that a reader's choice does not wait for the foot of the page.
function refresh() {
  const pass = ++passes;
  showTarget();
  document.body.setAttribute("aria-busy", "true");
  queue = queue.then(async () => {
    for (const figure of document.querySelectorAll("figure")) {
      if (pass !== passes) return;
      await draw(figure).catch(console.error);
      await new Promise((resume) => setTimeout(resume));
    }
    document.body.setAttribute("aria-busy", String(pass !== passes));
  });
}

function chosen(menu) {
  share(menu);
  remember();
  refresh();
}

function showSeries(from, number) {
  const menu = from.closest(".pane").querySelector("select[name=series]");
  choose(menu, String(number));
  chosen(menu);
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
for (const button of document.querySelectorAll(".pick")) {
  button.addEventListener("click", () => {
    showSeries(button, button.value);
    button.closest(".pane").scrollIntoView();
  });
}
for (const menu of document.querySelectorAll("select")) {
  menu.addEventListener("change", () => chosen(menu));
}
for (const input of document.querySelectorAll(".finder input")) {
  const look = (entered) => {
    const number = find(input, entered);
    if (number !== undefined) showSeries(input, number);
  };
  input.addEventListener("input", () => look(false));
  input.addEventListener("keydown", (event) => event.key === "Enter" && look(true));
}
for (const summary of document.querySelectorAll("details:has(figure) > summary")) {
  summary.addEventListener("click", () => document.body.setAttribute("aria-busy", "true"));
  summary.parentNode.addEventListener("toggle", refresh);
}
let resizing;
window.addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(refresh, 150);
});
// Following a link within the page, or going back from one, keeps the choices as they are.
window.addEventListener("popstate", remember);
restore();
refresh();
