// Draws strokes as paint.py exports them: each place shows its strongest stroke, on the map's own grid.
import { $ } from "./lab.js";

export const BRUSH = JSON.parse($("#studio").dataset.brush);
export const COLOUR = [0, 229, 255];
const SIDE = BRUSH.side_px, OPACITY = 0.6;
const footprints = new WeakMap(), layer = new OffscreenCanvas(SIDE, SIDE).getContext("2d");

// A Gaussian of the distance to the stroke's line. While it is being drawn, only its new segments are worked out.
function footprint(stroke) {
  if (!footprints.has(stroke)) footprints.set(stroke, { values: new Float32Array(SIDE * SIDE), points: 0 });
  const known = footprints.get(stroke), spread = -0.5 / (BRUSH.sigma * stroke.brush) ** 2;
  for (; known.points < stroke.points.length; known.points++) {
    const [x, y] = stroke.points[known.points], [backX, backY] = stroke.points[Math.max(known.points - 1, 0)];
    const stepX = backX - x, stepY = backY - y, squared = stepX ** 2 + stepY ** 2 || 1;
    for (let i = 0; i < SIDE * SIDE; i++) {
      const offX = ((i % SIDE) + 0.5) / SIDE - x, offY = (Math.floor(i / SIDE) + 0.5) / SIDE - y;
      const along = Math.max(0, Math.min(1, (offX * stepX + offY * stepY) / squared));
      const value = Math.exp(spread * ((offX - along * stepX) ** 2 + (offY - along * stepY) ** 2));
      known.values[i] = Math.max(known.values[i], value);
    }
  }
  return known.values;
}

const fade = (gap) => (Math.abs(gap) > BRUSH.reach_frames ? 0 : Math.exp(-0.5 * (gap / BRUSH.sigma_frames) ** 2));

// Over the pen's unit square: the paint on `frame`, or with none, that of all frames.
export function drawPaint(pen, strokes, frame) {
  const image = new ImageData(SIDE, SIDE), { data } = image;
  for (let i = 0; i < data.length; i += 4) data.set(COLOUR, i);
  for (const stroke of strokes) {
    const strength = 255 * OPACITY * fade(stroke.frame - (frame ?? stroke.frame));
    if (strength) footprint(stroke).forEach((value, i) => (data[4 * i + 3] = Math.max(data[4 * i + 3], strength * value)));
  }
  layer.putImageData(image, 0, 0);
  pen.drawImage(layer.canvas, 0, 0, 1, 1);
}
