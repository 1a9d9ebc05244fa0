// Keeps the reader's view in the browser's history, so that Reload and Back return to it. Opens what a link leads to.
// Like all the scripts, this is a convenience: the page is whole without it.

function findAll(root, selector) {
  return [...root.querySelectorAll(selector)];
}

// Returns each folding element by a key that outlives a new run's report: its id, or its place below the nearest id.
function detailsByKey() {
  const byKey = new Map();
  const counts = new Map();
  for (const details of findAll(document, "details")) {
    const id = details.closest("[id]")?.id ?? "";
    counts.set(id, (counts.get(id) ?? 0) + 1);
    byKey.set(`${id} ${counts.get(id)}`, details);
  }
  return byKey;
}

const allDetails = detailsByKey();

// The parts of a view, which are restored in this order. filter.js puts the filter first.
const viewParts = [
  {
    read: () => [...allDetails.keys()].filter((key) => allDetails.get(key).open),
    write(openKeys) {
      const open = new Set(openKeys);
      allDetails.forEach((details, key) => details.toggleAttribute("open", open.has(key)));
    },
  },
  { read: () => scrollY, write: (top) => scrollTo(0, top) },
];

let saveTimer;
let isRestored = false; // Until then, saving would replace the view that is to be restored.

function saveView() {
  clearTimeout(saveTimer);
  if (isRestored) {
    history.replaceState(viewParts.map((part) => part.read()), "");
  }
}

// Browsers limit how often a page may write to its history.
function saveViewSoon() {
  clearTimeout(saveTimer);
  saveTimer = setTimeout(saveView, 150);
}

// An entry of the history that has no view yet is a new one, which a link has made.
function restoreView() {
  if (history.state?.length === viewParts.length) {
    viewParts.forEach((part, index) => part.write(history.state[index]));
  } else {
    revealTarget();
  }
  isRestored = true;
  saveView();
}

// Brings the element that the address names into view, even if it is folded or the filter hides it.
function revealTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) {
    return;
  }
  target.dispatchEvent(new Event("reveal", { bubbles: true }));
  for (let node = target; node; node = node.parentElement) {
    if (node.tagName === "DETAILS") {
      node.open = true;
    }
  }
  target.scrollIntoView();
}

function handleLinkClick(event) {
  const link = event.target.closest("a");
  if (!link) {
    return;
  }
  if (link.hash === location.hash) {
    event.preventDefault(); // The address stays the same, so the browser would only scroll.
    revealTarget();
  }
  saveView();
}

// Paper gets everything unfolded, except the lists of cases.

let openedForPrint = [];

function openForPrint() {
  openedForPrint = findAll(document, "details:not([open], .cases, .case, .case details)");
  openedForPrint.forEach((details) => details.toggleAttribute("open", true));
}

function closeAfterPrint() {
  openedForPrint.forEach((details) => details.toggleAttribute("open", false));
}

history.scrollRestoration = "manual";
document.addEventListener("click", handleLinkClick);
document.addEventListener("toggle", saveViewSoon, true);
addEventListener("scroll", saveViewSoon);
addEventListener("beforeunload", saveView);
addEventListener("pageshow", restoreView);
addEventListener("popstate", restoreView);
addEventListener("beforeprint", openForPrint);
addEventListener("afterprint", closeAfterPrint);
