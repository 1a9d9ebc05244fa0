// Conveniences only: the page is whole without them.
const form = document.getElementById("filter");
const { words, status } = form.elements;
const all = (root, selector) => [...root.querySelectorAll(selector)];
const said = (root, selector) => all(root, selector).map((each) => each.textContent).join(" ").toLowerCase();
const clauses = all(document, "#clauses .clause").map((element) => ({
  element,
  heading: said(element, ":scope > :not(details) .said"),
  list: element.querySelector(".cases"),
  cases: all(element, ".case"),
}));

function filter() {
  const wanted = words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = { status: status.value, ...status.selectedOptions[0]?.dataset };
  const active = wanted.length > 0 || chosen.status !== "";
  let total = 0;
  for (const { element, heading, list, cases } of clauses) {
    for (const item of cases) {
      const text = () => (item.searchText ??= `${heading} ${said(item, "code, pre:not(.curl), .said")}`);
      const reason = () => item.querySelector("summary .said").textContent;
      const fits = (!chosen.status || chosen.status.split(" ").includes(item.dataset.status)) && (!chosen.reason || reason() === chosen.reason);
      item.hidden = !(fits && wanted.every((word) => text().includes(word)));
      total += !item.hidden;
    }
    element.hidden = cases.every((item) => item.hidden);
    list.open = active;
  }
  for (const suite of all(document, ".suite")) suite.hidden = !suite.querySelector(".clause:not([hidden])");
  document.body.classList.toggle("filtering", active);
  form.querySelector("output").value = active ? `${total} ${total === 1 ? "case" : "cases"}` : "";
  form.querySelector("button").hidden = !active;
}

// The filter belongs to the entry in the browser's history, so it outlives a reload and comes back with Back.
function remember(hash = location.hash) {
  history.replaceState([words.value, status.value], "", location.href.split("#")[0] + hash);
}

function apply(state) {
  [words.value, status.value] = state;
  filter();
}

function search() {
  filter();
  remember("");
  scrollTo(0, 0);
}

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  history.scrollRestoration = target ? "manual" : "auto";
  if (target?.closest("[hidden], .filtering #overview, .filtering #appendix")) apply(["", ""]);
  for (let node = target; node; node = node.parentElement) if (node.tagName === "DETAILS") node.open = true;
  target?.scrollIntoView();
  remember();
}

function restore() {
  if (history.state && String(history.state) !== String([words.value, status.value])) apply(history.state);
  reveal();
}

async function copy(button) {
  const block = button.nextElementSibling;
  for (const other of all(document, "button.copy")) other.textContent = "Copy";
  getSelection().selectAllChildren(block);
  try {
    await navigator.clipboard.writeText(block.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  } catch {
    button.textContent = "Selected: press Ctrl+C"; // A page on plain HTTP has no clipboard.
  }
}

function click(event) {
  const link = event.target.closest("a");
  if (event.target.matches("button.copy")) copy(event.target);
  if (link?.dataset.filter) {
    event.preventDefault();
    history.pushState(null, "");
    apply(["", link.dataset.filter]);
    search();
  } else if (link && link.hash === location.hash) reveal();
}

// Older browsers cannot open details by a style.
let opened = [];
addEventListener("beforeprint", () => (opened = all(document, "details:not([open], .case:not(.failing))")).forEach((each) => (each.open = true)));
addEventListener("afterprint", () => opened.forEach((each) => (each.open = false)));

for (const block of all(document, ".copyable")) {
  block.before(Object.assign(document.createElement("button"), { type: "button", className: "copy", textContent: "Copy" }));
}
document.addEventListener("click", click);
form.addEventListener("input", search);
form.addEventListener("reset", () => setTimeout(search));
form.addEventListener("submit", (event) => event.preventDefault());
for (const name of ["pageshow", "popstate", "hashchange"]) addEventListener(name, restore);
form.hidden = false;
