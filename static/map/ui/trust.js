// How far predictions can be trusted, in the same words wherever they show.

import { el } from "../../site/dom.js";
import { state } from "../state.js";

export const estimateOf = (indicator) => state.data.model?.estimates.find((estimate) => estimate.indicator === indicator);

export const spatialScore = ({ spatial_r2: r2 }) => (r2 === null ? "Not checked in this city" : `Spatial R² ${r2.toFixed(2).replace("-", "−")}`);

/** `[label, explanation]` for each reason to doubt an estimate. */
export function doubts(estimate) {
  if (!estimate) return [];
  return [
    !estimate.beats_mean && ["Unreliable", "This model does no better than the city's mean. Do not rely on it."],
    estimate.is_transfer && ["Transferred", "Learnt from other cities only, and not checked in this one."],
    state.changes.length > 0 && ["Out of date", `The ${state.changes.join(" and ")} have changed since this model was fitted.`],
  ].filter(Boolean);
}

export const doubtBadges = (estimate) => doubts(estimate).map(([label, title]) => el("span", { class: "badge warning", title }, label));

export const doubtNotices = (estimate) => doubts(estimate).map(([label, text]) => el("p", { class: "notice warning" }, el("strong", {}, `${label}. `), text));

/** The estimate behind a layer of predictions, errors or uncertainty. */
export const layerEstimate = (layer) => estimateOf(/^(?:predicted|error|uncertainty):(.*)/.exec(layer.key)?.[1]);
