// The painting page: which clip is open, what its controls do, and what it shows.
import { Brush } from "./brush.js";
import { $, announceSaves, flush, load, post, report, save } from "./lab.js";
import { belongsToControl, choose, conclude, enter, notify, showTask } from "./notices.js";
import { BRUSH, COLOUR, drawPaint } from "./paint.js";

const LABELS = { "": "", started: ": started", done: ": done", nothing: ": saw nothing" };
const video = $("video");
const undone = {}; // by clip, the strokes that Redo brings back
let clips = [], strokes = [];
let clip = null; // null while none is on the screen
let wanted = null, opening = false;

const clamp = (value, high) => Math.max(0, Math.min(high, value));
const frame = () => Math.min(clip.length - 1, Math.floor(video.currentTime * clip.fps));
const place = () => clips.findIndex((one) => one.id === wanted);
const isFinished = (one) => one.state === "done" || one.state === "nothing";

// Seeking to the middle of a frame makes the one on the screen the one that is saved.
function seek(number) {
  video.pause();
  video.currentTime = (clamp(number, clip.length - 1) + 0.5) / clip.fps;
}

// With null, the server picks the next unfinished clip. If more are asked for meanwhile, the last one counts.
async function open(id) {
  [wanted, clip] = [id, null];
  video.pause();
  $("#blank").textContent = "Loading…";
  showControls();
  if (opening) return;
  opening = true;
  try {
    let view;
    do {
      await flush();
      view = await post("open", { clip: (id = wanted) });
      clips = view.clips;
      if (view.clip) await load(video, `clip/${view.clip}`);
    } while (id !== wanted);
    if (!view.clip) return void sayGoodbye(view.completion);
    [wanted, strokes] = [view.clip, view.strokes];
    clip = clips[place()];
    $("#frame").max = clip.length - 1;
    seek(0);
  } catch (error) {
    $("#blank").textContent = error.message;
  } finally {
    if (clip) $("#blank").textContent = "";
    opening = false;
    showControls();
  }
}

async function sayGoodbye(completion) {
  conclude("You have finished every clip, and all is saved.", completion);
  await choose("review");
  showTask();
  open(clips[0].id);
}

function change(path, fields) {
  clip.state = strokes.length ? "started" : "";
  save(path, fields);
  showControls();
}

function move(from, to, path) {
  to.push(from.pop());
  change(path, { id: to.at(-1).id });
}

function finish(state) {
  clip.state = state;
  save("finish", { clip: clip.id, nothing: state === "nothing" });
  open(null);
}

const redoable = () => (undone[clip.id] ??= []);
const brush = new Brush($("#paint"), {
  begin() {
    if (!clip) return null;
    seek(frame());
    document.activeElement.blur();
    return { clip: clip.id, frame: frame(), brush: +$("#brush").value };
  },
  keep(stroke) {
    strokes.push(stroke);
    undone[clip.id] = [];
    change("stroke", stroke);
  },
  redraw,
});

// By the id of their button. Only those that `repeat` go on while their key is held.
const actions = {
  play: { key: " ", run: () => (video.paused ? video.play().catch(() => {}) : seek(frame())) }, // a quick pause rejects play()
  back: { key: "arrowleft", repeat: true, run: () => seek(frame() - 1) },
  forward: { key: "arrowright", repeat: true, run: () => seek(frame() + 1) },
  smaller: { key: "[", repeat: true, run: () => $("#brush").stepDown() },
  larger: { key: "]", repeat: true, run: () => $("#brush").stepUp() },
  undo: { key: "z", when: () => clip && strokes.length, run: () => move(strokes, redoable(), "undo") },
  redo: { key: "y", when: () => clip && redoable().length, run: () => move(redoable(), strokes, "redo") },
  done: { key: "d", when: () => clip && strokes.length, run: () => finish("done") },
  nothing: { key: "x", when: () => clip && !strokes.length, run: () => finish("nothing") },
  previous: { key: "p", when: () => place() > 0, run: () => open(clips[place() - 1].id) },
  next: { key: "n", when: () => (wanted || !opening) && clips[place() + 1], run: () => open(clips[place() + 1].id) },
};
const allowed = (action) => Boolean(action.when ? action.when() : clip);

function act(action) {
  if (brush.busy || !allowed(action)) return;
  report(null);
  action.run();
  redraw();
}

function showControls() {
  $("#studio").classList.toggle("ready", clip !== null);
  for (const button of document.querySelectorAll("#controls button")) button.ariaDisabled = !allowed(actions[button.id]);
  $("#jump").replaceChildren(...clips.map((one, i) => new Option(`Clip ${i + 1}${LABELS[one.state]}`, one.id)));
  $("#jump").value = wanted;
  $("#progress").textContent = `${clips.filter(isFinished).length} of ${clips.length} clips finished`;
  draw();
}

function unitPen(canvas) {
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(canvas.width, canvas.height);
  pen.strokeStyle = pen.fillStyle = `rgb(${COLOUR})`;
  return pen;
}

function draw() {
  if (!clip) return void ($("#place").textContent = "");
  const now = frame(), shown = brush.stroke ? [...strokes, brush.stroke] : strokes;
  const [easel, overview, timeline] = ["#paint", "#overview", "#timeline"].map((name) => unitPen($(name)));
  drawPaint(easel, shown, now);
  if (brush.hover) {
    easel.lineWidth = 0.003;
    easel.arc(...brush.hover, BRUSH.sigma * $("#brush").value, 0, 2 * Math.PI);
    easel.stroke();
  }
  overview.drawImage(video, 0, 0, 1, 1);
  drawPaint(overview, shown);
  for (const one of shown) timeline.fillRect((0.992 * one.frame) / (clip.length - 1), 0, 0.008, 1);
  $("#frame").value = now;
  $("#place").textContent = `Frame ${now + 1} of ${clip.length}, strokes: ${strokes.length}`;
}

let scheduled = false;
function redraw() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    draw();
    if (!video.paused) redraw();
  });
}

video.onplay = video.onseeked = redraw;
$("#frame").oninput = (event) => clip && !brush.busy && seek(+event.target.value);
$("#jump").onchange = (event) => (brush.busy ? showControls() : (report(null), open(event.target.value)));

// A control keeps the focus, and with it its own keys, only for someone who came to it by keyboard.
let byPointer = false;
addEventListener("pointerdown", () => (byPointer = true));
$("#studio").onchange = (event) => byPointer && event.target.blur();
for (const button of document.querySelectorAll("#controls button")) {
  button.onclick = (event) => {
    if (event.detail) button.blur();
    if (event.detail < 2 || button.id !== "nothing") act(actions[button.id]); // or a double click would finish two clips
  };
}

function keyOf(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey && event.altKey) return key; // AltGr, which many layouts need for the brackets
  if (event.ctrlKey || event.metaKey ? !"zy".includes(key) : event.altKey && !"[]".includes(key)) return null;
  return key === "z" && event.shiftKey ? "y" : key;
}

onkeydown = (event) => {
  byPointer = false;
  if (event.repeat && event.key === "Enter") event.preventDefault(); // held on a button, it would press it again
  const action = Object.values(actions).find(({ key }) => key === keyOf(event));
  if (!action || $("main").hidden || belongsToControl(event)) return;
  event.preventDefault();
  if (action.repeat || !event.repeat) act(action);
};

const instructions = await enter();
if (instructions) await notify(instructions);
showTask();
announceSaves();
await open(null);
