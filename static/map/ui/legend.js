// The drawn layer's histogram and classes.

import { el, svg } from "../../site/dom.js";
import { classOf } from "../data/classes.js";
import { compact, counted } from "../format.js";

const HEIGHT = 44;

function histogramView({ histogram: { from, to, counts, means, isCutBelow, isCutAbove }, breaks, colours, count, noun }) {
  const tallest = Math.max(...counts);
  const bars = counts.map((inBin, bin) => {
    const height = inBin && Math.max(1.5, (HEIGHT * inBin) / tallest);
    const fill = colours[classOf(breaks, means[bin])];
    return svg("rect", { x: 7 * bin + 0.5, y: HEIGHT - height, width: 6, height, rx: 1, fill });
  });
  const label = `Histogram of ${counted(count, noun)}, from ${compact(from)} to ${compact(to)}`;
  return el(
    "div",
    { class: "histogram" },
    svg("svg", { viewBox: `0 0 ${7 * counts.length} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label }, bars),
    el("div", { class: "ends" }, el("span", {}, `${isCutBelow ? "≤ " : ""}${compact(from)}`), el("span", {}, `${isCutAbove ? "≥ " : ""}${compact(to)}`)),
  );
}

function ramp({ breaks, colours }) {
  const labels = breaks.map((value) => compact(value, 15));
  const isTight = labels.some((label, at) => label.length + labels[at - 1]?.length > 11);
  return el(
    "div",
    { class: `ramp ${isTight ? "staggered" : ""}` },
    colours.map((background, at) => el("span", { style: { background } }, at > 0 && el("span", { class: "break" }, labels[at - 1]))),
  );
}

export function legend(drawn, pointsKey) {
  const { layer, count, shapes, noun } = drawn;
  const missing = shapes.count - count;
  const measure = layer.is_total ? `${layer.unit || "Total"} per ${noun}` : layer.unit || "Unit not stated";
  return el(
    "div",
    { class: "legend" },
    el("div", { class: "row spread" }, el("strong", { class: "unit" }, measure), el("span", { class: "muted" }, counted(count, noun))),
    count > 0 && [histogramView(drawn), ramp(drawn)],
    missing > 0 && el("div", { class: "key" }, el("span", { class: "hatch" }), `No data: ${counted(missing, noun)}`),
    pointsKey,
  );
}
