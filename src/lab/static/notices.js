// What stands between a person and the task: consent, instructions, breaks and the last page.
import { $, flush, post } from "./lab.js";

// Whether the focused control uses this key itself.
export function belongsToControl({ key, target }) {
  if (key === " " || key === "Enter") return target.matches("button, select, a");
  return key.startsWith("Arrow") && target.matches("input, select");
}

// Shows these buttons until one is pressed, by pointer or by its key, and gives its id.
export async function choose(...names) {
  const buttons = names.map((name) => $(`#${name}`)), listening = new AbortController();
  const choice = await new Promise((resolve) => {
    for (const button of buttons) Object.assign(button, { hidden: false, onclick: () => resolve(button.id) });
    const onKey = (event) => {
      const button = buttons.find((one) => one.dataset.key === event.key.toLowerCase());
      if (!button || event.ctrlKey || event.metaKey || event.altKey || belongsToControl(event)) return;
      event.preventDefault();
      if (!event.repeat) resolve(button.id);
    };
    addEventListener("keydown", onKey, { signal: listening.signal });
  });
  listening.abort();
  for (const button of buttons) button.blur(), (button.hidden = true);
  return choice;
}

// The second half of a double click must not answer the notice that the first half brought up.
$("#notice").addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });

function display(text, { code, link } = {}) {
  $("#text").textContent = text;
  $("#code").hidden = !code;
  $("#code code").textContent = code;
  $("#link").hidden = !link;
  if (link) Object.assign($("#link a"), { href: link, textContent: `Return to ${new URL(link).hostname}` });
  $("main").hidden = true;
  $("#notice").hidden = false;
  $("#text").scrollTop = 0;
}

export function showTask() {
  $("#notice").hidden = true;
  $("main").hidden = false;
}

export async function notify(text) {
  display(text);
  await choose("go");
  showTask();
}

export const conclude = (text, completion) => display(`${text} Thank you!`, completion);

// Gives the lab's instructions, if it has any, once the person may take part. For one who declines, it never does.
export async function enter() {
  const { session } = document.body.dataset;
  await flush();
  let reply = await post("enter", { session });
  while (reply.consent) {
    display(reply.consent);
    const agreed = (await choose("agree", "decline")) === "agree";
    reply = await post("enter", { session, agreed, consent: reply.consent });
  }
  if (!reply.declined) return reply.instructions;
  display("You chose not to take part. You can close this page, or reload it to choose again.", reply.declined);
  await new Promise(() => {});
}
