// Turns one pointer's drag over a canvas into strokes. Other pointers, and the way outside the canvas, paint nothing.
const SPACING = 0.01; // of a stroke's points, as a share of the side
const MAX_POINTS = 1000;
const PINCH_POINTS = 8; // a finger that has moved less when another lands was part of a gesture

const inside = (point) => point.every((value) => value >= 0 && value <= 1);

export class Brush {
  hover = null; // where the pointer is, in the canvas's unit square
  stroke = null; // the one being drawn
  #drag = null;

  // `begin()` gives a new stroke's other fields, or nothing while painting is off. `keep(stroke)` gets each finished one.
  constructor(canvas, { begin, keep, redraw }) {
    Object.assign(this, { canvas, begin, keep });
    const on = (target, name, handle) => target.addEventListener(name, (event) => (handle(event), redraw()));
    const ifOurs = (handle) => (event) => event.pointerId === this.#drag?.pointer && handle(event);
    on(window, "pointerdown", (event) => this.#press(event));
    on(canvas, "pointermove", (event) => (this.hover = event.pointerType === "touch" ? null : this.#locate(event)));
    on(canvas, "pointermove", ifOurs((event) => this.#follow(this.#locate(event))));
    on(canvas, "pointerup", ifOurs(() => this.#lift()));
    on(canvas, "pointercancel", ifOurs(() => this.#interrupt()));
    on(canvas, "lostpointercapture", ifOurs(() => this.#interrupt()));
    on(canvas, "pointerleave", () => (this.hover = null));
    on(window, "pagehide", () => this.#lift());
  }

  get busy() {
    return this.#drag !== null;
  }

  #locate({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
  }

  #press(event) {
    if (this.#drag?.touch) this.#interrupt(); // a palm beside a pen or a mouse changes nothing
    if (this.#drag || event.target !== this.canvas || !event.isPrimary || event.button) return;
    const fields = this.begin();
    if (!fields) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#drag = { pointer: event.pointerId, touch: event.pointerType === "touch", fields };
    this.#dab(this.#locate(event));
  }

  #follow(to) {
    for (let gap; (gap = Math.hypot(...to.map((value, axis) => value - this.#drag.at[axis]))) >= SPACING; ) {
      this.#dab(this.#drag.at.map((value, axis) => value + ((to[axis] - value) * SPACING) / gap));
    }
  }

  #dab(point) {
    this.#drag.at = point;
    if (!inside(point) || this.stroke?.points.length === MAX_POINTS) this.#end();
    if (!inside(point)) return;
    this.stroke ??= { id: crypto.getRandomValues(new Uint32Array(4)).join(""), ...this.#drag.fields, points: [] };
    this.stroke.points.push(point.map((value) => +value.toFixed(4)));
  }

  #end() {
    if (this.stroke) this.keep(this.stroke);
    this.stroke = null;
  }

  #lift() {
    this.#end();
    this.#drag = null;
  }

  #interrupt() {
    if (this.stroke?.points.length < PINCH_POINTS) this.stroke = null;
    this.#lift();
  }
}
