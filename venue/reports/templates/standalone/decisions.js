// Which label an item has: the file's, or that of a decision made in this browser.
//
// A decision has
//   label       the label chosen, or "" where it was removed
//   time        when it was made
//   downloaded  when it first went into a download, or 0
//   files       for each input that it was made against: the item's label there, and the input's date
//   outdated    the labels that earlier downloads gave the item

const { file } = manifest;
const fileAsSeen = (row) => ({
  [file.key]: { label: cellOf(row, "label"), modified: file.modified },
});

/** Whether a decision is newer than the row's label in the file. */
function stands(decision, row) {
  // A download saved since then had the decision in it, so any difference is the user's edit.
  if (file.isDownload && decision.downloaded && decision.downloaded < file.modified) return false;

  const seen = decision.files[file.key];
  const pageIsStale = seen?.modified > file.modified;
  const versions = seen ? [seen] : Object.values(decision.files);
  const replaced = [...versions.map(({ label }) => label), ...decision.outdated];
  return pageIsStale || replaced.map(tidy).includes(fileLabel(row));
}

function standingDecision(row) {
  const decision = held.get(row.key);
  return decision && stands(decision, row) ? decision : null;
}

/** The user's label for a row, or "". */
function labelOf(row) {
  const decision = standingDecision(row);
  return decision ? tidy(decision.label) : fileLabel(row);
}

/** The label chosen in this browser that the file overrules, or "". */
function overruledLabel(row) {
  const label = tidy(held.get(row.key)?.label ?? "");
  return label === labelOf(row) ? "" : label;
}

/** Give a row a label, or "" for none. Returns the one that it had. */
function decide(row, label) {
  load(row.key);
  const current = labelOf(row);
  if (label === current) return current;

  const earlier = held.get(row.key);
  const aheadOfFile = current !== fileLabel(row);
  const outdated = aheadOfFile ? [...earlier.outdated] : [];
  if (aheadOfFile && earlier.downloaded) outdated.push(earlier.label);
  keep(row.key, {
    label,
    time: Math.max(Date.now(), (earlier?.time ?? 0) + 1), // in order, even if the clock is set back
    downloaded: 0,
    files: withThisFile(earlier?.files ?? {}, row),
    outdated,
  });
  return current;
}

/** Add the page's input to those that a decision has seen, unless it has seen a later version. */
function withThisFile(files, row) {
  return files[file.key]?.modified > file.modified ? files : { ...files, ...fileAsSeen(row) };
}

/** Note which decisions the file has taken over, so that deleting one there counts as an edit. */
function noteAgreements() {
  for (const row of manifest.rows) {
    const decision = held.get(row.key);
    if (decision && tidy(decision.label) === fileLabel(row)) {
      keep(row.key, { ...decision, files: withThisFile(decision.files, row) });
    }
  }
}

function noteDownload() {
  const downloaded = Date.now();
  for (const row of manifest.rows) {
    const decision = standingDecision(row);
    if (decision && !decision.downloaded) keep(row.key, { ...decision, downloaded });
  }
}
