// Numbers, dates and states, in the grower's words.

export const DIAMETER = { key: "stem_diameter_mm", name: "Stem diameter", digits: 1 };
export const FLOWERING = { key: "flowering_height_mm", name: "Flowering height", digits: 0 };
export const MEASURES = [DIAMETER, FLOWERING];

/**
 * Each task's view, and its records in the singular and plural. For the further ones: the `words` that sort them,
 * in the order of their colours; what is `counted`, which may be `only` those of one word; and whose `share` is told.
 * A measure that is `charted` takes the place of the counts' charts.
 */
export const TASKS = {
  heads: { view: "row", nouns: ["plant", "plants"] },
  fruit: {
    view: "fruit",
    nouns: ["fruit", "fruit"],
    words: ["ripe", "turning", "green"],
    counted: "Fruit",
    share: "ripe",
    perMetre: true,
  },
  net: {
    view: "net",
    nouns: ["melon", "melons"],
    words: ["netted", "smooth"],
    counted: "Melons",
    share: "netted",
    hint: "Density and uniformity are the mean and the spread of the islands' areas: smaller is better.",
  },
  cover: {
    view: "cover",
    nouns: ["record", "records"],
    words: ["plant", "stretch"],
    counted: "Plants",
    only: "plant",
    charted: "cover_percent",
  },
};

/** The words that occur in any of these totals, the task's own first. */
export function wordsOf(task, totals) {
  const found = new Set(totals.flatMap(({ counts }) => Object.keys(counts)));
  return [...new Set([...TASKS[task].words, ...found])].filter((word) => found.has(word));
}

const formats = [0, 1, 2].map(
  (digits) => new Intl.NumberFormat(undefined, { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);
const dates = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" });

export const number = (value, digits = 0) =>
  value == null ? "–" : formats[digits].format(value).replace(/^-(?=[0.,]+$)/, "");
export const brief = (value) => (value || 0).toLocaleString(undefined, { maximumFractionDigits: 2 });
export const amount = (value, digits, unit) => (value == null ? "–" : `${number(value, digits)} ${unit}`);
export const reading = (value, { digits, unit }) => amount(value, digits, unit).trim();
export const titled = ({ name, unit }) => (unit ? `${name} (${unit})` : name);
export const wordName = (word) => capital(word || "not known");
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const range = ([low, high]) => `${brief(low)}–${brief(high)}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capital(text).replace(/(?<![.!?])$/, ".");

/** By the robot's wall clock, which also decides the week. */
export const when = (time) => dates.format(new Date(`${time.slice(0, 19)}Z`));
export const weekNumber = (week) => Number(week.slice(6));
export const weekName = (week) => `Week ${weekNumber(week)}, ${week.slice(0, 4)}`;

/** Weeks since 1970, so that a week without a scan leaves room in a chart. */
export function weekIndex(week) {
  const january4 = Date.UTC(Number(week.slice(0, 4)), 0, 4) / 86_400_000; // always in week 1
  return Math.floor((january4 + 3) / 7) + weekNumber(week) - 1;
}

export const houseName = (name) => name || "Unnamed greenhouse";
export const rowName = (row) => (row ? `Row ${row}` : "Unnamed row");
export const placeName = ({ row, side }) => rowName(row) + (side ? `, ${side} side` : "");
export const plantNumber = (head) => head.id.match(/-0*(\d{1,4})$/)?.[1] ?? head.id;

/** "low", "on" or "high" against the target's range. */
export const standing = (value, [low, high]) =>
  value == null ? null : value < low ? "low" : value > high ? "high" : "on";

const BALANCE = {
  stem_diameter_mm: { low: "weak", high: "vigorous" },
  flowering_height_mm: { low: "generative", high: "vegetative" },
};

/** What the two medians say of the crop. One alone never shows balance. */
export function verdict(spreads, target) {
  const ways = MEASURES.map(({ key }) => standing(spreads[key]?.median, target[key]));
  const words = MEASURES.map(({ key }, index) => BALANCE[key][ways[index]]).filter(Boolean);
  if (words.length) return { text: capital(words.join(" and ")), tone: "warn" };
  return ways.every(Boolean) ? { text: "Balanced", tone: "good" } : { text: "Not measured", tone: "quiet" };
}

const ODDITIES = {
  stem_diameter_mm: { low: "Thin stem", high: "Thick stem" },
  flowering_height_mm: { low: "Flowers near the tip", high: "Flowers far down" },
};
export const oddities = (head) => Object.entries(head.odd).map(([key, way]) => ODDITIES[key][way]);

const GAPS = {
  missing: "No pictures",
  blur: "Blurred",
  glare: "Glare",
  dark: "Too dark",
  lost: "Lost track",
  empty: "No plant found",
};
export const gapName = (gap) => (Object.hasOwn(GAPS, gap.reason) ? GAPS[gap.reason] : capital(gap.reason));
export const gapEnds = (gap) =>
  gap.from_m == null || gap.to_m == null ? null : [gap.from_m, gap.to_m].sort((a, b) => a - b);

export const SCALES = {
  depth: "Depth camera",
  motion: "Robot's travel",
  configured: "Configured distance",
  none: "None, so no millimetres",
};
export const ENDINGS = {
  aborted: "This pass was aborted, so it may cover only part of the row.",
  interrupted: "This pass was cut short when the robot's service stopped.",
  fault: "This pass ended in a fault.",
};

/** A robot's state as a label, a tone, and whether it can take a command. */
export function robotStatus(robot, connected) {
  if (!connected) return { text: "Out of reach", tone: "quiet" };
  if (robot.online === false) return { text: "Offline", tone: "bad" };
  if (!robot.online) return { text: robot.streaming ? "Playing a recording" : "Recording", tone: "quiet" };
  if (robot.state?.state === "fault") return { text: "Fault", tone: "bad", steerable: true };
  if (robot.silent_s) return { text: "Silent", tone: "warn", steerable: true };
  if (robot.state?.state === "scanning") return { text: "Scanning", tone: "busy", steerable: true };
  return { text: "Ready", tone: "good", steerable: true };
}

/** Where numbers are written with a comma, Excel also expects semicolons between cells. */
export const ownDecimal = number(0.5, 1).includes(",") ? "comma" : "point";
