// The records of fruit, net or cover, as cards with their pictures.

import { PassCsv } from "./pass.js";
import { Card, Choice, Empty, usePictureAddress } from "./parts.js";
import { html, useState } from "./vendor/htm-preact.js";
import { amount, brief, number, reading, sentence, wordName, wordsOf } from "./words.js";

const A_PAGE = 12;

export function FindingCards({ task, records, measures }) {
  const pictureAddress = usePictureAddress();
  const card = (record) => html`
    <div class="plant" key=${record.id} title=${record.id}>
      ${
        record.picture == null
          ? html`<div class="portrait none">No picture kept</div>`
          : html`<img class="portrait" src=${pictureAddress(record.picture)} alt=${wordName(record.word)} />`
      }
      <span><strong>${wordName(record.word)}</strong>${amount(record.position_m, 2, "m")}</span>
      ${measures.map(
        (one) => record[one.key] != null && html`<span>${one.name}<b>${reading(record[one.key], one)}</b></span>`,
      )}
      ${record.note && html`<small>${sentence(record.note)}</small>`}
    </div>`;
  return html`<div class="plants findings of-${task}">${records.map(card)}</div>`;
}

/** A pass's records: all, or those of one `stretch` of the row. */
export function Gallery({ task, pass, measures, measure, stretch, onWholeRow }) {
  const [{ word, order, shown }, set] = useState({ word: null, order: 0, shown: A_PAGE });
  const words = wordsOf(task, [pass.totals]);
  const key = order && measure ? measure.key : "position_m";
  const within = ({ position_m }) =>
    !stretch || (position_m != null && position_m >= stretch[0] && position_m < stretch[1]);
  const records = pass.records
    .filter((record) => within(record) && record.word === (word ?? record.word))
    .sort((a, b) => (a[key] == null) - (b[key] == null) || (order || 1) * (a[key] - b[key]));
  const orders = [[0, "Along the row"]];
  if (measure) orders.push([-1, `${measure.name}, highest first`], [1, `${measure.name}, lowest first`]);
  const tools = html`
    <div class="pickers">
      ${stretch && html`<button onClick=${onWholeRow}>Show the whole row</button>`}
      <${Choice} label="Show" value=${word} options=${[[null, "All"], ...words.map((one) => [one, wordName(one)])]}
        onChange=${(word) => set({ word, order, shown: A_PAGE })} />
      <${Choice} label="Order" value=${order} options=${orders}
        onChange=${(order) => set({ word, order, shown: A_PAGE })} />
      <${PassCsv} task=${task} pass=${pass} />
    </div>`;
  const title = stretch ? `Pictures from ${brief(stretch[0])} to ${brief(stretch[1])} m` : "Pictures";
  const hint = `${number(Math.min(shown, records.length))} of ${number(records.length)}`;
  return html`
    <${Card} title=${title} hint=${hint} tools=${tools}>
      ${
        records.length
          ? html`<${FindingCards} task=${task} records=${records.slice(0, shown)} measures=${measures} />`
          : html`<${Empty}>Nothing was found here.<//>`
      }
      ${
        records.length > shown &&
        html`<div><button onClick=${() => set({ word, order, shown: shown + 4 * A_PAGE })}>Show more</button></div>`
      }
    <//>`;
}
