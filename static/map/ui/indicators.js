// A region's indicators: observed beside predicted, with the interval, the rank and what the estimate rests on.

import { el } from "../../site/dom.js";
import { currentLayer, indicatorOf, isPlaceCount } from "../data/drawn.js";
import { counted, exact, percent, rank, rough, signed } from "../format.js";
import { bar, fine, section } from "./parts.js";
import { doubtBadges, estimateOf, spatialScore } from "./trust.js";

const PARTS = [["from_imagery", "Its imagery"], ["from_photos", "Its photos"], ["from_surroundings", "Its surroundings"]];

export const none = (text = "No data") => el("span", { class: "muted none" }, text);
export const interval = ({ low, high }) => `${rough(low)} to ${rough(high)}`;
export const unitOf = ({ observed, predicted }) => predicted?.unit ?? observed?.unit;
export const mainIndicators = (region) => region.indicators.filter(({ name }) => !isPlaceCount(name));

/** With whatever sets it apart from the prediction beside it: another unit, or a source that covers only part of the region. */
export function observedText({ observed, predicted }) {
  if (!observed) return none();
  return [exact(observed.value), predicted && observed.unit !== predicted.unit && ` ${observed.unit}`, observed.covered_share < 0.995 && el("small", { class: "muted" }, ` in ${percent(observed.covered_share)} of it`)];
}

export function sourceText({ credit, year, sample_size: sample }) {
  const parts = [credit || "Not stated", year, sample && `from ${counted(sample, "point")}`];
  return parts.filter(Boolean).join(" · ");
}

function contributions(predicted) {
  const whole = PARTS.reduce((sum, [key]) => sum + Math.abs(predicted[key] ?? 0), 0);
  if (!whole) return null;
  const row = ([key, title]) => {
    const part = predicted[key] ?? 0;
    const share = Math.abs(part) / whole;
    return el("li", {}, el("span", {}, title), bar(share, part < 0 ? "lowers" : ""), el("span", { class: "number" }, part ? signed(part) : none("None")), el("span", { class: "number muted" }, percent(share)));
  };
  return [fine("What sets it apart from a typical region"), el("ul", { class: "shares contributions" }, PARTS.map(row))];
}

function indicator(row) {
  const { name, title, observed, predicted } = row;
  const estimate = estimateOf(name);
  const fact = (term, text) => [el("dt", {}, term), el("dd", {}, text)];
  const ranked = predicted ?? observed;
  const summary = el(
    "summary",
    {},
    el("span", { class: "name" }, title, " ", predicted && doubtBadges(estimate), el("small", {}, [unitOf(row), ranked && `rank ${rank(ranked.rank)}`].filter(Boolean).join(" · "))),
    el("span", { class: "number observed" }, el("span", { class: "visually-hidden" }, "Observed "), observedText(row)),
    el("span", { class: "number predicted" }, el("span", { class: "visually-hidden" }, "Predicted "), predicted ? [el("strong", {}, rough(predicted.value)), el("small", {}, interval(predicted))] : none("None")),
  );
  const facts = [
    observed && fact("Source", sourceText(observed)),
    observed && predicted && fact("Observed rank", rank(observed.rank)),
    predicted && estimate && fact("Model", spatialScore(estimate)),
  ];
  const detail = ranked ? [predicted && contributions(predicted), el("dl", { class: "facts" }, facts)] : fine("This region has no value.");
  return el("details", { class: "indicator", "data-key": `indicator ${name}`, open: name === indicatorOf(currentLayer()) }, summary, el("div", { class: "detail" }, detail));
}

export function indicatorsSection(region) {
  if (!region.indicators.length) return null;
  const counts = region.indicators.filter(({ name }) => isPlaceCount(name));
  return section(
    "Indicators",
    el("div", { class: "indicator-head", "aria-hidden": "true" }, el("span", {}, "Rank 1 is highest"), el("span", {}, "Observed"), el("span", {}, "Predicted, 90 % range")),
    mainIndicators(region).map(indicator),
    counts.length > 0 && el("details", { class: "fold", "data-key": "place counts" }, el("summary", {}, "Place counts by category"), counts.map(indicator)),
  );
}
