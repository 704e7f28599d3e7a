// The charts of fruit, net and cover: counts and values, along the row and week by week.

import { Chart, Unseen, extent, points, weekTicks } from "./axes.js";
import { html } from "./vendor/htm-preact.js";
import { TASKS, brief, reading, weekIndex, weekName, wordName } from "./words.js";

const HEIGHT = 170;
const MOST_STRETCHES = 110; // so that a row of 100 m is shown metre by metre
const WIDEST_BAR_PX = 64;

/** A word's colour: its place among the task's own words, or grey. */
export const shade = (task, word) => `${task}-${TASKS[task].words.indexOf(word)} shade`;

/** The row cut into stretches of a round length; null if nothing has a position. */
export function stretchesOf(records) {
  const placed = records.filter(({ position_m }) => position_m != null);
  if (!placed.length) return null;
  const positions = placed.map(({ position_m }) => position_m).sort((a, b) => a - b);
  const [low, high] = [positions[0], positions.at(-1)];
  const lengths = Array.from({ length: 10 }, (_, power) => [0.5, 1, 2].map((step) => step * 10 ** power)).flat();
  const length = lengths.find((one) => (high - low) / one < (one < 1 ? MOST_STRETCHES / 4 : MOST_STRETCHES));
  const [first, last] = [low, high].map((metres) => Math.floor(metres / length));
  const stretches = Array.from({ length: last - first + 1 }, (_, index) => ({
    ends: [(first + index) * length, (first + index + 1) * length],
    records: [],
  }));
  for (const record of placed) stretches[Math.floor(record.position_m / length) - first].records.push(record);
  return { length, stretches, span: [first * length, (last + 1) * length] };
}

/** One bar of several colours; `parts` are [word, value] pairs from the bottom up. */
function Stack({ task, parts, left, right, y }) {
  const width = Math.min(WIDEST_BAR_PX, Math.max(1, 0.84 * (right - left)));
  let below = 0;
  return parts.map(([word, value]) => {
    const [bottom, top] = [y(below), y((below += value))];
    return html`<rect class=${shade(task, word)} x=${(left + right - width) / 2} width=${width} y=${top}
      height=${bottom - top} />`;
  });
}

const sum = (values) => values.reduce((a, b) => a + b, 0);
const heightOf = (parts) => sum(parts.map(([, value]) => value));
const listed = (parts) => parts.map(([word, value]) => `${brief(value)} ${wordName(word).toLowerCase()}`).join(", ");

/** Along the row. A tap chooses a stretch. */
function RowChart({ label, row, gaps, ySpan, chosen, onChoose, say, marks }) {
  const draw = (x, y, box) => html`
    <${Unseen} gaps=${gaps} x=${x} box=${box} />
    ${marks(x, y)}
    ${row.stretches.map(
      ({ ends: [from, to] }, index) => html`
      <rect class="stretch tappable" x=${x(from)} width=${x(to) - x(from)} y=${box.top} height=${box.bottom - box.top}
        aria-selected=${chosen?.[0] === from} onClick=${() => onChoose(chosen?.[0] === from ? null : [from, to])}>
        <title>${brief(from)} to ${brief(to)} m: ${say(index)}</title></rect>`,
    )}`;
  return html`<${Chart} label=${label} height=${HEIGHT} xSpan=${row.span} ySpan=${ySpan} xUnit=" m" draw=${draw} />`;
}

export function CountsAlong({ task, words, row, ...rest }) {
  const stacks = row.stretches.map(({ records }) =>
    words.map((word) => [word, records.filter((record) => record.word === word).length]),
  );
  const marks = (x, y) =>
    row.stretches.map(
      ({ ends }, index) => html`
      <${Stack} task=${task} parts=${stacks[index]} left=${x(ends[0])} right=${x(ends[1])} y=${y} />`,
    );
  return html`<${RowChart} label="Counts along the row" row=${row} marks=${marks} ...${rest}
    ySpan=${[0, Math.max(4, 1.1 * Math.max(...stacks.map(heightOf)))]} say=${(index) => listed(stacks[index])} />`;
}

/** Every record as a dot, under a line through each stretch's mean. */
export function ValuesAlong({ measure, row, ...rest }) {
  const { key } = measure;
  const measured = row.stretches.map(({ records }) => records.filter((record) => record[key] != null));
  const mean = (records, name) => (records.length ? sum(records.map((one) => one[name])) / records.length : null);
  const dots = measured.flat();
  if (!dots.length) return null;
  const line = measured.filter((records) => records.length).map((some) => [mean(some, "position_m"), mean(some, key)]);
  const marks = (x, y) => html`
    <path class="cloud ${dots.length < 200 ? "few" : ""}"
      d=${dots.map((dot) => `M${points([[x(dot.position_m), y(dot[key])]])}h0`).join("")} />
    <polyline class="median" points=${points(line.map(([at, value]) => [x(at), y(value)]))} />`;
  return html`<${RowChart} label="${measure.name} along the row" row=${row} marks=${marks} ...${rest}
    ySpan=${extent(dots.map((dot) => dot[key]))} say=${(index) => reading(mean(measured[index], key), measure)} />`;
}

function WeekChart({ weeks, ...rest }) {
  const names = weeks.map(({ week }) => week);
  const xSpan = [weekIndex(names[0]) - 0.5, weekIndex(names.at(-1)) + 0.5];
  return html`<${Chart} height=${HEIGHT} xSpan=${xSpan} xTicks=${weekTicks(names, xSpan)} ...${rest} />`;
}

/** `of` is "per_m" or "counts". */
export function CountsByWeek({ task, words, weeks, of }) {
  const stacks = weeks.map((week) =>
    words.map((word) => [word, new Map(Object.entries(week[of] ?? {})).get(word) ?? 0]),
  );
  const draw = (x, y) =>
    weeks.map(({ week }, index) => {
      const [left, right] = [-0.5, 0.5].map((side) => x(weekIndex(week) + side));
      return html`<g><title>${weekName(week)}: ${listed(stacks[index])}</title>
        <${Stack} task=${task} parts=${stacks[index]} left=${left} right=${right} y=${y} /></g>`;
    });
  return html`<${WeekChart} label="Counts by week" weeks=${weeks} draw=${draw}
    ySpan=${[0, Math.max(4, 1.1 * Math.max(...stacks.map(heightOf)))]} />`;
}

export function MeansByWeek({ measure, weeks, now }) {
  const measured = weeks.filter(({ means }) => means[measure.key] != null);
  if (!measured.length) return html`<p class="hint">Not measured in these weeks.</p>`;
  function draw(x, y) {
    const at = ({ week, means }) => [x(weekIndex(week)), y(means[measure.key])];
    return html`
      <polyline class="median" points=${points(measured.map(at))} />
      ${measured.map(
        (one) => html`
        <circle class="point" transform="translate(${at(one)})" r=${one.week === now ? 4.5 : 2.5}>
          <title>${weekName(one.week)}: ${reading(one.means[measure.key], measure)}</title></circle>`,
      )}`;
  }
  const values = measured.map(({ means }) => means[measure.key]);
  return html`<${WeekChart} label="${measure.name} by week" weeks=${weeks} draw=${draw}
    ySpan=${extent(
      values.flatMap((value) => [0.9 * value, 1.1 * value]),
      0,
    )} />`;
}
