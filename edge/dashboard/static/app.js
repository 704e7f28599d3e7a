// The frame of the page: its tabs, and the notices that concern every view.

import { CropView } from "./crop.js";
import { ExportView } from "./export.js";
import { link, useJson, useRoute } from "./hooks.js";
import { LiveView } from "./live.js";
import { Icon, Live, Notice, Pill, Waiting } from "./parts.js";
import { RowView } from "./row.js";
import { html, render, useEffect } from "./vendor/htm-preact.js";
import { capital } from "./words.js";

const VIEWS = { live: LiveView, row: RowView, crop: CropView, export: ExportView };

function connection({ data, error }) {
  if (error) return { tone: "bad", text: "Not updating" };
  if (!data?.broker) return { tone: "quiet", text: data ? "No broker" : "Loading" };
  return data.broker.connected ? { tone: "good", text: "Connected" } : { tone: "bad", text: "Not connected" };
}

function Notices({ live, lost, latest }) {
  const simulated = latest?.source === "simulated" || live.robots.some(({ state }) => state?.source === "simulated");
  const { broker } = live;
  return html`
    ${lost && html`<${Notice} tone="bad" title="This page has lost contact with the dashboard.">
      What you see may be out of date. It carries on by itself when the dashboard is back.<//>`}
    ${!lost && broker && (broker.problem || !broker.connected) &&
      html`<${Notice} tone="bad" title="No news from the robots.">${broker.problem || "Connecting to the broker."} Stored passes can still be opened.<//>`}
    ${live.store_problem && html`<${Notice} tone="bad" title="New measurements cannot be saved.">
      ${live.store_problem} They wait at the broker; check the free space on this computer.<//>`}
    ${simulated && html`<${Notice} tone="plain" title="This drive is simulated.">
      The plants were rendered by a computer; the scanner measures them as it would a real row.<//>`}`;
}

function App() {
  const route = useRoute();
  const name = Object.hasOwn(VIEWS, route.view) ? route.view : "live";
  const live = useJson("api/live", undefined, 200);
  const places = useJson(live.data && "api/places", live.data && `${live.data.identity}${live.data.revision}`, 500);
  useEffect(() => {
    document.title = `${capital(name)} · trusscan`;
    scrollTo(0, 0);
  }, [name]);
  return html`
    <header class="bar">
      <a class="brand" href="#/live"><img src="static/logo.svg" alt="" /><span>trusscan</span></a>
      <nav aria-label="Views">
        ${Object.keys(VIEWS).map(
          (view) => html`<a href=${link(view)} aria-current=${view === name ? "page" : null}><${Icon} name=${view} />${capital(view)}</a>`,
        )}
      </nav>
      <${Pill} ...${connection(live)} />
    </header>
    <main>
      ${live.data && places.data
        ? html`
            <${Live.Provider} value=${{ ...live.data, connected: !live.error && live.data.broker?.connected }}>
              <${Notices} live=${live.data} lost=${live.error} latest=${places.data.latest} />
              <${VIEWS[name]} key=${live.data.identity + name} query=${route.query} places=${places.data} />
            <//>`
        : html`<${Waiting} error=${live.error || places.error} />`}
    </main>`;
}

render(html`<${App} />`, document.getElementById("app"));
