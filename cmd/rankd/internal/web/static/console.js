import { Rows, byId, bytes, counted, drawBars, drawTile, element, markCurrent, whole } from "./draw.js";
import { Refusal, Stream, ask, hasPassword, setPassword } from "./server.js";

let pickedID = null;
let lastStatus = null;

const boardQuery = () => location.hash.slice(1);

function pick(member) {
  byId("member").value = member.text;
  pickedID = member.id;
  around.clear();
  refresh(showBoard);
}

const top = new Rows(byId("top"), pick);
const around = new Rows(byId("around"), pick);

const topStream = new Stream((rows) => {
  const wasEmpty = top.isEmpty;
  top.show(rows, pickedID);
  // A missing board has an empty list too, so only the board's details can tell what has happened.
  if (wasEmpty !== top.isEmpty) refresh(showBoard);
});

// A browser opens only six connections to a host, so a hidden tab leaves them to the others.
async function followTop() {
  if (boardQuery() && !document.hidden) await topStream.follow(`top?${boardQuery()}`);
  else topStream.stop();
}

// percentile returns the upper bound of the bucket that holds a percentile of the requests between two
// readings.
function percentile(now, before, share) {
  const counts = now.map((bucket, i) => bucket.count - before[i].count);
  return counts.at(-1) > 0 ? 1000 * now[counts.findIndex((count) => count >= share * counts.at(-1))].seconds : 0;
}

async function showStatus() {
  const status = await ask("status");
  byId("node").textContent = `node ${status.node} · version ${status.version}`;
  if (lastStatus && status.seconds > lastStatus.seconds) {
    const rate = Math.max(0, status.commands - lastStatus.commands) / (status.seconds - lastStatus.seconds);
    const [p50, p99] = [0.5, 0.99].map((share) => Number(percentile(status.latencies, lastStatus.latencies, share).toPrecision(2)));
    drawTile("rate", whole(rate), rate);
    drawTile("latency", p99 ? `${p50} / ${p99} ms` : "idle", p99);
  }
  lastStatus = status;
  drawTile("memory", bytes(status.residentBytes), status.residentBytes);
  drawTile("clients", whole(status.clients), status.clients);
  byId("members").replaceChildren(...status.members.map((m) => element("tr", "",
    element("td", "", m.name, " ", element("span", "quiet", m.address)), element("td", "", m.role),
    element("td", m.state === "up" ? "up" : "down", m.state), element("td", "", m.lag === null ? "?" : whole(m.lag)))));
}

async function showBoards() {
  const filter = byId("filter").value;
  const { boards, partial } = await ask(`boards?filter=${encodeURIComponent(filter)}`);
  if (filter !== byId("filter").value) return;
  const links = boards.map(({ db, name, size }) => {
    const link = element("a", "", element("span", "name", name.text), element("span", "quiet", db ? `db ${db} · ` : "", whole(size)));
    link.href = `#db=${db}&key=${name.id}`;
    markCurrent(link, link.hash === location.hash);
    return link;
  });
  const focused = byId("boards").querySelector(":focus")?.hash;
  byId("boards").replaceChildren(...links);
  links.find((link) => link.hash === focused)?.focus();
  byId("boards-note").textContent = partial ? "There are more keys than this list looks at. A whole name always finds its board."
    : boards.length ? "" : filter ? "No board has that in its name." : "None yet.";
  if (!boardQuery() && links.length) location.replace(links[0].hash);
  else if (!boardQuery()) showEmpty("There are no boards yet");
}

function showEmpty(title) {
  byId("empty-title").textContent = title ?? "";
  byId("empty").hidden = !title;
  for (const id of ["standings", "search", "charts"]) byId(id).hidden = Boolean(title);
}

function describe(info) {
  return [
    counted(info.size, "player"), bytes(Number(info.memory)), info.fields ? `by ${info.fields}` : info.order === "ASC" && "lowest wins",
    { FIRST: "first to score wins a tie", LAST: "last to score wins a tie" }[info.ties],
    info.cap && `capped at ${whole(info.cap)}`, info.season && `season ${info.season}`,
    info.window && `sums ${counted(info.window, "period")}`, info.min && `min ${info.min}`, info.max && `max ${info.max}`,
    info.sealed && (info.season ? "seals its archives" : "sealed"), info.banned && `${whole(info.banned)} banned`,
    info["expires-at"] && `expires ${new Date(Number(info["expires-at"])).toLocaleString()}`,
    info["next-reset"] && `resets ${new Date(Number(info["next-reset"])).toLocaleString()}`,
  ].filter(Boolean).join(" · ");
}

async function showBoard() {
  const [query, member] = [boardQuery(), pickedID];
  if (!query) return;
  const board = await ask(`board?${query}&top=no&member=${member ?? ""}`);
  if (query !== boardQuery() || member !== pickedID) return;
  showEmpty(null);
  byId("board-name").textContent = board.name.text;
  byId("rules").textContent = describe(board.info);
  byId("top-note").textContent = Number(board.info.size) ? "" : "Nobody has scored yet.";
  top.mark(member);
  around.show(member === null ? [] : board.around, member);
  const { rank, total, "top-percent": percent } = board.player;
  byId("player").textContent = member === null ? ""
    : rank ? `Rank ${whole(rank)} of ${whole(total)}, in the top ${Number(Number(percent).toPrecision(2))}%` : "No player has exactly that name.";
}

async function showShape() {
  const query = boardQuery();
  if (!query) return;
  const { bins, shards } = await ask(`shape?${query}`);
  if (query !== boardQuery()) return;
  drawBars(byId("bins"), bins, (most) => `tallest bar: ${counted(most, "player")}`);
  drawBars(byId("shards"), shards, (most) => `${counted(shards.length, "shard")}, largest ${whole(most)}`);
}

async function refresh(...parts) {
  const failure = (await Promise.allSettled(parts.map((show) => show()))).find((outcome) => outcome.reason)?.reason;
  const locked = failure?.status === 401;
  if (failure && !(failure instanceof Refusal)) topStream.stop(); // Its connection may be dead without having been closed.
  if (failure?.status === 404) showEmpty("This board does not exist now");
  byId("login").hidden = !locked;
  byId("wrong").hidden = !hasPassword();
  byId("console").hidden = locked;
  byId("problem").hidden = !failure || locked || failure.status === 404;
  byId("problem").textContent = failure instanceof Refusal ? failure.message : "The server does not answer. Trying again…";
}

const everything = [showStatus, showBoards, showBoard, showShape, followTop];

byId("login").onsubmit = (event) => {
  event.preventDefault();
  setPassword(byId("password").value);
  refresh(...everything);
};
byId("filter").oninput = () => refresh(showBoards);
byId("member").oninput = ({ target }) => {
  pickedID = target.value ? encodeURIComponent(target.value) : null;
  around.clear();
  refresh(showBoard);
};
onhashchange = () => {
  topStream.stop();
  top.clear();
  around.clear();
  refresh(showBoards, showBoard, showShape, followTop);
};
document.onvisibilitychange = () => {
  if (document.hidden) topStream.stop();
  else if (byId("login").hidden) refresh(showBoard, followTop);
};

for (let tick = 0; ; tick++) {
  if (!document.hidden && byId("login").hidden) await refresh(...(tick % 3 === 0 ? everything : [showStatus, showBoard, followTop]));
  await new Promise((resume) => setTimeout(resume, 1000));
}
