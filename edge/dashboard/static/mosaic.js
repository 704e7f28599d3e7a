// The row's mosaic with its plants, gaps and a ruler. Only what is near the window is drawn.

import { linear, ticks } from "./axes.js";
import { useWidth } from "./hooks.js";
import { Card, Empty, IconButton, usePictureAddress } from "./parts.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./vendor/htm-preact.js";
import { brief, gapEnds, gapName, oddities, plantNumber } from "./words.js";

const RULER_PX = 28;
const MOST_ZOOM = 5;
const ZOOM_STEP = 1.6;
const PIN_ROOM_PX = 34; // with less room for each plant, pins become dots
const SHOWN_PLANTS = 6; // with none chosen, the window rests on the last of them
const LABEL_ROOM_PX = 110;

/** From metres along the row to columns, piece by piece; null if the strips carry no metres. */
function ruler(strips) {
  const ends = strips.flatMap((strip) => [
    [strip.left_m, strip.x_px],
    [strip.right_m, strip.x_px + strip.width_px],
  ]);
  const marks = [...new Map(ends.filter(([metres]) => metres != null))].sort((a, b) => a[0] - b[0]);
  if (marks.length < 2) return null;
  function column(metres) {
    const found = marks.findIndex(([at]) => at >= metres);
    const next = found < 0 ? marks.length - 1 : Math.max(found, 1);
    return linear([marks[next - 1][0], marks[next][0]], [marks[next - 1][1], marks[next][1]])(metres);
  }
  return { column, span: [marks[0][0], marks.at(-1)[0]] };
}

/** Dragging pans; a pinch, or the wheel with Ctrl, zooms. A finger pans by the browser's own scrolling. */
function useGestures(box, zoomBy) {
  const latest = useRef();
  latest.current = zoomBy;
  useEffect(() => {
    const element = box.current;
    const zoomAt = (factor, { clientX, clientY }) => {
      const { left, top } = element.getBoundingClientRect();
      latest.current(factor, clientX - left, clientY - top);
    };
    const apart = ([a, b]) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    let pinch = 0;
    const listeners = {
      wheel(event) {
        if (!event.ctrlKey) return;
        event.preventDefault();
        zoomAt(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 100), event);
      },
      pointermove: (event) =>
        event.pointerType === "mouse" && event.buttons === 1 && element.scrollBy(-event.movementX, -event.movementY),
      touchstart: ({ touches }) => (pinch = touches.length === 2 ? apart(touches) : 0),
      touchmove(event) {
        if (event.touches.length !== 2 || !pinch) return;
        if (event.cancelable) event.preventDefault();
        const [a, b] = event.touches;
        zoomAt(apart([a, b]) / pinch, { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 });
        pinch = apart([a, b]);
      },
    };
    for (const [name, listener] of Object.entries(listeners))
      element.addEventListener(name, listener, { passive: false });
  }, []);
}

export function Mosaic(props) {
  if (props.pass.strips.length) return html`<${Viewer} ...${props} />`;
  const hint = props.follow
    ? "The picture of the row grows here as the robot drives."
    : "No picture of this row is stored. The dashboard gets one while it is running, or from an imported folder.";
  return html`<${Card} title=${props.title}><${Empty}>${hint}<//><//>`;
}

/** The window follows the newest strip, or rests `atM` metres along the row, or on the `selected` plant. */
function Viewer({ pass, title, hint, height, follow, atM, selected, onSelect }) {
  const { strips, heads, gaps } = pass;
  const pictureAddress = usePictureAddress();
  const [box, width] = useWidth();
  const [wanted, setZoom] = useState(1);
  const [scrolled, setScrolled] = useState(0);
  const anchor = useRef();

  const origin = strips[0].x_px;
  const length = Math.max(...strips.map((strip) => strip.x_px + strip.width_px)) - origin;
  const fitted = height / Math.max(...strips.map((strip) => strip.height_px));
  const least = Math.min(1, width / (length * fitted));
  const zoom = Math.max(least, wanted);
  const x = (column) => (column - origin) * fitted * zoom;
  const near = (left, right = left) => right > scrolled - width && left < scrolled + 2 * width;

  function zoomBy(factor, atX = width / 2, atY = height / 2) {
    anchor.current = { x: (box.current.scrollLeft + atX) / zoom, y: (box.current.scrollTop + atY) / zoom, atX, atY };
    setZoom(Math.max(least, Math.min(MOST_ZOOM, zoom * factor)));
  }
  useGestures(box, zoomBy);
  useLayoutEffect(() => {
    const held = anchor.current;
    if (held) box.current.scrollTo(held.x * zoom - held.atX, held.y * zoom - held.atY);
    anchor.current = null;
  }, [zoom]);

  const newest = strips.reduce((a, b) => (b.picture > a.picture ? b : a));
  const shown = (selected ? [selected] : heads.slice(-SHOWN_PLANTS)).filter((head) => head.mosaic_x != null);
  const middle = shown.length ? (shown[0].mosaic_x + shown.at(-1).mosaic_x) / 2 : null;
  const metres = ruler(strips);
  const focus = follow ? newest.x_px + newest.width_px / 2 : atM == null ? middle : metres?.column(atM);
  useEffect(() => {
    const offset = x(focus) - box.current.scrollLeft;
    if (focus == null || !width || (selected && offset > 0.1 * width && offset < 0.9 * width)) return;
    box.current.scrollTo({ left: x(focus) - width / 2, behavior: Math.abs(offset) < 2 * width ? "smooth" : "instant" });
  }, [focus, width]);

  const full = x(origin + length);
  const roomy = full / heads.length > PIN_ROOM_PX;
  const tools = html`
    <div class="tools">
      <${IconButton} icon="minus" label="Zoom out" disabled=${zoom <= least} onClick=${() => zoomBy(1 / ZOOM_STEP)} />
      <${IconButton} icon="plus" label="Zoom in" disabled=${zoom >= MOST_ZOOM} onClick=${() => zoomBy(ZOOM_STEP)} />
      <button disabled=${least === 1 && zoom === 1} onClick=${() => zoomBy((zoom > least ? least : 1) / zoom)}>
        ${zoom > least || least === 1 ? "Whole row" : "Close up"}
      </button>
    </div>`;

  const strip = ({ x_px, width_px, height_px, picture }) => {
    const [left, right] = [x(x_px), x(x_px + width_px)].map(Math.round);
    const style = { left, width: right - left, height: height_px * fitted * zoom };
    return (
      picture != null &&
      near(left, right) &&
      html`<img key=${x_px} src=${pictureAddress(picture)} alt="" draggable=${false} style=${style} />`
    );
  };
  const gap = (entry) => {
    const [left, right] =
      gapEnds(entry)
        ?.map((at) => x(metres.column(at)))
        .sort((a, b) => a - b) ?? [];
    return (
      near(left, right) &&
      html`<div class="gap" style=${{ left, width: right - left }}>${
        right - left > 60 &&
        zoom * height > 100 &&
        html`
        <span>${gapName(entry)}</span>`
      }</div>`
    );
  };
  const pin = (head) => {
    if (head.mosaic_x == null || !near(x(head.mosaic_x))) return null;
    const label = [`Plant ${plantNumber(head)}`, ...oddities(head)].join(", ");
    const style = { left: x(head.mosaic_x), top: Math.max(roomy ? PIN_ROOM_PX + 4 : 8, head.mosaic_y * fitted * zoom) };
    return html`<button key=${head.key} class="pin ${oddities(head).length ? "odd" : ""} ${roomy ? "" : "small"}"
      style=${style}
      aria-label=${label} title=${label} aria-pressed=${head === selected} onClick=${() => onSelect(head)}>
        ${roomy && plantNumber(head)}</button>`;
  };
  const mark = (at) => {
    const left = x(metres.column(at));
    // A label that the window cuts would read as another number.
    const whole = left >= scrolled && left + LABEL_ROOM_PX / 2 < Math.min(full, scrolled + width);
    return whole && html`<span key=${at} style=${{ left }}>${brief(at)} m</span>`;
  };
  return html`
    <${Card} title=${title} hint=${hint} tools=${tools}>
      <div class="mosaic" ref=${box} tabindex="0" aria-label="Picture of the row"
        onScroll=${(event) => setScrolled(event.target.scrollLeft)}
        style=${{ maxHeight: zoom > 1 ? height + RULER_PX : "none" }}>
        <div class="sheet" style=${{ width: full, height: Math.max(height * zoom, 24) }}>
          ${strips.map(strip).filter(Boolean)}${metres && gaps.map(gap)}${heads.map(pin).filter(Boolean)}
        </div>
        ${
          metres &&
          html`<div class="ruler" style=${{ width: full, height: RULER_PX }}>${ticks(metres.span, full / LABEL_ROOM_PX)
            .map(mark)
            .filter(Boolean)}</div>`
        }
      </div>
    <//>`;
}
