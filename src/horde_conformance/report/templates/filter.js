
// Searches the rules and their cases.

const form = document.getElementById("filter");
const wordsField = form.elements.words;
const statusField = form.elements.status;
const filterNote = document.getElementById("filter-note");

function lowerCaseText(root, selector) {
  const texts = findAll(root, selector).map((element) => element.textContent);
  return texts.join(" ").toLowerCase();
}

function wordsOf(text) {
  return text.toLowerCase().split(/\s+/).filter(Boolean);
}

const rules = findAll(document, ".clause").map((element) => ({
  element,
  title: wordsOf(element.querySelector(".title").textContent).join(" "),
  text: lowerCaseText(element, ".title, :scope > .searchable"),
  caseList: element.querySelector(".cases"),
  cases: findAll(element, ".case"),
}));

// A case's text is collected on first use, since a run may have many cases.
function caseText(caseElement) {
  caseElement.searchText ??= lowerCaseText(caseElement, "code, pre:not(.curl), .searchable");
  return caseElement.searchText;
}

// Hides the rule's cases that do not match, and the rule itself if nothing of it does. Returns how many cases match.
function filterRule(rule, words, status) {
  const wordsLeft = words.filter((word) => !rule.text.includes(word));
  for (const caseElement of rule.cases) {
    const hasStatus = !status || caseElement.dataset.status === status;
    caseElement.hidden = !hasStatus || !wordsLeft.every((word) => caseText(caseElement).includes(word));
  }
  const matches = rule.cases.filter((caseElement) => !caseElement.hidden).length;
  const matchesByItself = wordsLeft.length === 0 && !status;
  rule.element.hidden = matches === 0 && !matchesByItself;
  rule.caseList?.toggleAttribute("open", !matchesByItself);
  return matches;
}

// A rule whose title is the search comes first, and then those whose title has all its words.
function rank(rule, words) {
  if (rule.title === words.join(" ")) {
    return -2;
  }
  return words.length > 0 && words.every((word) => rule.title.includes(word)) ? -1 : 0;
}

function counted(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

function describeFilter(ruleCount, caseCount) {
  const parts = [];
  if (wordsField.value.trim()) {
    parts.push(`"${wordsField.value.trim()}"`);
  }
  if (statusField.value) {
    parts.push(`status ${statusField.selectedOptions[0].text}`);
  }
  return `Filtered by ${parts.join(" and ")}: ${counted(ruleCount, "rule")}, ${counted(caseCount, "case")}`;
}

function applyFilter() {
  const words = wordsOf(wordsField.value);
  const isFiltering = words.length > 0 || statusField.value !== "";
  let caseCount = 0;
  for (const rule of rules) {
    caseCount += filterRule(rule, words, statusField.value);
    rule.element.style.order = rank(rule, words);
  }
  filterNote.textContent = describeFilter(rules.filter((rule) => !rule.element.hidden).length, caseCount);
  filterNote.hidden = !isFiltering;
  form.querySelector("button").hidden = !isFiltering;
  document.body.classList.toggle("filtering", isFiltering);
}

function setFilter([words, status]) {
  wordsField.value = words;
  statusField.value = status;
  applyFilter();
}

// Shows the results of a new search from their top.
function startSearch() {
  applyFilter();
  scrollTo(0, 0);
  saveViewSoon();
}

function clearFilterIfItHides(event) {
  if (event.target.closest("[hidden], .filtering .unfiltered")) {
    setFilter(["", ""]);
  }
}

viewParts.unshift({ read: () => [wordsField.value, statusField.value], write: setFilter });
document.addEventListener("reveal", clearFilterIfItHides);
form.addEventListener("input", startSearch);
form.addEventListener("reset", () => setTimeout(startSearch)); // The fields are cleared only after this event.
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
