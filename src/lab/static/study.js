// A participant's way through a study. A trial is used up only when its clip reaches the screen.
import { $, flush, load, network, person, post, save, site, sleep } from "./lab.js";
import { choose, conclude, enter, notify, showTask } from "./notices.js";

const LONG_WAIT_MS = 10_000, MEMORY_MS = 600_000; // after which a question that was left is not asked again
const QUESTION = `${site} question ${person}`;
const now = () => performance.timeOrigin + performance.now(); // comparable across a reload
const stage = $("#stage"), videos = [...document.querySelectorAll("video")];

// After an outage, a long wait or a visit to another tab, the participant may not be looking.
let attention;
const attend = () => (attention = { at: performance.now(), failures: network.failures, away: document.hidden });
const lapsed = () => attention.away || attention.failures !== network.failures;
const lapse = () => attention && (attention.away = true);
document.addEventListener("visibilitychange", () => document.hidden && lapse());
// A second window may be counting down to the very clip that this one shows.
const otherWindows = Object.assign(new BroadcastChannel(`${site} ${person.toLowerCase()}`), { onmessage: lapse });

async function pause(text) {
  tell("");
  await notify(text);
  attend();
}

function tell(text) {
  for (const video of videos) video.hidden = true;
  stage.className = $("#cue").textContent = "";
  Object.assign($("#message"), { textContent: text, hidden: false });
}

// Whether it ran to its end with the participant there.
async function countDown(used) {
  if (lapsed() || performance.now() - attention.at > LONG_WAIT_MS) return false;
  $("#message").hidden = true;
  for (const video of used) video.hidden = false;
  stage.className = used.length > 1 ? "pair" : "";
  for (let left = +stage.dataset.countdown; left > 0 && !lapsed(); left--) {
    $("#cue").textContent = left;
    await sleep(1000);
  }
  $("#cue").textContent = used.length > 1 ? "+" : "";
  await new Promise(requestAnimationFrame);
  return !lapsed();
}

// Whether the page stayed in view for that long.
async function staysInView(ms) {
  const listening = new AbortController();
  const left = new Promise((resolve) => document.addEventListener("visibilitychange", resolve, listening));
  const stayed = !document.hidden && !(await Promise.race([sleep(ms), left]));
  listening.abort();
  return stayed;
}

// The tab keeps the question until it is answered, so a reload asks it again, without the clip.
async function ask(question) {
  const { trial, pair, start, end } = question;
  sessionStorage.setItem(QUESTION, JSON.stringify(question));
  tell(pair ? "Which was the fake?" : "Was it real or fake?");
  const answer = await (pair ? choose("left", "looked", "right") : choose("real", "fake"));
  attend();
  tell("");
  save("answer", { trial, answer, shown_ms: end - start, response_ms: Math.max(0, now() - end) });
  sessionStorage.removeItem(QUESTION);
}

// From the countdown to the answer, nothing waits for the server.
let loaded;
async function run(trial) {
  const used = videos.slice(0, trial.clips.length);
  try {
    // Not again after a pause, or a slow line would pause the study for ever.
    if (loaded !== trial.id) await Promise.all(used.map((video, side) => load(video, trial.clips[side])));
    loaded = trial.id;
  } catch (error) {
    if (error.status === 404) return; // another window has shown it since
    throw error;
  }
  if (!(await countDown(used))) return pause("The study is paused, and you have missed nothing. Continue when you are ready.");
  await Promise.all(used.map((video) => video.play()));
  save("show", { trial: trial.id });
  otherWindows.postMessage(trial.id);
  stage.classList.add("showing");
  const start = now(), seen = await staysInView(trial.duration_ms);
  tell("");
  const end = now();
  for (const video of used) video.pause();
  if (seen) await ask({ trial: trial.id, pair: used.length > 1, start, end });
  else await pause("You left the page during that video, so it is skipped. Continue when you are ready.");
}

function skip() {
  sessionStorage.removeItem(QUESTION);
  return post("skip").then(() => location.reload());
}

const instructions = (await enter()) ?? $("#instructions").textContent;
if ($("#skip")) Object.assign($("#skip"), { hidden: false, onclick: skip });
showTask();
const unanswered = JSON.parse(sessionStorage.getItem(QUESTION));
if (unanswered && now() - unanswered.end < MEMORY_MS) await ask(unanswered);
let trial;
for (let block; !(trial = await flush().then(() => post("next"))).done; block = trial.block) {
  if (block === undefined) await pause(instructions);
  else if (block !== trial.block) await pause(`Take a short break. Part ${trial.block + 1} of ${stage.dataset.blocks} is next.`);
  await run(trial);
}
conclude("That was the last video, and your answers are saved.", trial.completion);
