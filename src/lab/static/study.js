import { $, flush, load, post, save, sleep } from "./lab.js";

const stage = $("#stage"), videos = [...document.querySelectorAll("video")];

async function choose(...names) {
  const buttons = names.map((name) => $(`#${name}`));
  const choice = await new Promise((resolve) => {
    buttons.forEach((button) => Object.assign(button, { hidden: false, onclick: () => resolve(button.id) }));
    onkeydown = (event) => {
      const button = buttons.find((one) => one.dataset.key === event.key.toLowerCase());
      if (!button || event.repeat || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      resolve(button.id);
    };
  });
  buttons.forEach((button) => (button.hidden = true));
  return choice;
}

function tell(text) {
  videos.forEach((video) => (video.hidden = true));
  stage.className = $("#cue").textContent = "";
  Object.assign($("#message"), { textContent: text, hidden: false });
}

async function run(trial) {
  const used = videos.slice(0, trial.clips.length), pair = used.length > 1;
  await Promise.all(used.map((video, side) => load(video, trial.clips[side])));
  $("#message").hidden = true;
  used.forEach((video) => (video.hidden = false));
  stage.className = pair ? "pair" : "";
  for (let left = +stage.dataset.countdown; left > 0; left--) {
    $("#cue").textContent = left;
    await sleep(1000);
  }
  $("#cue").textContent = pair ? "+" : "";
  await new Promise(requestAnimationFrame); // waits while the tab is hidden
  if (!(await post("show", { trial: trial.id })).first) return tell("");
  await Promise.all(used.map((video) => video.play()));
  stage.classList.add("showing");
  const start = performance.now();
  await sleep(trial.duration_ms);
  tell(pair ? "Which was the fake?" : "Was it real or fake?");
  const end = performance.now();
  used.forEach((video) => video.pause());
  const answer = await (pair ? choose("left", "looked", "right") : choose("real", "fake"));
  tell("");
  await save("answer", { trial: trial.id, answer, shown_ms: end - start, response_ms: performance.now() - end });
}

await flush();
for (let trial, block; !(trial = await post("next")).done; block = trial.block) {
  if (trial.block !== block) {
    if (block !== undefined) tell("Take a short break.");
    await choose("go");
  }
  await run(trial);
}
tell("That was the last video. Thank you!");
