export const $ = (selector) => document.querySelector(selector);
export const person = document.body.dataset.person;
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const say = (text) => ($("#status").textContent = text);

addEventListener("unhandledrejection", (event) => say(event.reason.message));
addEventListener("error", (event) => say(event.error.message));

// Waits for a server that is down or cannot save, and throws what the server refuses.
export async function ask(path, options, read = "json") {
  for (let waited = false; ; waited = true) {
    const response = await fetch(path, options).catch(() => null);
    if (response && !response.ok && response.status < 500) {
      throw Object.assign(new Error(await response.text()), { status: response.status });
    }
    const body = response?.ok && (await response[read]().catch(() => null));
    if (body) {
      if (waited) say("");
      return body;
    }
    say("The server does not answer. Keep this page open: it will try again.");
    await sleep(1000);
  }
}

export const post = (path, body) =>
  ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ person, ...body }) });

// The whole clip is fetched first, so that the network cannot stall it.
export async function load(video, path) {
  const clip = await ask(path, {}, "blob");
  URL.revokeObjectURL(video.src);
  video.src = URL.createObjectURL(clip);
  await new Promise((resolve, reject) => {
    video.oncanplaythrough = resolve;
    video.onerror = () => reject(new Error("This browser cannot play H.264 video."));
  });
}

// A post stays in the browser's storage until the server has it, and so outlives a reload while the server is down.
const OUTBOX = `${document.body.dataset.site} v1 ${person}`;
const waiting = () => JSON.parse(localStorage.getItem(OUTBOX) ?? "[]");
let sending = Promise.resolve();

async function drain() {
  for (let next; (next = waiting()[0]); ) {
    const refusal = await post(...JSON.parse(next)).then(() => null, (error) => error);
    if (refusal?.status === 403) throw refusal; // the right link will still deliver it
    localStorage.setItem(OUTBOX, JSON.stringify(waiting().filter((other) => other !== next)));
    if (refusal) throw new Error(`Not saved: ${refusal.message}`);
  }
}

export const flush = () => (sending = sending.then(drain, drain));

export function save(path, body) {
  localStorage.setItem(OUTBOX, JSON.stringify([...waiting(), JSON.stringify([path, body])]));
  return flush();
}
