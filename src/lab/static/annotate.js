import { $, flush, load, post, save, say } from "./lab.js";

const SIGMA = 20 / 360, SIGMA_FRAMES = 6; // as in the exported maps
const SPACING = 0.01; // of a stroke's points, so that its weight does not depend on the mouse's speed
const MAX_POINTS = 1000;
const video = $("video"), easel = $("#paint");
const clips = await post("clips");
let index, clip, strokes = [], stroke = null, pointer = null, unsaved = 0;

const frame = () => Math.min(clip.length - 1, Math.floor(video.currentTime * clip.fps));
const clamp = (value, high) => Math.max(0, Math.min(high, value));

// Seeking to the middle of a frame makes the one on the screen the one that is saved.
function seek(number) {
  video.pause();
  video.currentTime = (clamp(number, clip.length - 1) + 0.5) / clip.fps;
}

async function open(number) {
  index = clamp(number, clips.length - 1);
  clip = null;
  history.replaceState(null, "", `#${index + 1}`);
  await flush();
  [strokes] = await Promise.all([post("strokes", { clip: clips[index].id }), load(video, `clip/${clips[index].id}`)]);
  clip = clips[index];
  $("#frame").max = clip.length - 1;
  seek(0);
}

async function keep(path, body) {
  say("Saving…");
  unsaved++;
  await save(path, body).finally(() => unsaved--);
  if (!unsaved) say("Saved");
}

function drawStrokes(canvas, opacity, backdrop) {
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(canvas.width, canvas.height);
  if (backdrop) pen.drawImage(backdrop, 0, 0, 1, 1);
  Object.assign(pen, { strokeStyle: "#00e5ff", lineCap: "round", lineJoin: "round" });
  for (const one of strokes) {
    Object.assign(pen, { globalAlpha: opacity(one), lineWidth: 2 * SIGMA * one.brush });
    pen.beginPath();
    pen.moveTo(one.points[0][0] - 1e-4, one.points[0][1]); // a line of no length is not drawn
    one.points.forEach((point) => pen.lineTo(...point));
    pen.stroke();
  }
  return pen;
}

function draw() {
  if (!clip) return;
  const now = frame();
  drawStrokes($("#overview"), () => 0.4, video);
  const pen = drawStrokes(easel, (one) => 0.35 * Math.exp(-0.5 * ((one.frame - now) / SIGMA_FRAMES) ** 2));
  if (pointer) {
    Object.assign(pen, { globalAlpha: 1, lineWidth: 0.003 });
    pen.beginPath();
    pen.arc(...pointer, SIGMA * $("#brush").value, 0, 2 * Math.PI);
    pen.stroke();
  }
  const line = $("#timeline").getContext("2d");
  const tick = (at, top) => line.fillRect((254 * at) / (clip.length - 1), top, 2, 20);
  line.reset();
  line.fillStyle = "#fff";
  tick(now, 0);
  line.fillStyle = "#00e5ff";
  strokes.forEach((one) => tick(one.frame, 8));
  $("#frame").value = now;
  $("#place").textContent = `Clip ${index + 1} of ${clips.length}, frame ${now + 1}, strokes: ${strokes.length}`;
  if (!video.paused) requestAnimationFrame(draw);
}

// A playing video draws itself.
const redraw = () => video.paused && draw();

function locate(event) {
  const box = easel.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height].map((v) => clamp(v, 1));
}

function begin(point) {
  const id = crypto.getRandomValues(new Uint32Array(4)).join("");
  strokes.push((stroke = { id, clip: clip.id, frame: frame(), brush: +$("#brush").value, points: [point] }));
}

function end() {
  if (stroke) keep("stroke", stroke);
  stroke = null;
}

easel.onpointerdown = (event) => {
  if (!clip || event.button || stroke) return;
  seek(frame());
  easel.setPointerCapture(event.pointerId);
  begin(locate(event));
  redraw();
};
easel.onpointermove = (event) => {
  pointer = locate(event);
  while (stroke) {
    const last = stroke.points.at(-1), distance = Math.hypot(pointer[0] - last[0], pointer[1] - last[1]);
    if (distance < SPACING) break;
    const point = last.map((value, axis) => +(value + ((pointer[axis] - value) * SPACING) / distance).toFixed(4));
    if (stroke.points.length < MAX_POINTS) stroke.points.push(point);
    else end(), begin(point);
  }
  redraw();
};
easel.onpointerup = easel.onpointercancel = window.onpagehide = end;
easel.onpointerleave = () => ((pointer = null), redraw());
video.onplay = draw;
video.onseeked = redraw;
$("#frame").oninput = (event) => clip && seek(+event.target.value);

const actions = {
  play: () => (video.paused ? video.play().catch(() => {}) : seek(frame())), // a quick pause rejects play()
  back: () => seek(frame() - 1),
  forward: () => seek(frame() + 1),
  smaller: () => $("#brush").stepDown(),
  larger: () => $("#brush").stepUp(),
  undo: () => strokes.length && keep("undo", { id: strokes.pop().id }),
  previous: () => open(index - 1),
  next: () => (index + 1 < clips.length ? open(index + 1) : say("That was the last clip. Thank you!")),
};
const keys = { " ": "play", arrowleft: "back", arrowright: "forward", "[": "smaller", "]": "larger", z: "undo", p: "previous", n: "next" };

function act(name) {
  if (!clip || stroke) return;
  actions[name]();
  redraw();
}

// A button that kept the focus would take the space bar too.
document.querySelectorAll("button").forEach((button) => (button.onclick = () => (button.blur(), act(button.id))));
onkeydown = (event) => {
  const name = keys[event.key.toLowerCase()];
  if (!name || ((event.ctrlKey || event.metaKey) && name !== "undo")) return;
  event.preventDefault();
  act(name);
};
await open((parseInt(location.hash.slice(1)) || 1) - 1);
