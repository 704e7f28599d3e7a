// The server's JSON, the address bar and an element's width, as state.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "./vendor/htm-preact.js";

const PATIENCE_MS = 10_000;
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

/** A path with its query; null means "not given", and "" is a name like any other. */
export function address(path, values = {}) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value != null)));
  return query ? `${path}?${query}` : path;
}

async function ask(path, options) {
  const url = new URL(path, location.origin + location.pathname); // fetch refuses an address that holds a password
  const response = await fetch(url, options).catch(() => {
    throw new Error("The dashboard does not answer.");
  });
  const content = await response.json().catch(() => ({ error: `The dashboard answered ${response.status}.` }));
  if (!response.ok) throw new Error(content.error);
  return content;
}

export function post(path, content) {
  const body = content instanceof FormData ? content : JSON.stringify(content);
  return ask(path, { method: "POST", headers: { "X-Trusscan": "1" }, body });
}

/** Reads `path` again when `version` changes (always, without one), at most every `restMs`. */
export function useJson(path, version, restMs = 250) {
  const [result, setResult] = useState({});
  const wanted = useRef();
  wanted.current = version;
  useEffect(() => {
    let alive = path != null;
    (async () => {
      for (let have = {}; alive; await sleep(restMs)) {
        const asked = wanted.current;
        if ((asked !== undefined && asked === have.version) || (document.hidden && have.read)) continue;
        try {
          const data = await ask(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
          have = { version: asked, read: true };
          if (alive) setResult({ data });
        } catch (error) {
          if (alive) setResult((last) => ({ ...last, error: error.message }));
          await sleep(1000);
        }
      }
    })();
    return () => (alive = false);
  }, [path]);
  return path == null ? {} : result;
}

/** A request that the user sets off: `run(work)`, and then `busy` or `error`. */
export function useAction() {
  const [state, setState] = useState({});
  async function run(work) {
    setState({ busy: true });
    try {
      setState({ result: await work() });
    } catch (error) {
      setState({ error: error.message });
    }
  }
  return { ...state, run };
}

export const link = (view, values) => address(`#/${view}`, values);
export const go = (view, values) => location.assign(link(view, values));

export function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  const [view, query] = hash.slice(2).split("?");
  return useMemo(() => ({ view, query: Object.fromEntries(new URLSearchParams(query)) }), [hash]);
}

export function useWidth() {
  const box = useRef();
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = () => box.current && setWidth(box.current.clientWidth);
    const watcher = new ResizeObserver(() => requestAnimationFrame(measure));
    watcher.observe(box.current);
    measure();
    return () => watcher.disconnect();
  }, []);
  return [box, width];
}
