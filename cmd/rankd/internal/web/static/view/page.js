// drawPage brings the whole document in line with the state. No other file writes to the document.

import { patch } from "../dom.js";
import { answerTo, connectionOf } from "../freshness.js";
import { idOfTyped, typedOf } from "../names.js";
import { mayCancel } from "../state.js";
import { bansView } from "./bans.js";
import { boardTitle, boardView } from "./board.js";
import { boardsView } from "./boards.js";
import { chartsView } from "./charts.js";
import { clusterView } from "./cluster.js";
import { feedView } from "./feed.js";
import { groupsView } from "./groups.js";
import { noticeOf } from "./notice.js";
import { playerAnnouncement, playerView } from "./player.js";
import { pagerView, standingsView } from "./standings.js";
import { tilesView } from "./tiles.js";

const byId = (id) => document.getElementById(id);
const show = (id, isShown) => byId(id).toggleAttribute("hidden", !isShown);

const serverViews = { tiles: tilesView, boards: boardsView, board: boardView, bans: bansView, feed: feedView, members: clusterView, groups: groupsView };
const boardViews = { player: playerView, announcement: playerAnnouncement, pager: pagerView, top: standingsView, shape: chartsView };

const promptTexts = {
  wrong: "That user name and password were not accepted.",
  ended: "Your password or your user has changed. Sign in again.",
  checking: "Signing in…",
};

// fillInput leaves alone what has been typed. The ID `none` is the one that an empty input stands for.
function fillInput(input, id, none) {
  const typed = input.value === "" ? none : idOfTyped(input.value);
  if (typed !== id) input.value = id === none ? "" : typedOf(id);
}

function drawHeader(state, notice) {
  const status = answerTo(state, "status").value;
  const board = state.prompt === null && state.route.key !== null && `${boardTitle(state)} · db ${state.route.db}`;
  const title = [notice.isOutage && "Outage", board, "rankd"].filter(Boolean).join(" · ");
  if (document.title !== title) document.title = title;
  patch(byId("node"), status && `node ${status.node}${status.group ? ` of group ${status.group}` : ""} · version ${status.version}`);
  patch(byId("who"), status && state.hasCredentials && status.user);
  patch(byId("session"), state.hasCredentials ? "Sign out" : "Sign in");
  show("session", state.prompt === null);
}

function drawNotice({ text, age, isOutage }) {
  patch(byId("problem"), text);
  patch(byId("problem-age"), age);
  byId("notice").classList.toggle("outage", isOutage);
  byId("notice").classList.toggle("warning", !isOutage && text !== "");
}

function drawPrompt(state) {
  const { prompt } = state;
  const opens = prompt !== null && byId("login").hidden;
  show("login", prompt !== null);
  show("cancel", mayCancel(state));
  patch(byId("login-note"), promptTexts[prompt]);
  if (opens) byId("user").focus();
}

export function drawPage(state) {
  const notice = noticeOf(state);
  drawHeader(state, notice);
  drawNotice(notice);
  drawPrompt(state);

  const isOpen = state.prompt === null && connectionOf(state) !== "connecting";
  const hasBoard = isOpen && state.route.key !== null && answerTo(state, "board").failure?.status !== 404;
  const group = answerTo(state, "status").value?.group;
  show("console", isOpen);
  show("installation", Boolean(group));
  patch(byId("members-title"), group ? `Nodes of ${group}` : "Cluster");
  for (const id of ["search", "standings", "charts"]) show(id, hasBoard);
  for (const [id, view] of Object.entries(serverViews)) patch(byId(id), isOpen && view(state));
  for (const [id, view] of Object.entries(boardViews)) patch(byId(id), hasBoard && view(state));
  fillInput(byId("filter"), state.route.filter, "");
  fillInput(byId("member"), state.route.member, null);
}
