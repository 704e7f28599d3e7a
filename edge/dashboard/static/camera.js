// The robot's current picture, with everything but the nearest row dimmed.

import { address, useJson } from "./hooks.js";
import { Empty } from "./parts.js";
import { html, useEffect, useRef, useState } from "./vendor/htm-preact.js";
import { amount } from "./words.js";

const BEHIND = [12, 22, 20, 170];
const OUTLINE = [150, 245, 190, 255];
const MOST_PIXELS = 4_000_000;

/** COCO's run lengths: five bits a character, and from the fourth run on, the difference to the run before last. */
export function decodeMask({ size: [height, width], counts }) {
  const mask = new Uint8Array(height * width); // column by column
  const runs = [];
  for (let at = 0, filled = 0; at < counts.length;) {
    let [run, shift, code] = [0, 0, 0];
    do {
      code = counts.charCodeAt(at++) - 48;
      run |= (code & 31) << shift;
      shift += 5;
    } while (code & 32);
    if (code & 16) run |= -1 << shift;
    if (runs.length > 2) run += runs.at(-2);
    if (run < 0) break;
    if (runs.length % 2) mask.fill(1, filled, filled + run);
    runs.push(run);
    filled += run;
  }
  return mask;
}

function paint(canvas, preview) {
  const [height, width] = preview.mask.size;
  if (!(width > 0 && height > 0 && width * height <= MOST_PIXELS)) return;
  const mask = decodeMask(preview.mask);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const [behind, outline] = new Uint32Array(Uint8Array.of(...BEHIND, ...OUTLINE).buffer);
  for (let x = 0, at = 0; x < width; x++) {
    for (let y = 0; y < height; y++, at++) {
      if (!mask[at])
        pixels[y * width + x] =
          mask[at - height] || mask[at + height] || (y && mask[at - 1]) || (y < height - 1 && mask[at + 1])
            ? outline
            : behind;
    }
  }
  Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.putImageData(image, 0, 0);
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2 });
  for (const [x, y] of preview.tips_xy) {
    pen.beginPath();
    pen.arc(x, y, 7, 0, 2 * Math.PI);
    pen.stroke();
  }
}

export function Camera({ robot, moving, idle, masks }) {
  const path = robot.preview && address("api/preview", { robot: robot.name });
  const { data: preview } = useJson(path, robot.preview && `${robot.preview.pass_id} ${robot.preview.frame}`, 50);
  const [masked, setMasked] = useState(true);
  const canvas = useRef();
  useEffect(() => void (preview && paint(canvas.current, preview)), [preview]);
  if (!preview) {
    const hint = idle ? "Start a pass to see what the camera sees." : "The picture appears while the robot scans.";
    return html`<div class="camera card blank"><${Empty} icon="camera" title="No picture yet">${hint}<//></div>`;
  }
  return html`
    <figure class="camera">
      <img src="data:image/jpeg;base64,${preview.jpeg}" alt="The camera's picture" decoding="sync" />
      <canvas ref=${canvas} hidden=${!masked} />
      <figcaption>
        <span class=${moving ? "now" : ""}>
          ${moving ? "Live" : "Earlier picture"}
          ${preview.position_m != null && ` · ${amount(preview.position_m, 1, "m")}`}
        </span>
        <label hidden=${!masks}><input type="checkbox" checked=${masked} onChange=${() => setMasked(!masked)} />
          Mark the nearest row</label>
      </figcaption>
    </figure>`;
}
