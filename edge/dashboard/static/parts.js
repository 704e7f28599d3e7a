// The pieces that every view is built from. Users' text goes in only as text, never as markup.

import { createContext, html, useContext, useLayoutEffect, useRef } from "./vendor/htm-preact.js";
import { MEASURES, number, range, standing } from "./words.js";

/** The store's `identity`, and its `revision`, which rises with every change. */
export const Stored = createContext();

export function usePictureAddress() {
  const { identity } = useContext(Stored);
  return (key) => `pictures/${identity}/${key}.jpg`;
}

const ICONS = {
  live: "M3 12h4l3-7 4 14 3-7h4",
  row: "M3 20h18M6 20v-8m6 8V9m6 11v-8M6 12 4 9m2 3 2-3m4 0-2-4m2 4 2-4m4 7-2-3m2 3 2-3",
  crop: "M4 4v16h16M8 15l4-5 3 3 5-7",
  fruit: "M12 7c5-2 8 2 8 6.500S16.500 21 12 21s-8-3-8-7.500S7 5 12 7zm0 0V3m-3.500 6L12 7l3.500 2",
  net: "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0M4.500 7.500l12 12m-9-15 12 12m0-9-12 12m9-15-12 12",
  cover: "M5 19C4 10 9 4 20 4c0 11-6 16-15 15zm-2 2L13 11",
  export: "M12 4v11m-4-4 4 4 4-4M5 20h14",
  import: "M12 15V4M8 8l4-4 4 4M5 20h14",
  alert: "M12 9v4m0 3.500v.010M12 3.500 2.500 20h19z",
  info: "M12 11v5m0-8v.010M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0",
  camera: "M3 8h4l2-3h6l2 3h4v11H3zm12.500 5a3.500 3.500 0 1 1-7 0 3.500 3.500 0 0 1 7 0",
  play: "M8 5v14l11-7z",
  stop: "M7 7h10v10H7z",
  plus: "M12 6v12M6 12h12",
  minus: "M6 12h12",
  back: "m14 6-6 6 6 6",
  next: "m10 6 6 6-6 6",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${ICONS[name]} /></svg>`;

export const IconButton = ({ icon, label, ...rest }) =>
  html`<button type="button" class="square" aria-label=${label} title=${label} ...${rest}>
    <${Icon} name=${icon} /></button>`;

export const Pill = ({ tone, text }) => html`<span class="pill ${tone}">${text}</span>`;

export const Card = ({ title, hint, tools, kind = "", children }) => html`
  <section class="card ${kind}">
    ${title && html`<header><div><h2>${title}</h2>${hint && html`<p class="hint">${hint}</p>`}</div>${tools}</header>`}
    ${children}
  </section>`;

export const Heading = ({ title, pill, hint, children }) => html`
  <div class="heading">
    <div>
      <div class="title"><h1>${title}</h1>${pill && html`<${Pill} ...${pill} />`}</div>
      <p class="hint">${hint}</p>
    </div>
    ${children}
  </div>`;

export const Notice = ({ tone = "warn", title, children }) => html`
  <div class="notice ${tone}" role=${tone === "bad" ? "alert" : "status"}>
    <${Icon} name=${tone === "bad" || tone === "warn" ? "alert" : "info"} />
    <p>${title && html`<strong>${title}</strong>${" "}`}${children}</p>
  </div>`;

/** A form above the page. */
export function Dialog({ title, hint, onSubmit, onClose, children }) {
  const dialog = useRef();
  useLayoutEffect(() => dialog.current.showModal(), []);
  return html`
    <dialog ref=${dialog} onClose=${onClose} aria-label=${title}>
      <form onSubmit=${(event) => (event.preventDefault(), onSubmit())}>
        <h2>${title}</h2><p class="hint">${hint}</p>${children}
      </form>
    </dialog>`;
}

export const Empty = ({ icon, title, children }) => html`
  <div class="empty">
    ${icon && html`<span class="badge"><${Icon} name=${icon} /></span>`}
    ${title && html`<h2>${title}</h2>`}
    <p>${children}</p>
  </div>`;

export const NothingStored = ({ icon, title, children }) => html`
  <${Card}>
    <${Empty} icon=${icon} title=${title}>
      ${children} <a href="#/live">Start a pass</a> or <a href="#/export">import a scan</a>.
    <//>
  <//>`;

/** In place of a view whose data has not come. */
export const Waiting = ({ error }) =>
  error ? html`<${Notice} tone="bad" title="This view cannot be shown.">${error}<//>` : null;

export const Tile = ({ label, value, unit, children }) => html`
  <div class="tile">
    <span class="label">${label}</span>
    <span class="value">${value}${unit && value !== "–" && html`<small> ${unit}</small>`}</span>
    <span class="hint">${children}</span>
  </div>`;

const AGAINST = { low: "Below", on: "On", high: "Above" };

export function MeasureTile({ measure, value, target, label = measure.name }) {
  const way = standing(value, target[measure.key]);
  return html`
    <${Tile} label=${label} value=${number(value, measure.digits)} unit="mm">
      ${way ? html`<i class="dot ${way}" />${AGAINST[way]} target (${range(target[measure.key])})` : "Not measured"}
    <//>`;
}

export const MedianTiles = ({ spreads, target }) =>
  MEASURES.map((measure) => {
    const label = html`${measure.name} <em>median</em>`;
    return html`<${MeasureTile} measure=${measure} label=${label} value=${spreads?.[measure.key]?.median}
      target=${target} />`;
  });

/** `options` are [value, text] pairs; a value may be null or any text. */
export function Choice({ label, value, options, onChange }) {
  const chosen = options.findIndex(([option]) => option === value);
  return html`
    <label class="field">
      <span>${label}</span>
      <select aria-label=${label} value=${chosen} onChange=${(event) => onChange(options[event.target.value][0])}>
        ${options.map(([, text], index) => html`<option value=${index}>${text}</option>`)}
      </select>
    </label>`;
}

export const Field = ({ label, onChange, kind = "", ...rest }) => html`
  <label class="field ${kind}">
    <span>${label}</span>
    <input autocomplete="off" ...${rest} onInput=${(event) => onChange(event.target.value)} />
  </label>`;

/** `items` are [name, text, tone] triples. */
export const Facts = ({ items }) => html`
  <dl class="facts">${items.map(
    ([name, text, tone]) => html`
    <div><dt>${name}</dt><dd class=${tone}>${text}</dd></div>`,
  )}</dl>`;

export const Legend = ({ items }) => html`
  <ul class="legend">${items.map(([kind, text]) => html`<li><i class="dot ${kind}" />${text}</li>`)}</ul>`;
