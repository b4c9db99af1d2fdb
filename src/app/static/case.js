// The open case: its heading, its progress, its note and its report.

import { call } from "./api.js";
import { setProgress, setText } from "./rows.js";
import { activity, isActive, outcome, sentence, size, when } from "./words.js";

const $ = (id) => document.getElementById(id);
const SAVE_AFTER_MS = 500;
const unsaved = new Map(); // notes by case, until the server has them
let shown = null;
let saving = Promise.resolve();
let timer;
let editedAt = 0;

export const hasUnsavedNotes = () => unsaved.size > 0;

export function saveNotes() {
  clearTimeout(timer);
  saving = saving.then(async () => {
    for (const [id, note] of [...unsaved]) {
      const error = await call("PATCH", `cases/${id}`, { note: note.toWellFormed?.() ?? note }).then(() => null, (error) => error);
      const settled = !error || error.status === 404;
      if (settled && unsaved.get(id) === note) unsaved.delete(id);
      editedAt = performance.now();
      if (id === shown?.id) setText($("saved"), error ? "Not saved" : unsaved.has(id) ? "" : "Saved");
      if (!settled) timer = setTimeout(saveNotes, 4 * SAVE_AFTER_MS);
    }
  });
  return saving;
}

function fitNote() {
  $("note").style.height = "auto";
  $("note").style.height = `${$("note").scrollHeight + 2}px`;
}

$("note").addEventListener("input", () => {
  unsaved.set(shown.id, $("note").value);
  setText($("saved"), "");
  fitNote();
  clearTimeout(timer);
  timer = setTimeout(saveNotes, SAVE_AFTER_MS);
});
$("note").addEventListener("blur", saveNotes);
addEventListener("resize", fitNote);

// A new frame each time: a new address in the old one would be a step for the Back button.
function showReport(found, onFrame) {
  const source = found.report_written && found.verdict ? `api/cases/${found.id}/report/?at=${encodeURIComponent(found.report_written)}` : "";
  if (source === ($("report").dataset.source ?? "")) return;
  $("report").dataset.source = source;
  if (!source || found.id !== shown?.id) $("report").replaceChildren();
  if (!source) return;
  const frame = Object.assign(document.createElement("iframe"), { src: source, title: "Report", scrolling: "no" });
  frame.style.height = "0";
  frame.onload = () => {
    const page = frame.contentDocument?.body;
    if (!page) return;
    const fit = () => (frame.style.height = `${Math.ceil(page.getBoundingClientRect().height)}px`);
    fit();
    new frame.contentWindow.ResizeObserver(fit).observe(page);
    while (frame.previousSibling) frame.previousSibling.remove();
    onFrame(frame.contentWindow);
  };
  $("report").append(frame);
}

function showStatus(found) {
  const [title, detail, bar] = ["b", ".detail", "progress"].map((part) => $("status").querySelector(part));
  const active = isActive(found);
  const advice = found.state === "cancelled" ? "Add the file again to check it." : "";
  // Until there is a report to give the verdict, it is given here.
  const told = found.report_written && found.verdict && found.state !== "failed";
  const reason = told || found.reason === found.problem ? "" : sentence(found.reason);
  const heading = told ? "" : outcome(found);
  $("status").hidden = !active && !found.problem;
  setText(title, [heading, active && activity(found)].filter(Boolean).join(". ") || "The report is not whole");
  setText(detail, [reason, sentence(found.problem), advice].filter(Boolean).join(" "));
  setProgress(bar, active && found.state !== "queued" ? found.progress : undefined);
}

// `askedAt` is when `found` was asked for, since a note that was saved later is newer than the one in it.
export function showCase(found, askedAt, onFrame) {
  const changed = found?.id !== shown?.id;
  $("case").hidden = !found;
  $("welcome").hidden = Boolean(found);
  document.body.classList.toggle("open", Boolean(found));
  showReport(found ?? {}, onFrame);
  shown = found;
  if (!found) return;
  const names = found.other_names.length ? `Also added as ${found.other_names.join(", ")}` : "";
  const other = found.detector === document.body.dataset.detector ? "" : "From another detector than the one now running";
  setText($("name"), found.name);
  setText($("facts"), [size(found.size), `Added ${when(found)}`, names, other].filter(Boolean).join(" · "));
  $("cancel").hidden = !isActive(found);
  $("download").hidden = !(found.report_written && found.state === "done");
  $("download").href = `api/cases/${found.id}/download`;
  showStatus(found);
  const note = unsaved.get(found.id) ?? found.note;
  if (changed || (askedAt > editedAt && $("note").value !== note)) {
    $("note").value = note;
    setText($("saved"), "");
    fitNote();
  }
}
