// What is listed. The filter and the place in the list live in the address, and so outlast a reload.

const STATUS_NAMES = {
  all: "All",
  todo: "Not done",
  unsure: "Unsure",
  done: "Done",
  failed: "Failed",
};
const NO_FILTER = { status: "all", category: "", order: byId("order").value, query: "", like: "" };
let filter = NO_FILTER;
let state = null;
/** The state in which the list was made. */
let listedIn = null;
let nodes = [];
let pathOfLabel = new Map();
let countOfLabel = new Map();

function addressOf(changes) {
  const entries = Object.entries({ ...filter, ...changes }).filter(
    ([name, value]) => value !== (NO_FILTER[name] ?? ""),
  );
  return `#${new URLSearchParams(entries)}`;
}

/** By its item, since the same filter may list fewer after a reload. */
const topItem = () => (firstInView() ? (cardAt.get(firstInView())?.item ?? "") : "");

function rememberPlace() {
  history.replaceState(null, "", addressOf({ at: topItem() }));
}

function narrow(changes) {
  byId("side").classList.remove("open");
  return inTurn(() => {
    history.pushState(null, "", addressOf(changes));
    return followAddress();
  });
}

function findLike() {
  return inTurn(async () => {
    const card = backend.findsLike && (await cardOf(cursor));
    if (!card) return;
    byId("player").close();
    narrow({ like: String(card.item), query: "", category: "" });
  });
}

async function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  filter = Object.fromEntries(
    Object.entries(NO_FILTER).map(([name, usual]) => [name, given.get(name) ?? usual]),
  );
  if (document.activeElement !== byId("query")) byId("query").value = filter.query;
  byId("order").value = filter.order;
  selectNone();
  await relist(given.get("at") ? Number(given.get("at")) : null);
}

/** Make the list anew, with `item` at the top of the screen if it is given and still in it. */
async function relist(item = null) {
  listedIn = state;
  drawFilters();
  if (filter.query) showSummary("Searching…");
  try {
    const found = await backend.list(filter, item);
    showSummary(describeList(found), found.nMatches === 0);
    await showList(found, found.place);
  } catch (error) {
    showSummary(error.message, true);
    await showList({ count: 0, cards: async () => [], items: async () => [] }, 0);
  }
}

function showSummary(text, isWarning = false) {
  Object.assign(byId("summary"), {
    textContent: text,
    hidden: !text,
    className: isWarning ? "note" : "quiet",
  });
}

function describeList({ count, nFitting, nMatches }) {
  if (!count) return "No item fits this filter.";
  if (nMatches === 0) return "Nothing matches. These come nearest.";
  if (nMatches)
    return `${plural(nMatches, "result")} ${nMatches === 1 ? "matches" : "match"}, the best first.`;
  return nFitting > count
    ? `The first ${counted(count)} of ${counted(nFitting)}. Narrow the filter for the rest.`
    : "";
}

function drawFilters() {
  const isSearch = backend.findsLike && Boolean(filter.query || filter.like);
  redraw(byId("statuses"), [state.statuses, filter.status], () =>
    Object.entries(STATUS_NAMES).map(([status, name]) => {
      const count = state.statuses[status];
      const properties = { id: `status-${status}`, ariaPressed: status === filter.status };
      const number = element("span", { className: "count" }, counted(count));
      return (
        (count || status !== "failed") &&
        button(properties, () => narrow({ status }), `${name} `, number)
      );
    }),
  );
  const narrowing = [filter.like && "More like one item", filter.category]
    .filter(Boolean)
    .join(", in ");
  Object.assign(byId("narrowed"), {
    hidden: !narrowing,
    textContent: `${narrowing} ✕`,
    className: "line",
    ariaPressed: true,
  });
  byId("order").hidden = isSearch;
  byId("refresh").hidden = state.orderRevision === listedIn.orderRevision;
  redraw(byId("tree"), [state.counts, filter.category, nodes.length], treeButtons);
}

/** The top level, and the children of every category on the way to the chosen one. */
function treeButtons() {
  const counts = new Map();
  for (const [label, count] of countOfLabel) {
    const names = (pathOfLabel.get(label) ?? "").split(" > ");
    for (const depth of names.keys()) {
      const path = names.slice(0, depth + 1).join(" > ");
      counts.set(path, (counts.get(path) ?? 0) + count);
    }
  }
  const chosen = pathOfLabel.get(filter.category) ?? "";
  return nodes.map(({ label, path }) => {
    const names = path.split(" > ");
    const isOpen = names.length === 1 || isUnder(chosen, names.slice(0, -1).join(" > "));
    if (!isOpen || !(counts.has(path) || path === chosen)) return null;
    const made = button(
      { ariaPressed: path === chosen, value: label, title: path },
      () => narrow({ category: path === chosen ? "" : label }),
      element("span", { className: "line" }, names.at(-1)),
      element("span", { className: "count" }, counted(counts.get(path) ?? 0)),
    );
    made.style.paddingLeft = `${14 * names.length - 8}px`;
    return made;
  });
}

const refresh = () => inTurn(() => relist());

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  byId("query").blur();
  narrow({ query: byId("query").value.trim(), like: "" });
});
byId("query").addEventListener(
  "input",
  ({ target }) => !target.value && filter.query && narrow({ query: "" }),
);
byId("order").addEventListener("change", ({ target }) => {
  target.blur();
  narrow({ order: target.value });
});
onClick(byId("narrowed"), () => narrow({ like: "", category: "" }));
onClick(byId("refresh"), refresh);
onClick(byId("open-side"), () => byId("side").classList.toggle("open"));
addEventListener("popstate", () => inTurn(followAddress));
