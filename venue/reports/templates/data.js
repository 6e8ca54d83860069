// What the page was written with: the manifest's rows, the tree, and the cards to show.

const byId = (id) => document.getElementById(id);
const { manifest, tree, cards } = JSON.parse(byId("data").textContent);

const cellOf = (row, column) => row.cells[manifest.columns.indexOf(column)];
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f\s]/g, "").toLowerCase();

// Where two spellings collide the later wins, so the tree's own labels go last.
const spellings = [
  ...tree.spellings,
  ...tree.nodes.flatMap(({ label, path, id }) => [[id, label], [path, label]]),
  ...tree.nodes.map(({ label }) => [label, label]),
].filter(([text]) => text);
const labelOfText = new Map(spellings);
const labelOfFolded = new Map(spellings.map(([text, label]) => [fold(text), label]));
const pathOfLabel = new Map(tree.nodes.map(({ label, path }) => [label, path]));

/** The label that a name, path or id means, if the tree or the manifest has it. */
const findLabel = (text) => labelOfText.get(text) ?? labelOfFolded.get(fold(text));

/** A label in the tree's spelling. One that the tree does not know stays as it is. */
const tidy = (text) => text && (findLabel(text) ?? text);

const fileLabel = (row) => tidy(cellOf(row, "label"));
