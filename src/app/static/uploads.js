// Files on their way to the server, one at a time and in order.

import { upload } from "./api.js";
import { size } from "./words.js";

const MAX_BYTES = Number(document.body.dataset.maxBytes);
let count = 0;

async function* filesIn(entry) {
  if (entry.isFile) {
    yield await new Promise((resolve, reject) => entry.file(resolve, reject));
    return;
  }
  const reader = entry.createReader();
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const inner of some) if (!inner.name.startsWith(".")) yield* filesIn(inner);
  }
}

// The files of a drop, with those inside any folders.
export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const files = [];
  for (const [entry, file] of items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()])) {
    if (entry?.isDirectory) for await (const inner of filesIn(entry)) files.push(inner);
    else if (file) files.push(file);
  }
  return files;
}

export class Uploads {
  all = [];
  #sending = false;

  // `onArrival` is given the case, whether it was there already, and whether its file led those added with it.
  constructor(onChange, onArrival) {
    Object.assign(this, { onChange, onArrival });
  }

  get busy() {
    return this.all.some((one) => !one.refused);
  }

  add(files) {
    for (const [at, file] of [...files].entries()) {
      const tooLarge = file.size > MAX_BYTES;
      const refused = tooLarge ? `At ${size(file.size)}, it is past the limit of ${size(MAX_BYTES)}.` : "";
      this.all.push({ key: `upload-${count++}`, file, refused, tooLarge, first: !at, stopper: new AbortController() });
    }
    this.#send();
  }

  drop(one) {
    one.stopper.abort();
    this.all = this.all.filter((other) => other !== one);
    this.onChange();
  }

  rows() {
    const again = (one) => () => {
      one.refused = "";
      this.#send();
    };
    const doing = (one) => (one.sent === undefined ? "Waiting to be copied in" : `Copying, ${Math.round(100 * one.sent)}%`);
    return this.all.map((one) => ({
      key: one.key,
      name: one.file.name,
      detail: one.refused || doing(one),
      refused: one.refused,
      progress: one.sent,
      retry: one.refused && !one.tooLarge ? again(one) : null,
      stop: () => this.drop(one),
    }));
  }

  async #send() {
    this.onChange();
    if (this.#sending) return;
    this.#sending = true;
    for (let one; (one = this.all.find((one) => !one.refused)); ) {
      const onProgress = (share) => {
        one.sent = share;
        this.onChange();
      };
      try {
        await one.file.slice(0, 1).arrayBuffer().catch(() => {
          throw new Error("The browser cannot read this file. It may have been moved or changed.");
        });
        if (one.stopper.signal.aborted) continue;
        const { found, known } = await upload(one.file, onProgress, one.stopper.signal);
        this.onArrival(found, known, one.first);
        this.drop(one);
      } catch (error) {
        Object.assign(one, { refused: error.message, sent: undefined });
        this.onChange();
      }
    }
    this.#sending = false;
  }
}
