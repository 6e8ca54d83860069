// The app's side panel: how far reading and learning are, and the exports.

function describeAccuracy({ n_items: count, new: now, first }) {
  // Half of Agresti and Coull's 95% interval, which is not zero when all are right.
  const share = (count * now + 2) / (count + 4);
  const margin = Math.round(196 * Math.sqrt((share * (1 - share)) / (count + 4)));
  return `${percent(now)} right (± ${margin}) on ${counted(count)} held-out labels. The first model: ${percent(first)}.`;
}

function showLearning({ nRead, activity, problem, note, nTaught, accuracy }, nItems) {
  const setText = (id, text) => Object.assign(byId(id), { textContent: text, hidden: !text });
  const isLearning = activity === "Learning" || activity === "Measuring";
  byId("reading").hidden = nRead === nItems;
  Object.assign(byId("progress"), { max: nItems, value: nRead });
  setText("n-read", `${counted(nRead)} of ${counted(nItems)} read`);
  setText(
    "taught",
    nTaught ? `Has learned from ${plural(nTaught, "label")}.` : "Learns as you label.",
  );
  setText("accuracy", accuracy ? describeAccuracy(accuracy) : "");
  const caveat = accuracy
    ? "Items that teach most are harder than the rest."
    : nTaught && !isLearning && "Accuracy shows from ten labelled items on.";
  setText("caveat", note || caveat || "");
  setText("problem", problem);
  Object.assign(byId("retrain"), {
    disabled: isLearning,
    textContent: isLearning ? `${activity}…` : "Retrain now",
  });
}

async function save(name) {
  const blob = await (await request(`export/${name}`)).blob();
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // by then the browser has taken it
}

async function writeSidecars() {
  if (
    !confirm(
      "Write an .xmp file of keywords beside each of your files? None of your own is replaced.",
    )
  )
    return;
  const { written, skipped } = await call("export/sidecars", {});
  const kept = skipped
    ? ` ${counted(skipped)} were left out: they have one of yours, or cannot be written.`
    : "";
  toast(`${plural(written, "sidecar")} written.${kept}`, skipped > 0);
}

onClick(byId("retrain"), () => call("training", {}));
onClick(byId("sidecars"), writeSidecars);
for (const one of document.querySelectorAll("[data-file]"))
  onClick(one, () => save(one.dataset.file));
