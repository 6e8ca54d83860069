// The page as a whole: the filter, paging, and keeping up with other tabs.

const PAGE = 60;
let filtered = cards;
let page = 0;
let onScreen = [];

/** How many cards show a label at or under each path. */
function countBranches() {
  const counts = new Map();
  for (const card of cards) {
    const names = shownPath(card).split(" > ");
    for (let depth = 1; depth <= names.length; depth++) {
      const path = names.slice(0, depth).join(" > ");
      counts.set(path, (counts.get(path) ?? 0) + 1);
    }
  }
  return counts;
}

function showFilter() {
  const filter = byId("filter");
  const chosen = filter.value;
  const counts = countBranches();
  const options = tree.nodes
    .filter(({ path }) => counts.has(path) || path === chosen)
    .map(({ path }) => {
      const names = path.split(" > ");
      const indent = "\u2003".repeat(names.length - 1);
      return new Option(`${indent}${names.at(-1)} (${counts.get(path) ?? 0})`, path);
    });
  filter.replaceChildren(new Option("All categories", ""), ...options);
  filter.value = chosen;
}

function showTotals() {
  const confirmed = manifest.rows.filter(labelOf).length;
  byId("download").textContent = `Download manifest (${confirmed} confirmed)`;
  showFilter();
}

function showPage(number) {
  page = number;
  const first = page * PAGE;
  onScreen = filtered.slice(first, first + PAGE).map((card) => makeCard(card, showTotals));
  byId("cards").replaceChildren(...onScreen.map(({ element }) => element));
  byId("position").textContent = `${onScreen.length ? first + 1 : 0}–${first + onScreen.length} of ${filtered.length}`;
  byId("back").disabled = page === 0;
  byId("next").disabled = first + PAGE >= filtered.length;
  window.scrollTo(0, 0);
}

// A download in another tab touches every decision, so a burst of changes is taken up at once.
let catchingUp = null;
function catchUp() {
  catchingUp ??= setTimeout(() => {
    catchingUp = null;
    loadAll();
    for (const { paint } of onScreen) paint();
    showTotals();
  });
}

byId("filter").addEventListener("change", ({ target: { value } }) => {
  filtered = cards.filter((card) => !value || `${shownPath(card)} > `.startsWith(`${value} > `));
  showPage(0);
});
byId("back").addEventListener("click", () => showPage(page - 1));
byId("next").addEventListener("click", () => showPage(page + 1));
byId("download").addEventListener("click", (event) => isRepeat(event) || download());
window.addEventListener("storage", catchUp);
// A page that Back restores has heard nothing while it was away.
window.addEventListener("pageshow", ({ persisted }) => persisted && catchUp());
window.addEventListener("beforeunload", (event) => closingLosesWork() && event.preventDefault());

byId("labels").append(...[...new Set(labelOfText.values())].sort().map((label) => new Option(label)));
checkStorage();
loadAll();
takeOverVersion1();
noteAgreements();
showTotals();
showPage(0);
