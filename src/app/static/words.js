// How a case is put into words.

const VERDICTS = JSON.parse(document.body.dataset.verdicts);
const STATES = { failed: "Failed", cancelled: "Cancelled" };
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const outcome = (found) => VERDICTS[found.verdict] ?? STATES[found.state] ?? "";
export const when = (found) => TIME.format(new Date(found.added));
export const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}.`;
export const isActive = (found) => ["queued", "judging", "drawing"].includes(found.state);

export function size(bytes) {
  const [unit, scale] = [["GB", 1e9], ["MB", 1e6], ["kB", 1e3]].find(([, scale]) => bytes >= scale) ?? ["bytes", 1];
  return `${Number((bytes / scale).toPrecision(3))} ${unit}`;
}

export function activity(found) {
  if (found.state === "queued") return `Waiting: number ${found.place ?? 1} in the queue`;
  const stage = found.stage || (found.state === "judging" ? "Opening the file" : "Evidence is on its way");
  return found.progress === null ? stage : `${stage}, ${Math.round(100 * found.progress)}%`;
}
