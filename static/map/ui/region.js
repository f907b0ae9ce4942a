// Everything about one region.

import { el } from "../../site/dom.js";
import { json } from "../../site/http.js";
import { cityUrl, satelliteUrl } from "../data/api.js";
import { counted, exact, rough } from "../format.js";
import { set, state } from "../state.js";
import { openTool } from "./drawer.js";
import { indicatorsSection } from "./indicators.js";
import { bar, button, fine, load, section } from "./parts.js";
import { captionView, photoViewer } from "./photo-viewer.js";

export function fetchRegion(code, signal) {
  const { regions, title } = state.data;
  const index = regions.names.indexOf(code);
  if (index < 0) throw new Error(`${title} has no region ${code}. Choose one on the map.`);
  return json(cityUrl(`map/regions/${regions.ids[index]}`), { signal });
}

export function satellitePicture(region, size) {
  if (!region.has_satellite) return el("div", { class: "no-image" }, "No satellite image");
  const image = el("img", { class: "satellite", src: satelliteUrl(region.id, size), alt: `Region ${region.region_id} from above` });
  return el("a", { href: satelliteUrl(region.id), target: "_blank" }, image);
}

export const position = ({ lat, lon }) => `${lat.toFixed(4)}, ${lon.toFixed(4)}`;

function caption(region) {
  if (region.caption || !region.has_satellite) return region.caption && captionView(region.caption);
  const holder = el("div", { class: "caption-request" });
  const write = async (signal) => {
    await json(cityUrl(`regions/${region.id}/caption`), { method: "POST", signal });
    return fetchRegion(region.region_id, signal);
  };
  const start = () => {
    holder.replaceChildren();
    const written = (fresh) => (fresh.caption ? captionView(fresh.caption) : fine("The model's caption did not match the image well enough to show."));
    load(holder, write, written, "Writing a caption. This can take a minute…");
  };
  holder.append(button("Write a caption", start, { class: "link" }));
  return holder;
}

export function perceptionSection({ perception }) {
  if (!perception.length) return null;
  const reasons = (title, concepts) => concepts.length > 0 && fine(`${title}: ${concepts.join(", ")}`);
  const row = ({ title, score, raises, lowers }) =>
    el("li", {}, el("div", { class: "row spread" }, el("span", {}, title), el("strong", {}, rough(score))), reasons("Raised by", raises), reasons("Lowered by", lowers));
  const notes = new Set(perception.map(({ note }) => note));
  return section("How its streets feel", el("ul", { class: "feelings" }, perception.map(row)), fine([`From ${counted(perception[0].photo_count, "photo")}.`, ...notes].join(" ")));
}

export function placesSection({ places, place_credits: credits }) {
  if (!places.length) return null;
  const row = ({ category, count, names }) =>
    el(
      "details",
      { "data-key": `places ${category}` },
      el("summary", {}, el("span", {}, category), bar(count / places[0].count), el("span", { class: "number" }, exact(count))),
      fine(names.length ? names.join(", ") + (count > names.length ? ` and ${exact(count - names.length)} more` : "") : "None of these has a name."),
    );
  return section("Places", el("div", { class: "places" }, places.map(row)), credits.length > 0 && fine(credits.join("; ")));
}

export function regionView(region) {
  const actions = [
    button("Find similar", () => openTool("similar", { like: region.region_id }), {}, "similar"),
    button("Side by side", () => set({ mode: "other" }), {}, "compare"),
    button("Report", () => set({ report: "1" }), {}, "report"),
  ];
  const facts = fine(`${rough(region.area_km2)} km² · ${position(region)}`);
  const isCut = region.photo_count > region.photos.length;
  return [
    el("div", { class: "overview" }, satellitePicture(region, "small"), el("div", {}, facts, el("div", { class: "actions" }, actions))),
    region.has_satellite && region.satellite_credit && fine(`Image: ${region.satellite_credit}`),
    caption(region),
    indicatorsSection(region),
    section(
      "Street photos",
      region.photo_count || state.photo ? photoViewer(region.photos) : fine("No photo was taken in this region."),
      isCut && fine(`These are ${exact(region.photos.length)} of its ${exact(region.photo_count)}. Zoom in on the map for the others.`),
    ),
    perceptionSection(region),
    placesSection(region),
  ];
}
