// One item's card. Only Confirm, Remove and Undo decide anything, and none of them toggles:
// typing is a draft, and doing any of them twice is the same as doing it once.

const rowOf = (card) => manifest.rows[card.row];
const shownLabel = (card) => labelOf(rowOf(card)) || card.predicted;
const shownPath = (card) => pathOfLabel.get(shownLabel(card)) ?? "";

function remarkOn(row) {
  const label = labelOf(row);
  const overruled = overruledLabel(row);
  const hint = version1Hints.get(row.key);
  if (overruled) return `The file overrules “${overruled}”, chosen in this browser.`;
  if (label && !pathOfLabel.has(label)) return "Not in this page's tree; kept as written.";
  if (hint && !label) return `An older page has “${hint}” for this id.`;
  return "";
}

/** A click that ends a double click may have landed on a button that has just moved there. */
const isRepeat = (event) => event.detail > 1;

function makeAction(name, act) {
  const button = document.createElement("button");
  button.className = name.toLowerCase();
  button.textContent = name;
  button.addEventListener("click", (event) => isRepeat(event) || act());
  return button;
}

/** The card's element, and the function that brings it up to date. */
function makeCard(card, onDecision) {
  const row = rowOf(card);
  const element = byId("card").content.firstElementChild.cloneNode(true);
  const part = (selector) => element.querySelector(selector);
  const input = part("input");
  const confirm = part("button");
  let drafting = false;

  part(".id").textContent = cellOf(row, "id");
  part(".caption").textContent = cellOf(row, "caption");
  part(".figure").textContent = card.figure;
  part(".error").textContent = card.error;
  part(".bar").style.width = `${100 * card.strength}%`;
  if (card.thumbnail) part("img").src = card.thumbnail;
  else part("img").remove();

  const previousLabel = () => tidy(standingDecision(row)?.previous ?? "");
  const undo = makeAction("Undo", () => settle(previousLabel(), { undoable: false }));
  const remove = makeAction("Remove", () => settle(""));

  function paint() {
    const label = labelOf(row);
    const corrected = card.predicted && card.predicted !== shownLabel(card);
    element.classList.toggle("confirmed", label !== "");
    part(".label").textContent = shownLabel(card);
    part(".predicted").textContent = corrected ? `predicted: ${card.predicted}` : "";
    part(".path").textContent = shownPath(card);
    part(".remark").textContent = remarkOn(row);
    if (!drafting) input.value = shownLabel(card);
    confirm.textContent = !label ? "Confirm" : drafting ? "Change" : "Confirmed";

    const actions = [previousLabel() && undo, label && remove].filter(Boolean);
    part(".actions").replaceChildren(...actions);
  }

  function setDrafting(value) {
    drafting = value;
    input.setCustomValidity("");
    paint();
  }

  function settle(label, options) {
    // Undo and Remove go once they are used. The card takes the focus, where a key does nothing.
    if (part(".actions").contains(document.activeElement)) element.focus({ preventScroll: true });
    decide(row, label, options);
    setDrafting(false);
    onDecision();
  }

  input.addEventListener("focus", () => input.select());
  input.addEventListener("input", () => setDrafting(true));
  input.addEventListener("keydown", ({ key }) => key === "Escape" && setDrafting(false));
  confirm.addEventListener("click", (event) => isRepeat(event) && event.preventDefault());
  part("form").addEventListener("submit", (event) => {
    event.preventDefault();
    if (!drafting && labelOf(row)) return;
    const label = findLabel(input.value);
    if (label) {
      settle(label);
    } else {
      input.setCustomValidity("Choose one of the listed categories.");
      input.reportValidity();
    }
  });
  paint();
  return { element, paint };
}
