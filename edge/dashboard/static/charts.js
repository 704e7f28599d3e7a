// The balance chart, the weekly medians, a row's profile and the small trend line.

import { Chart, TargetBand, Unseen, extent, linear, points, weekTicks } from "./axes.js";
import { html } from "./vendor/htm-preact.js";
import { DIAMETER, FLOWERING, amount, gapEnds, plantNumber, weekIndex, weekName, weekNumber } from "./words.js";

const TRAIL_WEEKS = 6;
const LABEL_ROOM_PX = 24;

/** Without the farthest fortieth at each end, which would leave the trail little room. */
function bulk(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const cut = Math.floor(sorted.length / 40);
  return [sorted[cut], sorted.at(-1 - cut)];
}

export function BalanceChart({ crop, height }) {
  const { target, dots } = crop;
  const trail = crop.trail.filter((week) => week[DIAMETER.key] && week[FLOWERING.key]).slice(-TRAIL_WEEKS);
  const span = ({ key }, column) => {
    const around = extent(target[key], 0.4);
    return extent([...around, ...trail.map((week) => week[key].median), ...bulk(dots.map((dot) => dot[column]))], 0.08);
  };
  const [xSpan, ySpan] = [span(FLOWERING, 1), span(DIAMETER, 0)];

  function draw(x, y, box) {
    const [[left, right], [bottom, top]] = [target[FLOWERING.key].map(x), target[DIAMETER.key].map(y)];
    const at = (week) => [x(week[FLOWERING.key].median), y(week[DIAMETER.key].median)];
    const inside = ([dotX, dotY]) => dotX > box.left && dotX < box.right && dotY > box.top && dotY < box.bottom;
    const cloud = dots.map(([diameter, flowering]) => [x(flowering), y(diameter)]).filter(inside);
    const labelled = [];
    for (const week of [...trail].reverse()) {
      const [weekX, weekY] = at(week);
      if (labelled.map(at).every(([otherX, otherY]) => Math.hypot(otherX - weekX, otherY - weekY) > LABEL_ROOM_PX))
        labelled.push(week);
    }
    const corner = (text, east, north) =>
      html`<text class="corner" x=${east ? box.right - 6 : box.left + 6} y=${north ? box.top + 14 : box.bottom - 8}
        text-anchor=${east ? "end" : "start"}>${text}</text>`;
    return html`
      <rect class="target outlined" x=${left} y=${top} width=${right - left} height=${bottom - top} rx="4" />
      <path class="cloud ${cloud.length < 100 ? "few" : ""}" d=${cloud.map((dot) => `M${points([dot])}h0`).join("")} />
      <text class="target-name" x=${left + 7} y=${top + 16}>Target</text>
      ${corner("Vigorous, generative", false, true)}${corner("Vigorous, vegetative", true, true)}
      ${corner("Weak, generative", false, false)}${corner("Weak, vegetative", true, false)}
      <polyline class="trail" points=${points(trail.map(at))} />
      ${trail.map((week) => {
        const [now, named] = [week.week === crop.week, labelled.includes(week)];
        const values = [DIAMETER, FLOWERING].map(({ key, digits }) => amount(week[key].median, digits, "mm"));
        return html`
          <g class="week ${now ? "now" : ""}" transform="translate(${at(week)})">
            <title>${weekName(week.week)}: stem ${values[0]}, flowering height ${values[1]}</title>
            <circle r=${now ? 14 : named ? 10.5 : 3.5} />${
              named &&
              html`
              <text y="4" text-anchor="middle">${weekNumber(week.week)}</text>`
            }
          </g>`;
      })}`;
  }
  return html`<${Chart} label="Balance chart" height=${height} xSpan=${xSpan} ySpan=${ySpan} draw=${draw}
    xTitle="Flowering height (mm)" yTitle="Stem diameter (mm)" />`;
}

export function WeeksChart({ crop, measure, height }) {
  const weeks = crop.trail
    .filter((week) => week[measure.key])
    .map(({ week, [measure.key]: spread }) => ({ week, at: weekIndex(week), ...spread }));
  const range = crop.target[measure.key];
  const xSpan = extent(
    crop.trail.map(({ week }) => weekIndex(week)),
    0.03,
  );
  const ySpan = extent([...range, ...weeks.flatMap(({ q1, q3 }) => [q1, q3])]);
  const xTicks = weekTicks(
    crop.trail.map(({ week }) => week),
    xSpan,
  );
  const say = (value) => amount(value, measure.digits, "mm");
  function draw(x, y, box) {
    const line = (key) => weeks.map((week) => [x(week.at), y(week[key])]);
    return html`
      <${TargetBand} range=${range} y=${y} box=${box} />
      <polygon class="spread ${weeks.length === 1 ? "alone" : ""}"
        points=${points([...line("q1"), ...line("q3").reverse()])} />
      <polyline class="median" points=${points(line("median"))} />
      ${weeks.map(
        ({ week, at, q1, median, q3 }) => html`
        <circle class="point" cx=${x(at)} cy=${y(median)} r=${week === crop.week ? 4.5 : 2.5}>
          <title>${weekName(week)}: ${say(median)}; half of the plants between ${say(q1)} and ${say(q3)}</title>
        </circle>`,
      )}`;
  }
  return html`<${Chart} label="${measure.name} by week" height=${height} xSpan=${xSpan} ySpan=${ySpan} xTicks=${xTicks}
    draw=${draw} />`;
}

/** Every plant's value along the row. A tap chooses the nearest plant. */
export function ProfileChart({ pass, measure: { key, name, digits }, selected, onSelect }) {
  const placed = pass.heads.filter((head) => head.position_m != null);
  const heads = placed.filter((head) => head[key] != null);
  const gaps = pass.gaps.filter(gapEnds);
  const xSpan = extent([...placed.map((head) => head.position_m), ...gaps.flatMap(gapEnds)], 0.03);
  const ySpan = extent([...pass.target[key], ...heads.map((head) => head[key])], 0.12);
  function draw(x, y, box) {
    function choose({ currentTarget, clientX, clientY }) {
      const { left, top } = currentTarget.ownerSVGElement.getBoundingClientRect();
      const away = (head) => Math.hypot(x(head.position_m) + left - clientX, y(head[key]) + top - clientY);
      if (heads.length) onSelect(heads.reduce((a, b) => (away(b) < away(a) ? b : a)));
    }
    return html`
      <g class="tappable" onClick=${choose}>
        <rect fill="transparent" x=${box.left} width=${box.right - box.left} height=${box.bottom} />
        <${TargetBand} range=${pass.target[key]} y=${y} box=${box} />
        <${Unseen} gaps=${gaps} x=${x} box=${box} />
        ${heads.map(
          (head) => html`
          <circle class="plant-dot ${head.odd[key] ? "odd" : ""}" cx=${x(head.position_m)} cy=${y(head[key])}
            r=${head.odd[key] || heads.length < 60 ? 4.5 : 2.6}>
            <title>Plant ${plantNumber(head)}: ${amount(head[key], digits, "mm")}</title>
          </circle>`,
        )}
        ${
          heads.includes(selected) &&
          html`
          <circle class="chosen" cx=${x(selected.position_m)} cy=${y(selected[key])} r="8.5" />`
        }
      </g>`;
  }
  return html`<${Chart} label="${name} along the row" height=${170} xSpan=${xSpan} ySpan=${ySpan} xUnit=" m"
    draw=${draw} />`;
}

/** A row's median and spread over the weeks, on the scales that all rows share. */
export function Trend({ weeks, measure: { key }, xSpan, ySpan, range }) {
  const [width, height] = [120, 32];
  const [x, y] = [linear(xSpan, [3, width - 3]), linear(ySpan, [height, 0])];
  const line = (part) =>
    Object.entries(weeks)
      .filter(([, week]) => week[key])
      .map(([name, week]) => [x(weekIndex(name)), y(week[key][part])])
      .sort((a, b) => a[0] - b[0]);
  const [lastX, lastY] = line("median").at(-1) ?? [];
  return html`
    <svg class="trend" viewBox="0 0 ${width} ${height}" aria-hidden="true">
      <${TargetBand} range=${range} y=${y} box=${{ left: 0, right: width }} />
      <polygon class="spread" points=${points([...line("q1"), ...line("q3").reverse()])} />
      <polyline class="median" points=${points(line("median"))} />
      ${lastX != null && html`<circle class="point" cx=${lastX} cy=${lastY} r="2" />`}
    </svg>`;
}
