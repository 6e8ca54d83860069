// What the page was written with: the manifest's rows, the tree, and the cards to show.

const { manifest, tree, cards, unsure } = JSON.parse(byId("data").textContent);

const cellOf = (row, column) => row.cells[manifest.columns.indexOf(column)];

// Where two spellings collide the later wins, so the tree's own labels go last.
const spellings = [
  ...tree.spellings,
  ...tree.nodes.flatMap(({ label, path, id }) => [
    [id, label],
    [path, label],
  ]),
  ...tree.nodes.map(({ label }) => [label, label]),
].filter(([text]) => text);
const labelOfText = new Map(spellings);
const labelOfFolded = new Map(spellings.map(([text, label]) => [fold(text), label]));
const pathInTree = new Map(tree.nodes.map(({ label, path }) => [label, path]));
/** The tree's categories, and those that only the manifest has. */
const knownNodes = [
  ...tree.nodes,
  ...[...new Set(labelOfText.values())]
    .filter((label) => !pathInTree.has(label))
    .map((label) => ({ label, path: label, id: "" })),
];

/** The label that a name, path or id means, if the tree or the manifest has it. */
const findLabel = (text) => labelOfText.get(text) ?? labelOfFolded.get(fold(text));

/** A label in the tree's spelling. One that the tree does not know stays as it is. */
const tidy = (text) => text && (findLabel(text) ?? text);

const fileLabel = (row) => tidy(cellOf(row, "label"));
