// Search, links to cases, copy buttons and printing. These are conveniences: the page is whole without them.

const form = document.getElementById("filter");
const wordsField = form.elements.words;
const statusField = form.elements.status;

function findAll(root, selector) {
  return [...root.querySelectorAll(selector)];
}

function lowerCaseText(root, selector) {
  const texts = findAll(root, selector).map((element) => element.textContent);
  return texts.join(" ").toLowerCase();
}

// Filtering

const clauses = findAll(document, "#clauses .clause").map((element) => ({
  element,
  heading: lowerCaseText(element, ":scope > :not(details) .searchable"),
  caseList: element.querySelector(".cases"),
  cases: findAll(element, ".case"),
}));

// Returns what the form asks for. An option of the menu may stand for several statuses, or for one reason.
function readQuery() {
  const option = statusField.selectedOptions[0];
  const statuses = option?.dataset.status ?? statusField.value;
  return {
    words: wordsField.value.toLowerCase().split(/\s+/).filter(Boolean),
    statuses: statuses.split(" ").filter(Boolean),
    reason: option?.dataset.reason,
  };
}

// Returns the text that the search reads for a case. It is collected on first use, since a run may have many cases.
function searchText(caseElement, clause) {
  caseElement.searchText ??= `${clause.heading} ${lowerCaseText(caseElement, "code, pre:not(.curl), .searchable")}`;
  return caseElement.searchText;
}

function matchesQuery(caseElement, clause, query) {
  if (query.statuses.length > 0 && !query.statuses.includes(caseElement.dataset.status)) {
    return false;
  }
  if (query.reason && caseElement.querySelector("summary .searchable").textContent !== query.reason) {
    return false;
  }
  return query.words.every((word) => searchText(caseElement, clause).includes(word));
}

// Hides the cases that do not match the form, and the clauses and suites that are then empty.
function applyFilter() {
  const query = readQuery();
  const isFiltering = query.words.length > 0 || query.statuses.length > 0;
  let matchCount = 0;
  for (const clause of clauses) {
    for (const caseElement of clause.cases) {
      caseElement.hidden = !matchesQuery(caseElement, clause, query);
    }
    const visibleCases = clause.cases.filter((caseElement) => !caseElement.hidden);
    matchCount += visibleCases.length;
    clause.element.hidden = visibleCases.length === 0;
    clause.caseList.open = isFiltering;
  }
  for (const suite of findAll(document, ".suite")) {
    suite.hidden = !suite.querySelector(".clause:not([hidden])");
  }
  const noun = matchCount === 1 ? "case" : "cases";
  form.querySelector("output").value = isFiltering ? `${matchCount} ${noun}` : "";
  form.querySelector("button").hidden = !isFiltering;
  document.body.classList.toggle("filtering", isFiltering);
}

function setFilter(words, status) {
  wordsField.value = words;
  statusField.value = status;
  applyFilter();
}

// Shows the results of a new search from their top. The link to a case, if the address had one, is dropped.
function startSearch() {
  applyFilter();
  saveFilter("");
  scrollTo(0, 0);
}

// History and links

// The filter belongs to the entry in the browser's history, so it outlives a reload and comes back with Back.
function saveFilter(hash) {
  const address = location.href.split("#")[0] + hash;
  history.replaceState([wordsField.value, statusField.value], "", address);
}

function restoreView() {
  if (history.state) {
    const [words, status] = history.state;
    if (words !== wordsField.value || status !== statusField.value) {
      setFilter(words, status);
    }
  }
  revealTarget();
}

// Brings the element that the address names into view, even if it is folded or the filter hides it.
function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  history.scrollRestoration = target ? "manual" : "auto";
  if (target) {
    const isFilteredOut = target.closest("[hidden], .filtering #overview, .filtering #appendix");
    if (isFilteredOut) {
      setFilter("", "");
    }
    openEnclosingDetails(target);
    target.scrollIntoView();
  }
  saveFilter(location.hash);
}

function openEnclosingDetails(element) {
  for (let node = element; node; node = node.parentElement) {
    if (node.tagName === "DETAILS") {
      node.open = true;
    }
  }
}

function handleLinkClick(event) {
  const link = event.target.closest("a");
  if (!link) {
    return;
  }
  if (link.dataset.filter) {
    event.preventDefault();
    history.pushState(null, ""); // So that Back returns to the overview.
    setFilter("", link.dataset.filter);
    startSearch();
  } else if (link.hash === location.hash) {
    revealTarget(); // The address stays the same, so no hashchange event comes.
  }
}

// Copying

function addCopyButton(block) {
  const button = document.createElement("button");
  button.type = "button";
  button.className = "copy";
  button.textContent = "Copy";
  button.addEventListener("click", () => copy(block, button));
  block.before(button);
}

async function copy(block, button) {
  for (const other of findAll(document, "button.copy")) {
    other.textContent = "Copy";
  }
  getSelection().selectAllChildren(block);
  try {
    await navigator.clipboard.writeText(block.textContent);
    button.textContent = "Copied";
    setTimeout(() => {
      button.textContent = "Copy";
    }, 2000);
  } catch {
    button.textContent = "Selected: press Ctrl+C"; // A page on plain HTTP has no clipboard.
  }
}

// Printing. Older browsers cannot open details by a style.

let openedForPrint = [];

function openForPrint() {
  openedForPrint = findAll(document, "details:not([open], .case:not(.failing))");
  for (const details of openedForPrint) {
    details.open = true;
  }
}

function closeAfterPrint() {
  for (const details of openedForPrint) {
    details.open = false;
  }
}

// Start

findAll(document, ".copyable").forEach(addCopyButton);
document.addEventListener("click", handleLinkClick);
form.addEventListener("input", startSearch);
form.addEventListener("reset", () => setTimeout(startSearch)); // The fields are cleared only after this event.
form.addEventListener("submit", (event) => event.preventDefault());
for (const name of ["pageshow", "popstate", "hashchange"]) {
  addEventListener(name, restoreView);
}
addEventListener("beforeprint", openForPrint);
addEventListener("afterprint", closeAfterPrint);
form.hidden = false;
