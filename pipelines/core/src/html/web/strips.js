// Makes strips. A strip is a row on the time axis, with a name, a reading at
// the cursor, and a drawing.

import { addSurface, axis, ticksOf } from "web/axis.js";
import { countAtOrBefore, isWithin } from "web/data.js";
import { h } from "web/dom.js";
import { showNumber } from "web/format.js";
import {
  hatchPattern,
  paintPlot,
  paintSpans,
  paintStates,
  paintTruth,
} from "web/paint.js";
import { paintGrid } from "web/plot.js";

/** @import { Curve, Spans } from "web/data.js" */
/** @import { Child } from "web/dom.js" */
/** @import { PlotOptions } from "web/paint.js" */
/** @import { Painter } from "web/plot.js" */

/**
 * A strip's name and look. `kind` is a CSS class, `depth` its indent, and
 * `read` gives its reading.
 * @typedef {object} StripOptions
 * @property {string} name
 * @property {Child} [label]
 * @property {string} [kind]
 * @property {number} [depth]
 * @property {(time: number) => string} [read]
 */

/**
 * What lies behind every strip of the view: where data was lost, and what is
 * violated.
 * @type {{gaps: Spans, violations: Spans}}
 */
export const backdrop = { gaps: [], violations: [] };

/**
 * Returns a strip, which `paint` draws on the backdrop.
 * @param {StripOptions} options
 * @param {(painter: Painter) => void} paint
 */
export function strip({ name, label, kind = "", depth = 0, read }, paint) {
  const reading = h("span", { class: "reading" });
  if (read) {
    axis.cursorListeners.push((time) => {
      const text = read(time);
      if (text !== reading.textContent)
        reading.textContent = reading.title = text;
    });
  }
  const onBackdrop = (/** @type {Painter} */ painter) => {
    const xs = ticksOf(painter).map(([time]) => painter.x(time));
    paintGrid(painter, { xs });
    if (backdrop.gaps.length)
      paintSpans(painter, backdrop.gaps, hatchPattern(painter, "faint"), {
        alpha: 0.6,
      });
    paintSpans(painter, backdrop.violations, painter.colour("fail"), {
      alpha: 0.12,
    });
    paint(painter);
  };
  const title = h(
    "div",
    { class: "label" },
    h("span", { class: "name", title: name }, label ?? name),
    reading,
  );
  title.style.setProperty("--depth", String(Math.min(depth, 8)));
  return h(
    "div",
    { class: `strip ${kind}`, "data-name": name },
    title,
    h("div", { class: "plot" }, addSurface(onBackdrop, name)),
  );
}

/**
 * Returns the rows under a title, or `false` if there are none.
 * @param {string} title
 * @param {Child[]} rows
 */
export function section(title, ...rows) {
  const shown = rows.flat().filter(Boolean);
  return (
    shown.length > 0 &&
    h("section", { class: "strips" }, h("h4", {}, title), shown)
  );
}

/**
 * Writes a curve's value at a time.
 * @param {Curve} curve
 * @param {number} time
 * @param {string | null} [unit]
 * @param {number[]} [thresholds] No value is rounded onto or across one of these.
 */
export function readCurve(curve, time, unit, thresholds = []) {
  const show = (/** @type {number} */ value, digits = 6) => {
    const short = Number(value.toPrecision(digits));
    const keepsItsSides = thresholds.every(
      (limit) => Math.sign(short - limit) === Math.sign(value - limit),
    );
    return showNumber(value, keepsItsSides ? digits : 17);
  };
  const index = countAtOrBefore(curve.starts, time) - 1;
  const low = curve.lows[index];
  const high = curve.highs[index];
  if (index < 0) return "no sample yet";
  if (Number.isNaN(low) || isWithin(backdrop.gaps, time)) return "unknown";
  if (curve.texts) return low === high ? curve.texts[low] : "several";
  return (
    (low === high ? show(low, 7) : `${show(low)} to ${show(high)}`) +
    (unit ? ` ${unit}` : "")
  );
}

/**
 * Returns the strip of a signal: boxes for texts, or a plot for numbers.
 * @param {StripOptions & PlotOptions & {unit?: string | null}} options
 * @param {Curve} curve
 */
export function curveStrip(options, curve) {
  const read =
    options.read ??
    ((/** @type {number} */ time) =>
      readCurve(curve, time, options.unit, options.thresholds));
  if (curve.texts)
    return strip({ ...options, read }, (painter) =>
      paintStates(painter, curve),
    );
  return strip(
    { ...options, kind: options.bare ? "" : "tall", read },
    (painter) => paintPlot(painter, curve, options),
  );
}

/**
 * Returns the strip of a condition. `truths` has the spans where it is false,
 * unknown and true.
 * @param {StripOptions} options
 * @param {Spans[]} truths
 */
export function truthStrip(options, truths) {
  const read = (/** @type {number} */ time) =>
    ["false", "unknown", "true"]
      .filter((_, index) => isWithin(truths[index], time))
      .join(", ");
  return strip({ read, ...options }, (painter) => paintTruth(painter, truths));
}

/**
 * Returns a strip with a bar for each span.
 * @param {StripOptions} options
 * @param {Spans} spans
 * @param {string} colour
 */
export function spansStrip(options, spans, colour, isHatched = false) {
  const read = (/** @type {number} */ time) =>
    isWithin(spans, time) ? "yes" : "no";
  return strip({ read, ...options }, (painter) => {
    const shape = {
      top: 4,
      height: painter.height - 8,
      least: isHatched ? 6 : options.kind === "thin" ? 2 : 3,
    };
    paintSpans(painter, spans, painter.colour(colour), {
      ...shape,
      alpha: isHatched ? 0.25 : 1,
    });
    if (isHatched)
      paintSpans(painter, spans, hatchPattern(painter, colour), shape);
  });
}

/** Returns how near the cursor must come to an instant to be on it. */
export function cursorTolerance() {
  return (axis.range ? axis.range[1] - axis.range[0] : axis.length) / 300;
}
