// Scales, ticks and the frame that the charts share.

import { useWidth } from "./hooks.js";
import { html } from "./vendor/htm-preact.js";
import { brief, gapEnds, gapName, weekIndex, weekNumber } from "./words.js";

const MOST_TICKS = 2000;

export const linear =
  ([from, to], [start, end]) =>
  (value) =>
    start + ((value - from) / (to - from || 1)) * (end - start);

/** At most about `most` round numbers within the span. */
export function ticks([low, high], most, leastStep = 0) {
  const rough = Math.max(leastStep, (high - low) / Math.min(MOST_TICKS, Math.max(1, most))) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** The span of the values, with a share of it spare at both ends. */
export function extent(values, spare = 0.1) {
  const known = values.filter((value) => value != null).sort((a, b) => a - b);
  const [low, high] = [known[0], known.at(-1)];
  const margin = (high - low) * spare || (high === low ? 0.5 : 0);
  return [low - margin, high + margin];
}

/** For `xTicks`: as many of these weeks as fit, the last among them. */
export const weekTicks = (weeks, xSpan) => (most) => {
  const step = Math.ceil((xSpan[1] - xSpan[0]) / (1.4 * most));
  const last = weekIndex(weeks.at(-1));
  return weeks.map((week) => [weekIndex(week), `W${weekNumber(week)}`]).filter(([at]) => (last - at) % step === 0);
};

export const points = (pairs) => pairs.map((pair) => pair.map((value) => value.toFixed(1))).join(" ");

/** Axes and a grid around what `draw(x, y, box)` returns. `xTicks(most)` gives [value, text] pairs. */
export function Chart({ label, height, xSpan, ySpan, xTicks, xUnit = "", xTitle, yTitle, draw }) {
  const [element, width] = useWidth();
  const box = { left: yTitle ? 54 : 36, right: width - 14, top: 8, bottom: height - (xTitle ? 46 : 24) };
  const [x, y] = [linear(xSpan, [box.left, box.right]), linear(ySpan, [box.bottom, box.top])];
  const along = xTicks ?? ((most) => ticks(xSpan, most).map((value) => [value, brief(value) + xUnit]));
  return html`
    <div class="chart" ref=${element} style=${{ height }}>
      ${
        width > 0 &&
        html`
        <svg width=${width} height=${height} role="img" aria-label=${label}>
          ${ticks(ySpan, (box.bottom - box.top) / 26).map(
            (value) => html`
            <line class="grid" x1=${box.left} x2=${box.right} y1=${y(value)} y2=${y(value)} />
            <text x=${box.left - 8} y=${y(value) + 4} text-anchor="end">${brief(value)}</text>`,
          )}
          ${along(width / 64).map(
            ([value, text]) => html`
            <text x=${x(value)} y=${box.bottom + 18} text-anchor="middle">${text}</text>`,
          )}
          <line class="axis" x1=${box.left} x2=${box.right} y1=${box.bottom} y2=${box.bottom} />
          ${
            xTitle &&
            html`
            <text class="title" x=${(box.left + box.right) / 2} y=${height - 4} text-anchor="middle">${xTitle}</text>`
          }
          ${
            yTitle &&
            html`
            <text class="title" transform="translate(12 ${box.bottom / 2}) rotate(-90)" text-anchor="middle">
              ${yTitle}</text>`
          }
          ${draw(x, y, box)}
        </svg>`
      }
    </div>`;
}

/** The gaps of a pass, down a chart. */
export const Unseen = ({ gaps, x, box }) =>
  gaps.filter(gapEnds).map((gap) => {
    const [from, to] = gapEnds(gap).map((metres) => Math.max(box.left, Math.min(box.right, x(metres))));
    return html`<rect class="unseen" x=${from} width=${Math.max(2, to - from)} y=${box.top}
      height=${box.bottom - box.top}><title>${gapName(gap)}</title></rect>`;
  });

/** The target's range, across a chart. */
export const TargetBand = ({ range: [low, high], y, box }) =>
  html`<rect class="target" x=${box.left} width=${box.right - box.left} y=${y(high)} height=${y(low) - y(high)} />`;
