// Selecting, giving labels, and taking them back.

const MOST_UNDONE = 200;
const selected = new Set();
let anchor = 0;

/** The actions that Undo and Redo would take back. Undoing is an action too. */
const stacks = session.read(backend.sessionName) ?? { undo: [], redo: [] };

/** Steps run one after the other, so that quick keys keep their order. */
let lastStep = Promise.resolve();
function inTurn(step) {
  const turn = lastStep.then(step);
  lastStep = turn.catch(() => {});
  return turn.then(); // a failure of this promise has no handler, and so is shown
}

function showSelection() {
  byId("selection").hidden = selected.size === 0;
  byId("n-selected").textContent = `${counted(selected.size)} selected`;
  drawGrid();
}

async function selectPlaces(start, stop) {
  for (const item of await list.items(start, stop)) selected.add(item);
  showSelection();
}

/** Toggle one card (null is the current), or with `isRange` add all from the last one that was toggled. */
function select(place, isRange) {
  return inTurn(async () => {
    if (isRange) return selectPlaces(Math.min(anchor, place), Math.max(anchor, place) + 1);
    anchor = place ?? cursor;
    if (!list.count) return;
    const { item } = await cardOf(anchor);
    if (!selected.delete(item)) selected.add(item);
    showSelection();
  });
}

/** In a search, what merely comes nearest is left out. */
const selectAll = () => inTurn(() => selectPlaces(0, list.nMatches ?? list.count));

function selectNone() {
  selected.clear();
  showSelection();
}

function showStacks() {
  for (const name of ["undo", "redo"]) {
    stacks[name] = stacks[name].slice(-MOST_UNDONE);
    byId(name).disabled = stacks[name].length === 0;
  }
  session.write(backend.sessionName, stacks);
}

/** `label` is "" to remove the labels, and null to confirm what each card shows. */
async function giveLabel(items, label, place = null) {
  const action = await backend.label(items, label);
  if (action)
    Object.assign(stacks, { undo: [...stacks.undo, { action, place, item: items[0] }], redo: [] });
  showStacks();
  if (items.length > 1)
    toast(
      `${plural(items.length, "item")}: ${label ?? "confirmed"}${label === "" ? "cleared" : ""}`,
    );
  await catchUp();
}

async function labelSelection(label) {
  await giveLabel([...selected], label);
  selectNone();
}

/** Label a card, and with it the selection if it is in that. `label` may be a function of the card. */
function labelAt(place, label, { advances }) {
  return inTurn(async () => {
    const card = await cardOf(place ?? cursor);
    const chosen = card && (typeof label === "function" ? label(card) : label);
    if (chosen === undefined) return;
    const isForSelection =
      !byId("player").open && (place === null ? selected.size > 0 : selected.has(card.item));
    const isGuessOfAnother = typeof label === "function" && !selected.has(card.item);
    if (isForSelection && isGuessOfAnother)
      return toast("Move to a selected card to give its guess to them all.");
    if (isForSelection) return labelSelection(chosen);
    if (chosen === null && !shownLabel(card)) return;
    await giveLabel([card.item], chosen ?? shownLabel(card), place ?? cursor);
    if (advances) await stepBy(1);
  });
}

/** What a key does: it labels the selection, or else the current card and goes on to the next. */
const labelCurrent = (label) => labelAt(null, label, { advances: label !== "" });

async function stepBy(offset) {
  const before = cursor;
  moveTo(cursor + offset);
  if (byId("player").open && cursor !== before) await openPlayer(cursor);
}

function takeBack(from, to) {
  return inTurn(async () => {
    if (!stacks[from].length) return;
    const { action, place, item } = stacks[from].at(-1);
    const reverse = await backend.undo(action);
    stacks[from].pop();
    if (reverse) stacks[to].push({ action: reverse, place, item });
    // The next key is likely the correction, and must go to the same card.
    if (place !== null && place < list.count && (await cardOf(place))?.item === item)
      await stepBy(place - cursor);
    toast(
      reverse
        ? from === "undo"
          ? "Undone"
          : "Redone"
        : "That label has been changed since, and stays.",
    );
    showStacks();
    await catchUp();
  });
}
const undo = () => takeBack("undo", "redo");
const redo = () => takeBack("redo", "undo");

onClick(byId("undo"), undo);
onClick(byId("redo"), redo);
onClick(byId("select-all"), selectAll);
onClick(byId("select-none"), selectNone);
onClick(byId("confirm-selected"), () => inTurn(() => labelSelection(null)));
onClick(byId("label-selected"), () => openPicker((label) => inTurn(() => labelSelection(label))));
