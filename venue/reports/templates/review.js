"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PAGE = 60;
const formula = new RegExp(`^${data.formula}`);
const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f\s]/g, "").toLowerCase();
const labelOf = new Map(data.labels.map((label) => [fold(label), label]));

// Confirmed labels outlast a reload, where the browser lets a page keep anything.
let confirmed = new Map();
try {
  confirmed = new Map(JSON.parse(localStorage.getItem(data.key)));
} catch {}
let shown = data.items;
let page = 0;

function setLabel(item, label) {
  if (label) confirmed.set(item.id, label);
  else confirmed.delete(item.id);
  try {
    localStorage.setItem(data.key, JSON.stringify([...confirmed]));
  } catch {}
}

function showCount() {
  byId("download").textContent = `Download manifest (${confirmed.size} confirmed)`;
}

function makeCard(item) {
  const card = byId("card").content.firstElementChild.cloneNode(true);
  const part = (selector) => card.querySelector(selector);
  for (const name of ["label", "figure", "caption", "error", "id"]) part(`.${name}`).textContent = item[name];
  part(".path").textContent = item.category_path;
  part(".bar").style.width = `${100 * item.strength}%`;
  if (item.thumbnail) part("img").src = item.thumbnail;
  else part("img").remove();

  const input = part("input");
  input.value = confirmed.get(item.id) ?? item.label;
  const isConfirmed = () => confirmed.get(item.id) === input.value;
  const paint = () => {
    card.classList.toggle("confirmed", isConfirmed());
    part("button").textContent = isConfirmed() ? "Undo" : "Confirm";
    showCount();
  };
  input.addEventListener("focus", () => input.select());
  input.addEventListener("input", () => {
    input.setCustomValidity("");
    setLabel(item, null);
    paint();
  });
  part("form").addEventListener("submit", (event) => {
    event.preventDefault();
    const label = labelOf.get(fold(input.value));
    if (!label) {
      input.setCustomValidity("Choose one of the listed categories.");
      input.reportValidity();
      return;
    }
    setLabel(item, isConfirmed() ? null : label);
    input.value = label;
    paint();
  });
  paint();
  return card;
}

function showPage(number) {
  page = number;
  const first = page * PAGE;
  const items = shown.slice(first, first + PAGE);
  byId("cards").replaceChildren(...items.map(makeCard));
  byId("position").textContent = `${items.length ? first + 1 : 0}–${first + items.length} of ${shown.length}`;
  byId("back").disabled = page === 0;
  byId("next").disabled = first + PAGE >= shown.length;
  window.scrollTo(0, 0);
}

function cell(text) {
  return `"${(formula.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
}

function download() {
  const rows = data.items.map((item, number) => [
    item.id,
    item.path,
    item.caption,
    confirmed.get(item.id) ?? "",
    item.group,
    number ? "" : data.label_set,
  ]);
  const lines = [["id", "path", "caption", "label", "group", "label_set"], ...rows];
  const text = lines.map((line) => line.map(cell).join(",") + "\r\n").join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  link.download = "labels.csv";
  link.click();
}

byId("labels").append(...data.labels.map((label) => new Option(label)));
byId("filter").append(
  new Option("All categories", ""),
  ...data.branches.map(({ path, name, depth, count }) => new Option(`${"\u2003".repeat(depth)}${name} (${count})`, path)),
);
byId("filter").hidden = !data.branches.length;
byId("filter").addEventListener("change", ({ target: { value } }) => {
  shown = data.items.filter((item) => !value || `${item.category_path} > `.startsWith(`${value} > `));
  showPage(0);
});
byId("back").addEventListener("click", () => showPage(page - 1));
byId("next").addEventListener("click", () => showPage(page + 1));
byId("download").addEventListener("click", download);
showCount();
showPage(0);
