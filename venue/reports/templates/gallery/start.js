// Starting, and keeping up with what other tabs and the backend do.

let isTouched = false;
for (const kind of ["keydown", "pointerdown", "wheel"])
  addEventListener(kind, () => (isTouched = true), true);

async function loadState() {
  const earlier = state;
  const latest = await backend.state();
  if (latest.nCategories !== earlier?.nCategories) {
    nodes = await backend.tree();
    pathOfLabel = new Map(nodes.map(({ label, path }) => [label, path]));
  }
  state = latest;
  countOfLabel = new Map(state.counts);
  return state.cardsRevision !== earlier?.cardsRevision;
}

/** Cards change where they are. The list is made anew only for someone who has not begun on it. */
async function catchUp() {
  const haveCardsChanged = await loadState();
  drawFilters();
  if (!isTouched && scrollY === 0 && state.orderRevision !== listedIn.orderRevision) await relist();
  else if (haveCardsChanged) await loadCards();
}

history.scrollRestoration = "manual";
showStacks();
inTurn(async () => {
  await loadState();
  await followAddress();
  backend.watch(() => inTurn(catchUp));
});
