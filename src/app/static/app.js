// Keeps the page in step with the server. The address's fragment names the open case.

import { call } from "./api.js";
import { hasUnsavedNotes, saveNotes, showCase } from "./case.js";
import { setText, showRows } from "./rows.js";
import { Uploads, droppedFiles } from "./uploads.js";
import { activity, isActive, outcome, when } from "./words.js";

const $ = (id) => document.getElementById(id);
const BUSY_MS = 400, IDLE_MS = 3000, PAGE = 50;
const narrow = matchMedia("(max-width: 860px)");
const openId = () => location.hash.match(/^#([0-9a-f]{16})$/)?.[1];

let listed = { queue: [], history: [], total: 0 };
let limit = PAGE;
let asked = 0;
let timer, toastTimer, drawing;
let toFocus = null;

function toast(text) {
  setText($("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => setText($("toast"), ""), 6000);
}

async function act(method, path) {
  await call(method, path).catch((error) => error.status === 404 || toast(error.message));
  await refresh();
}

function caseRow(found) {
  const active = isActive(found);
  const waiting = active && !found.verdict;
  return {
    key: found.id,
    href: `#${found.id}`,
    current: found.id === openId(),
    name: found.name,
    badge: outcome(found),
    tone: found.verdict,
    detail: active ? activity(found) : found.note.trim() || when(found),
    progress: found.state === "judging" || found.stage ? found.progress : undefined,
    stop: waiting ? () => act("POST", `cases/${found.id}/cancel`) : null,
  };
}

function drawLists() {
  drawing = null;
  const incoming = uploads.rows();
  const rows = [...incoming.filter((row) => row.refused), ...listed.queue.map(caseRow), ...incoming.filter((row) => !row.refused)];
  const waiting = rows.filter((row) => !row.refused).length;
  showRows($("queue"), rows, $("choose"));
  showRows($("history"), listed.history.map(caseRow), $("search"));
  $("waiting").hidden = !rows.length;
  setText($("queue-count"), String(waiting || ""));
  setText($("cancel-all"), waiting ? "Cancel all" : "Dismiss all");
  setText($("history-count"), String(listed.total || ""));
  setText($("nothing"), $("search").value.trim() ? "No case matches." : "The files that you check will be listed here.");
  $("nothing").hidden = listed.total > 0;
  $("more").hidden = listed.total <= listed.history.length;
}

async function refresh() {
  const turn = ++asked, askedAt = performance.now(), id = openId();
  clearTimeout(timer);
  let busy = uploads.busy;
  try {
    const [lists, found] = await Promise.all([
      call("GET", `cases?${new URLSearchParams({ q: $("search").value, limit })}`),
      id && call("GET", `cases/${id}`).catch((error) => (error.status === 404 ? null : Promise.reject(error))),
    ]);
    if (turn !== asked) return;
    const before = new Set(listed.queue.map((one) => one.id));
    const news = lists.history.filter((one) => before.has(one.id));
    if (news.length) setText($("spoken"), news.map((one) => `${one.name}: ${outcome(one)}.`).join(" "));
    listed = lists;
    if (id && !found) history.replaceState(null, "", location.pathname);
    showCase(found, askedAt, takeDrops);
    drawLists();
    toFocus?.()?.focus({ preventScroll: true });
    toFocus = null;
    busy ||= [...lists.queue, ...lists.history, found].some((one) => one && isActive(one));
    $("trouble").hidden = true;
  } catch (error) {
    if (turn !== asked) return;
    setText($("trouble"), error.message);
    $("trouble").hidden = false;
  }
  timer = setTimeout(refresh, busy && !document.hidden ? BUSY_MS : IDLE_MS);
}

const uploads = new Uploads(
  () => (drawing ??= requestAnimationFrame(drawLists)),
  (found, known, first) => {
    if (known) toast(`This file is here already, as “${found.name}”.`);
    else listed.queue = [...listed.queue.filter((one) => one.id !== found.id), found];
    // On a phone, a case would hide the queue. Nor may it take the place of a note that is being typed.
    const alone = uploads.all.length === 1;
    if (first && (alone || !narrow.matches) && document.activeElement !== $("note")) location.hash = found.id;
    if (first || alone) refresh();
  },
);

// A drop that the page did not take would open the file in its place.
function takeDrops(view) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  let leaving;
  view.addEventListener("dragover", (event) => {
    if (!hasFiles(event) && event.target.matches?.("textarea, input")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", hasFiles(event));
    clearTimeout(leaving);
    leaving = setTimeout(() => document.body.classList.remove("dragging"), 400);
  });
  view.addEventListener("drop", async (event) => {
    if (!hasFiles(event) && event.target.matches?.("textarea, input")) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    const files = await droppedFiles(event.dataTransfer).catch(() => []);
    if (files.length) uploads.add(files);
    else toast("That held no file. tellframe opens no links: save the video first, and then drop it here.");
  });
}

takeDrops(window);
addEventListener("paste", (event) => event.target.matches("textarea, input") || uploads.add(event.clipboardData.files));
$("choose").onclick = () => $("files").click();
$("files").onchange = () => {
  uploads.add($("files").files);
  $("files").value = "";
};
$("search").oninput = () => {
  limit = PAGE;
  refresh();
};
$("more").onclick = () => {
  limit += PAGE;
  refresh();
};
$("cancel-all").onclick = async () => {
  for (const one of uploads.all) uploads.drop(one);
  $("choose").focus();
  await refresh();
  // From the back, or each file would be started just before it is cancelled.
  for (const found of listed.queue.toReversed()) await call("POST", `cases/${found.id}/cancel`).catch(() => {});
  refresh();
};
$("cancel").onclick = () => {
  $("name").focus();
  act("POST", `cases/${openId()}/cancel`);
};
$("download").onclick = async (event) => {
  if (!hasUnsavedNotes() || !event.isTrusted) return;
  event.preventDefault();
  await saveNotes();
  $("download").click();
};
$("delete").onclick = () => {
  setText($("doomed"), $("name").textContent);
  Object.assign($("confirm"), { returnValue: "" }).dataset.id = openId();
  $("confirm").showModal();
};
$("confirm").onclose = async () => {
  if ($("confirm").returnValue !== "delete") return;
  await act("DELETE", `cases/${$("confirm").dataset.id}`);
  if (!openId()) $("choose").focus();
};
addEventListener("hashchange", (event) => {
  const left = new URL(event.oldURL).hash.slice(1);
  toFocus = () => (openId() ? $("name") : document.querySelector(`[href="#${CSS.escape(left)}"]`));
  scrollTo(0, 0);
  refresh();
});
addEventListener("beforeunload", (event) => {
  saveNotes();
  if (uploads.busy || hasUnsavedNotes()) event.preventDefault();
});
document.addEventListener("visibilitychange", () => (document.hidden ? saveNotes() : refresh()));

refresh();
