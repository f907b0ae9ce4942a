// Every layer, rolled up to one district or drawn area.

import { el } from "../../site/dom.js";
import { json } from "../../site/http.js";
import { cityUrl } from "../data/api.js";
import { indicatorOf, isPlaceCount } from "../data/drawn.js";
import { counted, exact, percent, rough } from "../format.js";
import { set, state } from "../state.js";
import { weightPicker } from "../tools/districts.js";
import { none } from "./indicators.js";
import { button, empty, fine } from "./parts.js";
import { doubtBadges, estimateOf } from "./trust.js";

export function areaTitle() {
  const { districts } = state.data;
  return state.district ? (districts?.names[districts.indexOf(state.district)] ?? "District") : "Drawn area";
}

export function fetchArea(signal) {
  const { district, corners, weight } = state;
  return json(cityUrl("map/area", { district, corners, weight }), { signal });
}

export const areaFacts = (area) => `${rough(area.area_km2)} km² · meets ${counted(area.region_count, "region")}`;

export const rollUpMethod = () =>
  `Totals are shared out by area. Averages are weighted by ${state.weight === "residents" ? "residents" : "area"}. Both speak only for the part of the area that has data.`;

function cell(row, format = rough) {
  const text = row?.value == null ? none() : [format(row.value), el("small", {}, `${percent(row.covered_share)} of area`)];
  return el("td", { class: "number" }, text);
}

const nameCell = (layer, ...badges) =>
  el("th", { scope: "row" }, layer.title, " ", badges, el("small", {}, [layer.is_total ? "total" : "average", layer.unit].filter(Boolean).join(" · ")));

const table = (headings, rows) =>
  rows.length > 0 &&
  el("table", { class: "figures" }, el("thead", {}, el("tr", {}, headings.map((text, at) => el("th", { scope: "col", class: at ? "number" : "" }, text)))), el("tbody", {}, rows));

export function areaTables(area) {
  const { layers } = state.data;
  const rows = new Map(area.rows.filter((row) => layers.has(row.layer)).map((row) => [row.layer, row]));
  const rolled = [...rows.keys()].map((key) => layers.get(key));
  const names = [...new Set(rolled.map(indicatorOf))].filter((name) => name && !isPlaceCount(name));
  const indicators = names.map((name) => {
    const [observed, predicted] = [`observed:${name}`, `predicted:${name}`];
    const layer = layers.get(predicted) ?? layers.get(observed);
    const ownUnit = layers.has(observed) && layers.get(observed).unit !== layer.unit ? ` ${layers.get(observed).unit}` : "";
    return el("tr", {}, nameCell(layer, doubtBadges(estimateOf(name))), cell(rows.get(observed), (value) => exact(value) + ownUnit), cell(rows.get(predicted)));
  });
  const others = rolled.filter((layer) => !indicatorOf(layer) && rows.get(layer.key).value !== null);
  const groups = [...new Set(others.map((layer) => layer.group))].map((group) => {
    const members = others.filter((layer) => layer.group === group);
    return [table([group, "Value"], members.map((layer) => el("tr", {}, nameCell(layer), cell(rows.get(layer.key))))), fine([...new Set(members.map((layer) => layer.note))].join(" "))];
  });
  return [table(["Indicator", "Observed", "Predicted"], indicators), groups];
}

export function areaView(area) {
  if (!area.region_count) return empty("No region of this city lies here. Choose or draw an area over the map's regions.");
  return [
    el("div", { class: "summary" }, fine(areaFacts(area)), button("Report", () => set({ report: "1" }), {}, "report")),
    weightPicker(),
    areaTables(area),
    fine(rollUpMethod()),
  ];
}
