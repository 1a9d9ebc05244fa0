// Conveniences only: the page is whole without them.
const form = document.getElementById("filter");
const [search, status, output] = form.elements;
const clauses = [...document.querySelectorAll("#clauses .clause")].map((element) => ({
  element,
  heading: element.querySelector("h3").textContent + element.querySelector("p").textContent,
  list: element.querySelector(".cases"),
  cases: [...element.querySelectorAll(".case")],
}));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const active = words.length > 0 || status.value !== "";
  let total = 0;
  for (const { element, heading, list, cases } of clauses) {
    let shown = 0;
    for (const item of cases) {
      item.searchText ??= (heading + item.textContent).toLowerCase();
      const matches = words.every((word) => item.searchText.includes(word));
      item.hidden = !matches || (status.value !== "" && item.dataset.status !== status.value);
      shown += !item.hidden;
    }
    element.hidden = shown === 0;
    list.open = active;
    total += shown;
  }
  output.value = active ? `${total} ${total === 1 ? "case" : "cases"}` : "";
}

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) {
    form.reset();
    filter();
  }
  for (let node = target; node; node = node.parentElement) if (node.tagName === "DETAILS") node.open = true;
  target.scrollIntoView();
}

async function copy(button) {
  const block = button.nextElementSibling;
  getSelection().selectAllChildren(block);
  try {
    await navigator.clipboard.writeText(block.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected: press Ctrl+C"; // A page on plain HTTP has no clipboard.
  }
}

for (const block of document.querySelectorAll(".copyable")) {
  block.before(Object.assign(document.createElement("button"), { type: "button", className: "copy", textContent: "Copy" }));
}
document.addEventListener("click", (event) => event.target.matches("button.copy") && copy(event.target));
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", reveal);
form.hidden = false;
reveal();
