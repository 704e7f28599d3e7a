// One plant: as a small card, and in full.

import { Card, Facts, IconButton, MeasureTile, Notice, Pill, usePictureAddress } from "./parts.js";
import { html } from "./vendor/htm-preact.js";
import { MEASURES, SCALES, amount, number, oddities, plantNumber, sentence } from "./words.js";

function Picture({ head }) {
  const pictureAddress = usePictureAddress();
  if (head.picture == null) return html`<div class="portrait none">No picture kept</div>`;
  return html`<img class="portrait" src=${pictureAddress(head.picture)}
    alt="Plant ${plantNumber(head)}, with its measurements" />`;
}

export const PlantCard = ({ head, href }) => html`
  <a class="plant" href=${href}>
    <${Picture} head=${head} />
    <span><strong>Plant ${plantNumber(head)}</strong>${amount(head.position_m, 1, "m")}</span>
    <span>Stem<b>${amount(head.stem_diameter_mm, 1, "mm")}</b></span>
    <span>Flowering<b>${amount(head.flowering_height_mm, 0, "mm")}</b></span>
    ${oddities(head)
      .slice(0, 1)
      .map((text) => html`<${Pill} tone="warn" text=${text} />`)}
  </a>`;

export function PlantPanel({ head, target, before, after, onSelect }) {
  const tools = html`
    <div class="tools">
      <${IconButton} icon="back" label="Previous plant" disabled=${!before} onClick=${() => onSelect(before)} />
      <${IconButton} icon="next" label="Next plant" disabled=${!after} onClick=${() => onSelect(after)} />
    </div>`;
  const odd = oddities(head);
  const items = [
    ["Open flowers", number(head.open_flowers)],
    ["Leaf area", amount(head.leaf_area_cm2, 0, "cm²")],
    ["Tip height", amount(head.tip_height_m, 2, "m")],
    ["From the camera", amount(head.distance_m, 2, "m")],
    ["Scale", SCALES[head.scale_source]],
    ["Confidence", amount(head.confidence && 100 * head.confidence, 0, "%")],
  ];
  const place = head.position_m == null ? "Position not measured" : `${amount(head.position_m, 2, "m")} along the row`;
  return html`
    <${Card} title="Plant ${plantNumber(head)}" hint=${place} tools=${tools} kind="panel">
      <div class="detail">
        <${Picture} head=${head} />
        <div>
          ${odd.length > 0 && html`<${Notice} title="Stands out:">${sentence(odd.join(", ").toLowerCase())}<//>`}
          <div class="pair">
            ${MEASURES.map(
              (measure) => html`
              <${MeasureTile} measure=${measure} value=${head[measure.key]} target=${target} />`,
            )}
          </div>
          <${Facts} items=${items} />
          ${head.note && html`<p class="note">${sentence(head.note)}</p>`}
        </div>
      </div>
    <//>`;
}
