// The city and layer pickers, the legend and the map's style.

import { el } from "../../site/dom.js";
import { METHODS } from "../data/classes.js";
import { currentLayer, indicatorOf, isPlaceCount } from "../data/drawn.js";
import { palettesFor } from "../data/palettes.js";
import { baseMaps, currentBaseMap } from "../render/base-maps.js";
import { opacity } from "../render/choropleth.js";
import { on, openCity, set, site, state } from "../state.js";
import { legend } from "./legend.js";
import { button, empty, fine, labelled, labelledPicker, picker, redraw, syntheticBadge } from "./parts.js";
import { doubtNotices, layerEstimate, spatialScore } from "./trust.js";

const VIEWS = ["Predicted", "Observed", "Error", "Uncertainty"];

function cityPicker() {
  const options = state.cities.map((city) => [city.name, city.title]);
  return el("div", { class: "city" }, picker("City", options, state.city, openCity), syntheticBadge());
}

/** One entry for each indicator, which keeps the present view of it where there is one, and one for each other layer. */
function layerPicker(current) {
  const { layers } = state.data;
  const entries = new Map();
  for (const layer of layers.values()) {
    const indicator = indicatorOf(layer);
    const subject = indicator ?? layer.key;
    const group = indicator ? (isPlaceCount(indicator) ? "Places by category" : "Indicators") : layer.group;
    if (!entries.has(subject) || layer.group === current.group) entries.set(subject, [layer.key, layer.title, group]);
  }
  const options = [...entries.values()].sort((a, b) => (a[2] === "Places by category") - (b[2] === "Places by category"));
  return picker("Layer", options, current.key, (layer) => set({ layer }), { class: "layer-picker" });
}

function viewSwitch(current) {
  const views = VIEWS.map((view) => {
    const layer = `${view.toLowerCase()}:${indicatorOf(current)}`;
    return button(view, () => set({ layer }), { "aria-pressed": String(layer === current.key), disabled: !state.data.layers.has(layer) });
  });
  return el("div", { class: "segments", role: "group", "aria-label": "View" }, views);
}

const adminLink = (href, text) => site.isStaff && [" ", el("a", { href }, text)];

function about(layer) {
  const estimate = layerEstimate(layer);
  const buildLink = adminLink(`/jobs/new/build/?city=${state.city}`, "Run the build job");
  const isObserved = layer.group === "Observed";
  return [
    doubtNotices(estimate),
    estimate && !estimate.is_transfer && el(
      "p",
      { class: "score", title: "Measured on whole blocks of the city that the model did not see. 1 is perfect, and 0 is no better than the mean." },
      el("span", { class: `badge ${estimate.beats_mean ? "info" : "warning"}` }, spatialScore(estimate)),
      " on held-out areas",
    ),
    layer.note && fine(isObserved && "Source: ", layer.note),
    isObserved && !state.data.model && fine("There are no predictions yet.", buildLink),
  ];
}

function style(layer) {
  const titles = (choices) => Object.entries(choices).map(([key, { title }]) => [key, title]);
  const slider = el("input", { type: "range", min: 0, max: 100, step: 5, value: opacity(), "data-key": "Opacity", oninput: (event) => set({ opacity: event.target.value }) });
  return el(
    "details",
    { class: "style", "data-key": "Style" },
    el("summary", {}, "Style"),
    layer && labelledPicker("Classes", titles(METHODS), state.breaks, (breaks) => set({ breaks })),
    layer && labelledPicker("Colours", titles(palettesFor(layer)), state.palette, (palette) => set({ palette })),
    labelled("Opacity", slider),
    labelledPicker("Base map", baseMaps().map(({ name }) => [name, name]), currentBaseMap().name, (base) => set({ base })),
  );
}

export function startLayerCard() {
  const pointsKey = el("div", { class: "key", hidden: true }, el("span", { class: "point" }), "Street photo");
  on(["hasPoints"], () => (pointsKey.hidden = !state.hasPoints));
  const card = document.getElementById("layer-card");
  on(["data", "layer", "drawn", "changes", "base"], () => {
    const hadFocus = card.contains(document.activeElement);
    // While another city loads, the picker stays, so that the keyboard can go on through the list.
    card.hidden = !state.cities || (!state.data && !hadFocus);
    if (!state.data) return;
    const layer = currentLayer();
    const { drawn } = state;
    const contents = layer
      ? [layerPicker(layer), indicatorOf(layer) && viewSwitch(layer), drawn?.layer && [legend(drawn, pointsKey), about(drawn.layer)]]
      : empty("Nothing is measured here yet. ", adminLink("/cities/", "Import an indicator") || "An admin can import an indicator.");
    redraw(card, cityPicker(), contents, style(layer));
  });
}
