// A participant's way through a study. A trial is used up only when its clip reaches the screen.
import { $, flush, load, network, post, save, sleep } from "./lab.js";
import { choose, conclude, enter, notify, showTask } from "./notices.js";

const LONG_WAIT_MS = 10_000;
const stage = $("#stage"), videos = [...document.querySelectorAll("video")];

// After an outage, a long wait or a visit to another tab, the participant may not be looking.
let attention;
const attend = () => (attention = { at: performance.now(), failures: network.failures, hid: document.hidden });
const lapsed = () => attention.hid || attention.failures !== network.failures;
document.addEventListener("visibilitychange", () => attention && document.hidden && (attention.hid = true));

async function pause(text) {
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

// From the countdown to the answer, nothing waits for the server.
async function run(trial) {
  const used = videos.slice(0, trial.clips.length), pair = used.length > 1;
  try {
    await Promise.all(used.map((video, side) => load(video, trial.clips[side])));
  } catch (error) {
    if (error.status === 404) return; // another window has shown it since
    throw error;
  }
  if (!(await countDown(used))) {
    tell("");
    return pause("The study is paused, and you have missed nothing. Continue when you are ready.");
  }
  await Promise.all(used.map((video) => video.play()));
  save("show", { trial: trial.id });
  stage.classList.add("showing");
  const start = performance.now();
  await sleep(trial.duration_ms);
  tell(pair ? "Which was the fake?" : "Was it real or fake?");
  const end = performance.now();
  for (const video of used) video.pause();
  const answer = await (pair ? choose("left", "looked", "right") : choose("real", "fake"));
  attend();
  tell("");
  save("answer", { trial: trial.id, answer, shown_ms: end - start, response_ms: performance.now() - end });
}

const instructions = (await enter()) ?? $("#instructions").textContent;
if ($("#skip")) Object.assign($("#skip"), { hidden: false, onclick: () => post("skip").then(() => location.reload()) });
showTask();
let trial;
for (let block; !(trial = await flush().then(() => post("next"))).done; block = trial.block) {
  if (block === undefined) await pause(instructions);
  else if (block !== trial.block) await pause(`Take a short break. Part ${trial.block + 1} of ${stage.dataset.blocks} is next.`);
  await run(trial);
}
conclude("That was the last video, and your answers are saved.", trial.completion);
