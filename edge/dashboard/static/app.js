// The frame of the page: its tabs, and the notices that concern every view.

import { CropView } from "./crop.js";
import { ExportView } from "./export.js";
import { link, useJson, useRoute } from "./hooks.js";
import { LiveView } from "./live.js";
import { Icon, Notice, Pill, Stored, Waiting } from "./parts.js";
import { RowView } from "./row.js";
import { taskView } from "./task.js";
import { html, render, useEffect, useMemo } from "./vendor/htm-preact.js";
import { TASKS, capital, count } from "./words.js";

const EXTRA_TASKS = Object.keys(TASKS).filter((task) => task !== "heads"); // each gets its tab with its first pass
const TASK_VIEWS = Object.fromEntries(EXTRA_TASKS.map((task) => [task, taskView(task)]));
const VIEWS = { live: LiveView, row: RowView, crop: CropView, ...TASK_VIEWS, export: ExportView };

/** A view of one task chooses among that task's passes only. */
const placesFor = (view, places) => places?.tasks[view === "row" || view === "crop" ? "heads" : view] ?? places;

function connection({ data, error }) {
  if (error) return { tone: "bad", text: "Not updating" };
  if (!data?.broker) return { tone: "quiet", text: data ? "No broker" : "Loading" };
  if (!data.broker.connected) return { tone: "bad", text: "Not connected" };
  const faults = data.robots.filter(({ online, state }) => online && state?.state === "fault").length;
  return faults ? { tone: "bad", text: `Fault on ${count(faults, "robot")}` } : { tone: "good", text: "Connected" };
}

function Notices({ live, lost, latest }) {
  const simulated = latest?.source === "simulated" || live.robots.some(({ state }) => state?.source === "simulated");
  const { broker } = live;
  return html`
    ${
      lost &&
      html`<${Notice} tone="bad" title="This page has lost contact with the dashboard.">
      What you see may be out of date. It carries on by itself when the dashboard is back.<//>`
    }
    ${
      !lost &&
      broker &&
      (broker.problem || !broker.connected) &&
      html`<${Notice} tone="bad" title="No news from the robots.">
        ${broker.problem || "Connecting to the broker."} Stored passes can still be opened.<//>`
    }
    ${
      live.store_problem &&
      html`<${Notice} tone="bad" title="New measurements cannot be saved.">
      ${live.store_problem} They wait at the broker; check the free space on this computer.<//>`
    }
    ${
      simulated &&
      html`<${Notice} tone="plain" title="This drive is simulated.">
      The plants were rendered by a computer; the scanner measures them as it would a real row.<//>`
    }`;
}

function App() {
  const route = useRoute();
  const name = Object.hasOwn(VIEWS, route.view) ? route.view : "live";
  const live = useJson("api/live", undefined, 200);
  const { identity, revision, broker } = live.data ?? {};
  const places = useJson("api/places", `${identity} ${revision}`, 500);
  const stored = useMemo(() => ({ identity, revision }), [identity, revision]);
  const news = name === "live" && { live: live.data, connected: !live.error && broker?.connected };
  // News comes five times a second, and only Live is drawn again for it.
  const view = useMemo(
    () => html`<${VIEWS[name]} key=${identity + name} query=${route.query} places=${placesFor(name, places.data)}
      ...${news} />`,
    [route, places.data, identity, news],
  );
  const tabs = Object.keys(VIEWS).filter(
    (tab) => tab === name || !EXTRA_TASKS.includes(tab) || places.data?.tasks[tab].latest,
  );
  useEffect(() => {
    document.title = `${capital(name)} · trusscan`;
    scrollTo(0, 0);
  }, [name]);
  return html`
    <header class="bar">
      <a class="brand" href="#/live"><img src="static/logo.svg" alt="" /><span>trusscan</span></a>
      <nav aria-label="Views">
        ${tabs.map(
          (tab) => html`
            <a href=${link(tab)} aria-current=${tab === name ? "page" : null}>
              <${Icon} name=${tab} />${capital(tab)}</a>`,
        )}
      </nav>
      <${Pill} ...${connection(live)} />
    </header>
    <main>
      ${
        live.data && places.data
          ? html`
            <${Notices} live=${live.data} lost=${live.error} latest=${places.data.latest} />
            <${Stored.Provider} value=${stored}>${view}<//>`
          : html`<${Waiting} error=${live.error || places.error} />`
      }
    </main>`;
}

render(html`<${App} />`, document.getElementById("app"));
