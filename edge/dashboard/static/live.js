// The Live view: one robot's state, picture, health, mosaic and newest plants.

import { Camera } from "./camera.js";
import { Control } from "./control.js";
import { FindingCards } from "./findings.js";
import { address, link, useJson } from "./hooks.js";
import { Mosaic } from "./mosaic.js";
import { Card, Empty, Facts, Heading, Icon, MedianTiles, Notice, Pill, Tile } from "./parts.js";
import { PlantCard } from "./plant.js";
import { html, useRef } from "./vendor/htm-preact.js";
import { TASKS, amount, capital, count, number, placeName, robotStatus, sentence, when } from "./words.js";

const NEWEST_PLANTS = 12;
const HOT_C = 85; // a Jetson Orin begins to slow itself in the nineties

export function LiveView({ query, places, live, connected }) {
  const { robots, broker, skipped, revision } = live;
  const shown = useRef(); // a robot that comes online must not take the place of the one being steered
  const robot =
    robots.find(({ name }) => name === (query.robot ?? shown.current)) ??
    robots.find(({ online }) => online) ??
    robots[0];
  shown.current = robot?.name;
  return html`
    ${
      robots.length > 1 &&
      html`
      <nav class="fleet" aria-label="Robots">
        ${robots.map(
          (one) => html`
          <a href=${link("live", { robot: one.name })} aria-current=${one === robot ? "true" : null}>
            <strong>${one.name}</strong><${Pill} ...${robotStatus(one, connected)} />
          </a>`,
        )}
      </nav>`
    }
    ${
      robot
        ? html`<${Robot} key=${robot.name} ...${{ robot, places, revision, connected }} />`
        : html`
      <${NoRobot} broker=${broker} />`
    }
    ${
      skipped.count > 0 &&
      html`
      <details class="footnote">
        <summary>Skipped ${count(skipped.count, "message")} that could not be read</summary>
        The last was on ${skipped.last}
      </details>`
    }`;
}

const NoRobot = ({ broker }) => html`
  <${Card}>
    ${
      broker
        ? html`<${Empty} icon="live" title="Waiting for a robot">
          Switch the robot on, and it appears here by itself. If it does not, check that its scanner uses the broker
          ${" "}<code>${broker.address}</code>.<//>`
        : html`<${Empty} icon="live" title="Not listening to robots">
          The dashboard was started without a broker. Stored passes are under <a href="#/row">Row</a> and
          ${" "}<a href="#/crop">Crop</a>.<//>`
    }
  <//>`;

function Robot({ robot, places, revision, connected }) {
  const status = robotStatus(robot, connected);
  const current = status.steerable ? robot.state?.current_pass : null;
  const place = current ?? robot.latest;
  const { data } = useJson(place && address("api/pass", { pass_id: place.pass_id }), revision);
  const pass = data?.pass_id === place?.pass_id ? data : null;
  const hint = place
    ? [`${current ? "Now" : "Last pass"}: ${placeName(place)}`, place.greenhouse, when(place.time)]
        .filter(Boolean)
        .join(" · ")
    : "No pass yet";
  const moving = connected && robot.streaming && (robot.online == null || status.text === "Scanning");
  return html`
    <${Heading} title=${robot.name} pill=${status} hint=${hint}>
      ${status.steerable && html`<${Control} robot=${robot} places=${places} />`}
    <//>
    ${connected && html`<${Troubles} robot=${robot} />`}
    <div class="split live">
      <${Camera} robot=${robot} moving=${moving} idle=${status.text === "Ready"} masks=${pass?.masks ?? true} />
      <div class="stack">
        ${
          pass?.tasks.includes("heads") &&
          html`
          <${Card} kind="tiles three">
            <${Tile} label="Plants" value=${number(pass.heads.length)}>${current ? "So far" : "In the last pass"}<//>
            <${MedianTiles} spreads=${pass.spreads} target=${pass.target} />
          <//>`
        }
        <${Health} stats=${status.steerable ? robot.stats : null} state=${robot.state} />
      </div>
    </div>
    ${pass && html`<${Progress} pass=${pass} places=${places} scanning=${Boolean(current) || moving} />`}`;
}

function Troubles({ robot: { online, state, stats, silent_s } }) {
  if (online === false) {
    return html`<${Notice} tone="bad" title="The robot is offline.">
      It is switched off or out of Wi-Fi range. What it measures meanwhile is sent when it returns.<//>`;
  }
  const board = stats?.board;
  return html`
    ${
      state?.state === "fault" &&
      html`
      <${Notice} tone="bad" title="The robot needs attention.">${sentence(state.reason || "it gave no reason")}<//>`
    }
    ${
      silent_s &&
      html`
      <${Notice} title="The robot has gone quiet.">
        Nothing has come for ${count(silent_s, "second")}. It may be out of Wi-Fi range.<//>`
    }
    ${
      (board?.throttled || board?.temperature_c >= HOT_C) &&
      html`
      <${Notice} title="The robot's computer is ${board.throttled ? "slowing itself down" : "hot"}.">
        Check its fan and power supply, and shade it from the sun.<//>`
    }`;
}

function Health({ stats, state }) {
  if (!stats) return html`<${Card} title="Health" kind="grow"><${Empty}>The robot is not reporting.<//><//>`;
  const { board, camera, latency_ms: latency } = stats;
  const played = state && state.source !== "camera";
  const items = [
    ["Frame rate", stats.fps ? amount(stats.fps, 1, "a second") : state?.current_pass ? "No pictures" : "Not scanning"],
    ["Latency", amount(latency?.p50, 0, "ms")],
    [
      "Temperature",
      board?.temperature_c == null ? "Not reported" : amount(board.temperature_c, 0, "°C"),
      board?.temperature_c >= HOT_C && "warn",
    ],
    [
      "Camera",
      !camera ? "–" : !camera.ok ? "Not working" : played ? "A recording" : "Working",
      camera?.ok === false && "bad",
    ],
    ["Position", played ? "From the recording" : stats.odometry_ok ? "From the wheels" : "From the pictures"],
    ["Waiting to be sent", stats.outbox_depth ? count(stats.outbox_depth, "record") : "Nothing"],
  ];
  return html`<${Card} title="Health" kind="grow"><${Facts} items=${items} /><//>`;
}

function Progress({ pass, places, scanning }) {
  const open = (head) => link("row", { pass_id: pass.pass_id, head: head.id });
  const plants = pass.heads
    .slice(-NEWEST_PLANTS)
    .reverse()
    .map((head) => html`<${PlantCard} key=${head.key} head=${head} href=${open(head)} />`);
  function newest(task) {
    const { view, nouns } = TASKS[task];
    const { title, measures } = places.tasks[task];
    const found = pass.findings[task];
    const more = html`
      <a class="button" href=${link(view, { pass_id: pass.pass_id })}>Open this row<${Icon} name="next" /></a>`;
    const cards = found
      ? html`<${FindingCards} task=${task} records=${found.newest} measures=${measures} />`
      : html`<div class="plants">${plants}</div>`;
    const none = scanning ? `${capital(nouns[1])} appear as the robot passes them.` : `This pass found no ${nouns[1]}.`;
    return html`
      <${Card} title=${found ? title : "Newest plants"} tools=${more}
        hint=${found?.count > 0 && `${count(found.count, ...nouns)}${scanning ? " so far" : ""}, the newest first`}>
        ${(found?.newest ?? plants).length ? cards : html`<${Empty}>${none}<//>`}
      <//>`;
  }
  return html`
    <${Mosaic} key=${pass.pass_id} pass=${pass} height=${220} follow=${scanning}
      title=${scanning ? "The row so far" : "The row"} onSelect=${(head) => location.assign(open(head))} />
    ${pass.tasks.map(newest)}`;
}
