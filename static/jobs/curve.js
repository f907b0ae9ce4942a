import { el, svg } from "../site/dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [44, 316, 8, 120];
const short = (value) => Number(value.toPrecision(3)).toLocaleString();

/** A line chart of a Map from step to value. */
export function curve(name, values) {
  const points = [...values].sort(([a], [b]) => a - b);
  const [[first], [last, latest]] = [points[0], points.at(-1)];
  const low = points.reduce((least, [, value]) => Math.min(least, value), latest);
  const high = points.reduce((most, [, value]) => Math.max(most, value), latest);
  const x = (step) => LEFT + ((RIGHT - LEFT) * (step - first)) / (last - first || 1);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * (value - low)) / (high - low || 1);
  const label = (left, top, anchor, text) => svg("text", { x: left, y: top, "text-anchor": anchor }, text);
  return el(
    "figure",
    { class: "curve" },
    el("figcaption", {}, el("strong", {}, name), ` ${short(latest)}`),
    svg(
      "svg",
      { viewBox: "0 0 320 140", role: "img", "aria-label": `${name}, from ${short(points[0][1])} to ${short(latest)}` },
      svg("path", { d: `M${LEFT} ${TOP}V${BOTTOM}H${RIGHT}` }),
      svg("polyline", { points: [points[0], ...points].map(([step, value]) => `${x(step)},${y(value)}`).join(" ") }),
      label(LEFT - 4, TOP + 4, "end", short(high)),
      label(LEFT - 4, BOTTOM, "end", short(low)),
      label(LEFT, 134, "start", first),
      label(RIGHT, 134, "end", `step ${last}`),
    ),
  );
}
