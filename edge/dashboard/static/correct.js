// Renames or removes a stored pass.

import { link, post, useAction } from "./hooks.js";
import { Dialog, Field, Notice } from "./parts.js";
import { html, useState } from "./vendor/htm-preact.js";
import { placeName, sentence, when } from "./words.js";

export function CorrectPass({ pass, view, onClose }) {
  const { pass_id, greenhouse, row, side } = pass;
  const [place, setPlace] = useState({ greenhouse, row, side });
  const [removing, setRemoving] = useState(false);
  const change = useAction();
  const field = (key, label, kind) => html`
    <${Field} label=${label} kind=${kind} maxlength="64" value=${place[key]}
      onChange=${(value) => setPlace((last) => ({ ...last, [key]: value }))} />`;
  const submit = () =>
    change.run(async () => {
      await (removing ? post("api/remove", { pass_id }) : post("api/move", { pass_id, place }));
      onClose();
      location.replace(link(view, removing ? {} : { pass_id }));
    });
  const hint = removing
    ? `${placeName(pass)}, ${when(pass.time)}: everything that it measured leaves the dashboard and its exports. ` +
      "Only importing its folder brings it back."
    : "For a pass that was started under the wrong name. Everything that it measured moves with it.";
  return html`
    <${Dialog} title=${removing ? "Remove this pass?" : "Correct this pass"} hint=${hint} onSubmit=${submit}
      onClose=${onClose}>
      ${
        !removing &&
        html`<div class="form">
          ${field("row", "Row")}${field("side", "Side")}${field("greenhouse", "Greenhouse", "wide")}</div>`
      }
      ${change.error && html`<${Notice} tone="bad" title="Not changed.">${sentence(change.error)}<//>`}
      <footer>
        ${!removing && html`<button type="button" class="apart" onClick=${() => setRemoving(true)}>Remove…</button>`}
        <button type="button" onClick=${onClose}>Cancel</button>
        <button class=${removing ? "danger" : "primary"} disabled=${change.busy}>
          ${removing ? "Remove the pass" : "Save"}</button>
      </footer>
    <//>`;
}
