// Talking to the server, through outages, and the status line that says how that is going.
export const $ = (selector) => document.querySelector(selector);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const network = { failures: 0 };

export const { site, person } = document.body.dataset;
const POST_TIMEOUT_MS = 15_000, CLIP_TIMEOUT_MS = 300_000;
const stalled = new Set(); // the requests that are being tried again
let fault = "", saved = "";

try {
  localStorage.length;
} catch (error) {
  $("#status").textContent = "This page needs to store your work. Allow cookies and site data for it, then reload.";
  throw error;
}

// A post stays in the browser's storage until the server has it, and so outlives a reload while the server is down.
// There is a box for each spelling of an ID, and any page of this site delivers them all.
const OUTBOX = `${site} v1 `;
const waiting = (box) => JSON.parse(localStorage.getItem(box) ?? "[]");
const unsent = () =>
  Object.keys(localStorage)
    .filter((box) => box.startsWith(OUTBOX))
    .flatMap((box) => waiting(box).map((item) => ({ box, item })));

// The line is worked out afresh from the state, so that it cannot go stale.
function showStatus() {
  const pending = unsent().length > 0;
  const outage = `The server does not answer. ${pending ? "Your work is not saved yet. " : ""}Keep this page open.`;
  $("#status").textContent = stalled.size ? outage : fault || (saved && pending ? "Saving…" : saved);
}

export function report(error) {
  fault = error?.message ?? "";
  showStatus();
}

// From now on, say whether all is saved. A study does not, since it would draw the eye during a trial.
export function announceSaves() {
  saved = "All saved";
  showStatus();
}

addEventListener("unhandledrejection", (event) => report(event.reason));
addEventListener("error", (event) => report(event.error));
addEventListener("storage", showStatus);
addEventListener("beforeunload", (event) => stalled.size && unsent().length && event.preventDefault());

// Waits, while it is `needed()`, for a server that is down or cannot save, and throws what the server refuses.
async function ask(path, options, read, timeoutMs, needed = () => true) {
  const request = Symbol();
  try {
    while (needed()) {
      const response = await fetch(path, { ...options, signal: AbortSignal.timeout(timeoutMs) }).catch(() => null);
      if (response && !response.ok && response.status < 500 && ![408, 429].includes(response.status)) {
        throw Object.assign(new Error(await response.text()), { status: response.status });
      }
      const body = response?.ok && (await response[read]().catch(() => null));
      if (body) return body;
      network.failures++;
      stalled.add(request);
      showStatus();
      await sleep(1000);
    }
  } finally {
    stalled.delete(request);
    showStatus();
  }
}

export function post(path, fields, needed) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" } };
  return ask(path, { ...options, body: JSON.stringify({ person, ...fields }) }, "json", POST_TIMEOUT_MS, needed);
}

// The whole clip is fetched first, so that the network cannot stall it.
export async function load(video, path) {
  const clip = await ask(path, {}, "blob", CLIP_TIMEOUT_MS);
  URL.revokeObjectURL(video.src);
  video.src = URL.createObjectURL(clip);
  await new Promise((resolve, reject) => {
    video.oncanplaythrough = resolve;
    video.onerror = () => reject(new Error("This browser cannot play H.264 video."));
  });
}

async function drain() {
  for (let next; (next = unsent()[0]); showStatus()) {
    const [path, fields] = JSON.parse(next.item), owner = next.box.slice(OUTBOX.length);
    // Once another window has delivered it and moved on, sending it again could reverse a later undo or redo.
    const isFirst = () => waiting(next.box)[0] === next.item;
    const refusal = await post(path, { ...fields, person: owner }, isFirst).then(() => null, (error) => error);
    // Any other refusal is about the link or a proxy, not this post, which can still be delivered.
    if (refusal && ![400, 409, 410, 413].includes(refusal.status)) throw new Error(`Not saved yet: ${refusal.message}`);
    const rest = waiting(next.box).slice(isFirst() ? 1 : 0);
    if (rest.length) localStorage.setItem(next.box, JSON.stringify(rest));
    else localStorage.removeItem(next.box);
    if (refusal && owner === person) report(new Error(`Not saved: ${refusal.message}`));
  }
}

let sending = Promise.resolve();
export const flush = () => (sending = sending.then(drain, drain));

export function save(path, fields) {
  const box = OUTBOX + person;
  localStorage.setItem(box, JSON.stringify([...waiting(box), JSON.stringify([path, fields])]));
  report(null);
  return flush();
}
