// Starts and stops a pass.

import { post, useAction } from "./hooks.js";
import { Choice, Dialog, Field, Icon, Notice } from "./parts.js";
import { html, useState } from "./vendor/htm-preact.js";
import { sentence } from "./words.js";

const SIDES = [
  ["left", "Left"],
  ["right", "Right"],
];
const DIRECTIONS = [
  ["up", "Up the row (metres rise)"],
  ["down", "Down the row (metres fall)"],
];

async function send(robot, command) {
  const answer = await post("api/command", { robot: robot.name, command });
  if (!answer.ok) throw new Error(sentence(answer.error ?? "the robot refused"));
}

export function Control({ robot, places }) {
  const [asking, setAsking] = useState(false);
  const stop = useAction();
  const running = robot.state?.current_pass || robot.state?.state === "scanning";
  return html`
    ${
      running
        ? html`<button class="danger" disabled=${stop.busy}
          onClick=${() => stop.run(() => send(robot, { action: "stop" }))}>
          <${Icon} name="stop" />${stop.busy ? "Stopping…" : "Stop the pass"}</button>`
        : html`<button class="primary" onClick=${() => setAsking(true)}><${Icon} name="play" />Start a pass</button>`
    }
    ${running && stop.error && html`<${Notice} tone="bad" title="Not stopped.">${stop.error}<//>`}
    ${asking && html`<${StartForm} robot=${robot} places=${places} onClose=${() => setAsking(false)} />`}`;
}

function StartForm({ robot, places, onClose }) {
  const start = useAction();
  const blank = { row: "", side: "left", direction: "up", from: "0" };
  const usual = robot.state?.tasks ?? ["heads"];
  const [form, setForm] = useState({ ...blank, tasks: usual, greenhouse: robot.latest?.greenhouse ?? "" });
  const bind = (key) => ({ value: form[key], onChange: (value) => setForm((last) => ({ ...last, [key]: value })) });

  function submit() {
    const { row, side, direction } = form;
    const greenhouse = form.greenhouse.trim() || undefined; // the robot's own setting then holds
    const command = { action: "start", greenhouse, row, side, direction, start_position_m: Number(form.from) };
    if (String(form.tasks) !== String(usual)) command.tasks = form.tasks; // an older robot would refuse the key
    start.run(() => send(robot, command).then(onClose));
  }

  // From 0 m, a pass down the row would put every plant at a negative position.
  const turn = (direction) => setForm({ ...form, direction, from: direction === "up" ? "0" : "" });
  const toggle = (task) =>
    setForm({ ...form, tasks: Object.keys(places.tasks).filter((one) => form.tasks.includes(one) !== (one === task)) });
  return html`
    <${Dialog} title="Start a pass with ${robot.name}" onSubmit=${submit} onClose=${onClose}
      hint="This starts the scanner; it does not drive the robot. Use the same names every week.">
      <div class="form">
        <${Field} label="Row" required autofocus maxlength="64" ...${bind("row")} />
        <${Choice} label="Side" options=${SIDES} ...${bind("side")} />
        <${Choice} label="Direction" options=${DIRECTIONS} value=${form.direction} onChange=${turn} />
        <${Field} label="Starting at (m along the row)" type="number" step="any" required ...${bind("from")} />
        <${Field} label="Greenhouse" kind="wide" maxlength="64" list="greenhouses" placeholder="As set on the robot"
          ...${bind("greenhouse")} />
        <datalist id="greenhouses">${places.greenhouses.map(
          ({ name }) =>
            name &&
            html`
          <option value=${name} />`,
        )}</datalist>
        <fieldset class="wide">
          <legend>Measure</legend>
          ${Object.entries(places.tasks).map(
            ([task, { title }]) => html`
            <label class="check">
              <input type="checkbox" checked=${form.tasks.includes(task)} onChange=${() => toggle(task)} />${title}
            </label>`,
          )}
        </fieldset>
      </div>
      ${start.error && html`<${Notice} tone="bad" title="Not started.">${start.error}<//>`}
      <footer>
        <button type="button" onClick=${onClose}>Cancel</button>
        <button class="primary" disabled=${start.busy || !form.tasks.length}>
          ${start.busy ? "Asking the robot…" : "Start"}</button>
      </footer>
    <//>`;
}
