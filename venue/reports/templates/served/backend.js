// The gallery's backend in the app, where the server has the items and the labels.

const POLL_MS = 1000,
  GONE = 410;
const UNREACHABLE = "The server cannot be reached. Nothing is saved until it is back.";

async function request(path, body) {
  const sending = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`${API}/${path}`, body === undefined ? {} : sending).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

const call = async (path, body) => (await request(path, body)).json();

async function serverList(filter, item) {
  const made = await call("lists", {
    ...filter,
    like: filter.like === "" ? null : filter.like,
    at: item,
  });

  async function part(kind, start, stop) {
    try {
      return await call(`lists/${made.name}/${kind}?start=${start}&stop=${stop}`);
    } catch (error) {
      if (error.status !== GONE) throw error;
      // The server has forgotten this list, as after a restart. Its places now mean nothing.
      if (!made.isGone) inTurn(() => relist(topItem() === "" ? null : topItem()));
      made.isGone = true;
      return [];
    }
  }

  function withThumbnail(card) {
    const moment = card.moment?.end ? `?at=${card.moment.time}` : "";
    return {
      ...card,
      thumbnail: card.hasFile ? `${API}/items/${card.item}/thumbnail${moment}` : "",
    };
  }

  return {
    ...made,
    cards: async (start, stop) => (await part("cards", start, stop)).map(withThumbnail),
    items: (start, stop) => part("items", start, stop),
  };
}

const backend = {
  sessionName: `venue:${API}`,
  findsLike: true,
  hasGuesses: true,
  list: serverList,
  tree: () => call("tree"),
  label: async (items, label) => (await call("labels", { items, label })).action,
  undo: async (action) => (await call(`actions/${action}/undo`, {})).action,
  addCategory: async (text) => (await call("categories", { text })).label,
  places: (card) => call(`items/${card.item}/places`),
  history: (card) => call(`items/${card.item}/history`),

  async state() {
    const found = await call("state");
    showLearning(found.learning, found.statuses.all);
    return found;
  },

  async media({ item, hasFile }) {
    if (!hasFile) throw new Error("This item has no file.");
    const { way, seconds, pieceSeconds } = await call(`items/${item}/playback`);
    if (way === "photo") return { photo: `${API}/items/${item}/photo` };
    const piece = async (number) => (await request(`items/${item}/pieces/${number}`)).blob();
    return {
      file: way === "file" ? `${API}/items/${item}/file` : null,
      seconds,
      pieceSeconds,
      piece,
    };
  },

  async watch(onChange) {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      const problem = await onChange().then(
        () => "",
        (error) => error.message,
      );
      Object.assign(byId("offline"), { textContent: problem, hidden: !problem });
    }
  },
};
