// A region, district or drawn area on a page that prints.

import { el } from "../../site/dom.js";
import { indicatorOf, isPlaceCount } from "../data/drawn.js";
import { day, rank, rough } from "../format.js";
import { baseLayer, currentBaseMap } from "../render/base-maps.js";
import { addChoropleth } from "../render/choropleth.js";
import { selectedRings, selectionOutlines } from "../render/highlights.js";
import { on, set, state } from "../state.js";
import { areaFacts, areaTables, areaTitle, fetchArea, rollUpMethod } from "./area.js";
import { interval, mainIndicators, none, observedText, unitOf } from "./indicators.js";
import { legend } from "./legend.js";
import { button, fine, load, section, sheetSwitch, syntheticBadge } from "./parts.js";
import { captionView } from "./captions.js";
import { fetchRegion, perceptionSection, placesSection, position, satellitePicture } from "./region.js";
import { doubtBadges, doubts, estimateOf, spatialScore } from "./trust.js";

let inset = null;

function drawMap(container) {
  inset = L.map(container, { zoomControl: false, zoomSnap: 0.25, keyboard: false, scrollWheelZoom: false, fadeAnimation: false, attributionControl: false });
  baseLayer().addTo(inset);
  addChoropleth(inset);
  inset.fitBounds(L.latLngBounds(selectedRings().flat()).pad(state.region ? 3 : 0.12), { maxZoom: 17 });
  inset.createPane("selection").style.zIndex = 450;
  for (const layer of selectionOutlines()) {
    L.setOptions(layer, { pane: "selection" });
    layer.addTo(inset);
  }
  L.control.scale({ imperial: false }).addTo(inset);
}

function regionTable(region) {
  const cells = (row) => [observedText(row), ...(row.predicted ? [rough(row.predicted.value), interval(row.predicted)] : [none("None"), ""]), (row.predicted ?? row.observed) && rank((row.predicted ?? row.observed).rank)];
  const line = (row) =>
    el("tr", {}, el("th", { scope: "row" }, row.title, " ", unitOf(row) && el("span", { class: "muted" }, `(${unitOf(row)})`), " ", doubtBadges(estimateOf(row.name))), cells(row).map((cell) => el("td", { class: "number" }, cell)));
  const headings = ["Indicator", "Observed", "Predicted", "90 % range", "Rank"].map((text, at) => el("th", { scope: "col", class: at ? "number" : "" }, text));
  return el("table", { class: "figures" }, el("thead", {}, el("tr", {}, headings)), el("tbody", {}, mainIndicators(region).map(line)));
}

function method() {
  const { model, layers } = state.data;
  if (!model) return fine("This city has no model yet, so every indicator here is observed.");
  const estimates = model.estimates.filter(({ indicator }) => !isPlaceCount(indicator));
  const scores = estimates.map((estimate) => `${layers.get(`predicted:${estimate.indicator}`).title}: ${spatialScore(estimate)}`);
  const warnings = new Set(estimates.flatMap(doubts).map(([label, text]) => `${label}: ${text}`));
  return [
    fine(
      `Predictions come from model ${model.version} of ${day(model.created_at)}, which uses location and whatever satellite images and street photos a region has, read by ${model.encoder}. `,
      "No region is predicted from its own observed value. Nine in ten true values should fall in the 90 % range. ",
      "Spatial R² is measured on whole blocks that the model did not see: 1 is perfect, and 0 is no better than the mean.",
    ),
    fine(scores.join(" · ")),
    [...warnings].map((text) => fine(text)),
  ];
}

function creditLines(region) {
  const sources = new Map();
  const add = (what, credit) => credit && sources.set(credit, [...(sources.get(credit) ?? []), what]);
  for (const layer of state.data.layers.values()) if (layer.group === "Observed" && !isPlaceCount(indicatorOf(layer))) add(layer.title, layer.note || "source not stated");
  add("Satellite image", region?.has_satellite && region.satellite_credit);
  add("Base map", currentBaseMap().credit);
  return [...[...sources].map(([credit, what]) => fine(`${what.join(", ")}: ${credit}`)), fine("Made with Urban Portal.")];
}

function page(found) {
  const { drawn, data } = state;
  const region = state.region ? found : null;
  const canvas = el("div", { class: "report-map", role: "img", "aria-label": "Map" });
  inset?.remove();
  inset = null;
  queueMicrotask(() => drawMap(canvas));
  const facts = region ? `${rough(region.area_km2)} km² · ${position(region)}` : areaFacts(found);
  const key = drawn.layer && [el("h3", {}, drawn.layer.heading), legend(drawn), fine(drawn.layer.note)];
  const picture = region?.has_satellite && section("From above", satellitePicture(region, "small"), region.caption && captionView(region.caption));
  return [
    el("header", {}, el("h1", {}, region ? `Region ${region.region_id}` : areaTitle(), " ", syntheticBadge()), el("p", { class: "muted" }, `${data.title} · ${facts} · ${day(Date.now())}`)),
    el("h2", { class: "visually-hidden" }, "Results"),
    el("div", { class: "report-figure" }, canvas, el("div", {}, key)),
    region ? [regionTable(region), el("div", { class: "report-columns" }, picture, perceptionSection(region, () => false), placesSection(region))] : areaTables(found),
    section("Method", method(), !region && fine(rollUpMethod())),
    section("Credits", creditLines(region)),
  ];
}

export function startReport() {
  const report = document.getElementById("report");
  const toggle = sheetSwitch(report);
  let paper;
  on(["report", "drawn", "changes"], () => {
    const isOpen = Boolean(state.report && state.drawn && selectedRings());
    const isNew = isOpen && report.hidden;
    document.body.classList.toggle("reporting", isOpen);
    toggle(isOpen);
    if (isNew) {
      paper = el("article", { class: "paper" });
      const controls = [button("Back to the map", () => set({ report: null }), {}, "previous"), button("Print or save as PDF", () => print(), { class: "primary" })];
      report.append(el("div", { class: "report-controls" }, controls), paper);
    }
    if (isOpen) load(paper, (signal) => (state.region ? fetchRegion(state.region, signal) : fetchArea(signal)), page);
  });
}
