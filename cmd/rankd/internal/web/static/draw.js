// Everything from the server enters the page as textContent, never as markup.

export const byId = (id) => document.getElementById(id);
export const whole = (n) => Math.round(n).toLocaleString("en");
export const counted = (n, noun) => `${whole(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(n, 1)) / 3));
  return `${(n / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function markCurrent(target, isCurrent) {
  if (isCurrent) target.setAttribute("aria-current", "true");
  else target.removeAttribute("aria-current");
}

// showMove removes its arrow by a timer, because the next list may come at once or never.
function showMove(entry, gain) {
  const shownMilliseconds = 1500;
  const move = entry.node.querySelector(".move");
  move.textContent = gain > 0 ? `▲ ${whole(gain)}` : `▼ ${whole(-gain)}`;
  move.className = `move ${gain > 0 ? "up" : "down"}`;
  clearTimeout(entry.moveTimer);
  entry.moveTimer = setTimeout(() => move.replaceChildren(), shownMilliseconds);
}

// Rows keeps one element for each player, so that a change of rank slides it into place.
export class Rows {
  #shown = new Map();
  #spacer = element("div", "");

  constructor(container, onPick) {
    Object.assign(this, { container, onPick });
    this.clear();
  }

  clear() {
    this.#shown.clear();
    this.container.replaceChildren(this.#spacer);
    this.#spacer.style.height = 0;
  }

  get isEmpty() {
    return this.#shown.size === 0;
  }

  show(rows, pickedID) {
    const before = this.#shown;
    this.#shown = new Map(rows.map((row) => [row.member.id, before.get(row.member.id) ?? this.#add(row)]));
    for (const [id, { node }] of before) if (!this.#shown.has(id)) node.remove();
    this.#spacer.style.height = `calc(${rows.length} * var(--row))`;
    rows.forEach((row, place) => {
      const entry = this.#shown.get(row.member.id);
      const [rank, , data, , score] = entry.node.children;
      if (entry.rank !== row.rank) showMove(entry, entry.rank - row.rank);
      entry.rank = row.rank;
      rank.textContent = whole(row.rank);
      score.textContent = row.score;
      data.textContent = data.title = row.data ?? "";
      entry.node.style.transform = `translateY(calc(${place} * var(--row)))`;
    });
    this.mark(pickedID);
  }

  mark(pickedID) {
    for (const [id, { node }] of this.#shown) markCurrent(node, id === pickedID);
  }

  #add({ member, rank }) {
    const node = element("button", "row", element("span", "rank"), element("span", "name", member.text), element("span", "data quiet"), element("span", "move"), element("span", "score"));
    node.onclick = () => this.onPick(member);
    this.container.append(node);
    return { node, rank };
  }
}

export function drawBars(container, spans, caption) {
  if (spans.length === 0) return container.replaceChildren(element("p", "quiet", "Nothing to draw yet."));
  const most = Math.max(1, ...spans.map((span) => span.members));
  const bars = spans.map(({ low, high, members }) => {
    const bar = element("div", "");
    bar.style.height = members ? `max(1px, ${(100 * members) / most}%)` : 0;
    bar.title = `${low} to ${high}: ${counted(members, "player")}`;
    return bar;
  });
  const labels = [spans[0].low, caption(most), spans.at(-1).high].map((text) => element("span", "", text));
  container.replaceChildren(element("div", "bars", ...bars), element("p", "axis quiet", ...labels));
}

const histories = new Map();

// drawTile shows a figure above a line chart of its last minute.
export function drawTile(id, text, value) {
  const points = 60;
  const history = [...(histories.get(id) ?? []), value].slice(-points);
  histories.set(id, history);
  const most = Math.max(...history) || 1;
  const svg = byId(`${id}-line`);
  const line = document.createElementNS(svg.namespaceURI, "polyline");
  line.setAttribute("points", history.map((v, i) => `${i},${1 - (0.9 * v) / most}`).join(" "));
  svg.setAttribute("viewBox", `0 0 ${Math.max(1, history.length - 1)} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.replaceChildren(line);
  byId(id).textContent = text;
}
