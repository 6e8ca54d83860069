// The gallery's backend in a page that needs no server. An item is a row of the manifest.

const rowOf = (card) => manifest.rows[card.item];
const labelOrGuess = (card) => labelOf(rowOf(card)) || card.guesses[0]?.label || "";
const cardOfItem = new Map(cards.map((card) => [card.item, card]));
let nChanges = 0;

const HAS_STATUS = {
  all: () => true,
  todo: (card) => !labelOf(rowOf(card)),
  done: (card) => labelOf(rowOf(card)),
  unsure: (card) => !labelOf(rowOf(card)) && card.guesses[0]?.confidence < unsure,
  failed: (card) => card.error && !card.guesses.length,
};

function remarkOn(row) {
  const label = labelOf(row);
  const overruled = overruledLabel(row);
  const hint = version1Hints.get(row.key);
  if (overruled) return `“${overruled}” was chosen here, but the file overrules it.`;
  if (label && !pathInTree.has(label)) return "Not in this page's tree; kept as written.";
  if (hint && !label) return `An older page has “${hint}” for this id.`;
  return "";
}

function wholeCard(card) {
  const row = rowOf(card);
  return {
    ...card,
    id: cellOf(row, "id"),
    caption: cellOf(row, "caption"),
    label: labelOf(row),
    remark: remarkOn(row),
  };
}

function fitsFilter(card, { status, category, query }) {
  if (!(HAS_STATUS[status] ?? HAS_STATUS.all)(card)) return false;
  if (category && !isUnder(pathInTree.get(labelOrGuess(card)) ?? "", pathInTree.get(category)))
    return false;
  const text =
    query &&
    fold([cellOf(rowOf(card), "id"), cellOf(rowOf(card), "caption"), labelOrGuess(card)].join("|"));
  return query.split(/\s+/).every((word) => text.includes(fold(word)));
}

/** Give rows labels. The action is a list of [item, its key, its new label, its old one]. */
function change(wanted) {
  const action = [];
  for (const [item, label] of wanted) {
    const row = manifest.rows[item];
    const previous = decide(row, label);
    if (previous !== label) action.push([item, row.key, label, previous]);
  }
  nChanges++;
  return action.length ? action : null;
}

const backend = {
  sessionName: `venue:${location.pathname}`,
  hasGuesses: !cards[0]?.moment,
  tree: () => knownNodes,
  label: (items, label) =>
    change(items.map((item) => [item, label ?? labelOrGuess(cardOfItem.get(item))])),

  undo(action) {
    loadAll();
    const stands = ([item, key, label]) =>
      manifest.rows[item]?.key === key && labelOf(manifest.rows[item]) === label;
    return change(action.filter(stands).map(([item, , , previous]) => [item, previous]));
  },

  state() {
    byId("download").textContent =
      `Download manifest (${counted(manifest.rows.filter(labelOf).length)})`;
    const counts = new Map();
    for (const label of cards.map(labelOrGuess)) counts.set(label, (counts.get(label) ?? 0) + 1);
    const statuses = Object.entries(HAS_STATUS).map(([status, has]) => [
      status,
      cards.filter(has).length,
    ]);
    return {
      cardsRevision: nChanges,
      orderRevision: 0,
      nCategories: knownNodes.length,
      counts: [...counts],
      statuses: Object.fromEntries(statuses),
    };
  },

  list(filter, item) {
    const listed = cards.filter((card) => fitsFilter(card, filter));
    if (filter.order === "file") listed.sort((a, b) => a.item - b.item);
    const isRanking = listed[0]?.moment && filter.order !== "file" && !filter.query;
    return {
      count: listed.length,
      place: Math.max(
        0,
        listed.findIndex((card) => card.item === item),
      ),
      nMatches: isRanking ? listed.filter(({ moment }) => moment.isMatch).length : null,
      cards: async (start, stop) => listed.slice(start, stop).map(wholeCard),
      items: async (start, stop) => listed.slice(start, stop).map(({ item }) => item),
    };
  },

  async media({ link, isPhoto, thumbnail }) {
    if (!link) throw new Error("This item has no file.");
    if (!isPhoto) return { file: link };
    const image = Object.assign(new Image(), { src: link });
    return {
      photo: await image.decode().then(
        () => link,
        () => thumbnail,
      ),
    };
  },

  watch(onChange) {
    // A download in another tab touches every decision, so a burst of changes is taken up at once.
    let waiting = null;
    function takeUp() {
      waiting ??= setTimeout(() => {
        waiting = null;
        loadAll();
        nChanges++;
        onChange();
      });
    }
    addEventListener("storage", takeUp);
    // A page that Back restores has heard nothing while it was away.
    addEventListener("pageshow", ({ persisted }) => persisted && takeUp());
  },
};

onClick(byId("download"), () => inTurn(download));
addEventListener("beforeunload", (event) => closingLosesWork() && event.preventDefault());
checkStorage();
loadAll();
takeOverVersion1();
noteAgreements();
