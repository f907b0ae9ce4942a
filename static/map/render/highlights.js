// Outlines and markers for whatever is selected, hovered over or being drawn.

import { on, state } from "../state.js";

const INK = "#1b2530";
const SECOND = "#c2410c";
const QUIET = { interactive: false, fill: false };

const cased = (rings, color = INK) => [L.polygon(rings, { ...QUIET, color: "#fff", weight: 5.5 }), L.polygon(rings, { ...QUIET, color, weight: 2.5 })];
const dot = (place, fillColor, radius) => L.circleMarker(place, { interactive: false, radius, fillColor, fillOpacity: 1, color: "#fff", weight: 2.5 });
const ringsAt = (shapes, index) => (index >= 0 ? shapes.rings(index) : null);

function cornerRings(corners) {
  const numbers = corners.split(",").map(Number);
  if (numbers.length % 2 || !numbers.every(Number.isFinite)) return null;
  return [numbers.flatMap((lon, at) => (at % 2 ? [] : [L.latLng(numbers[at + 1], lon)]))];
}

/** The outline of the open region, district or drawn area. */
export function selectedRings() {
  const { regions, districts } = state.data;
  if (state.region) return ringsAt(regions, regions.names.indexOf(state.region));
  if (state.district && districts) return ringsAt(districts, districts.indexOf(state.district));
  return state.corners ? cornerRings(state.corners) : null;
}

/** Of the second region of two side by side. */
export const otherRings = () => state.other && ringsAt(state.data.regions, state.data.regions.names.indexOf(state.other));

export function selectionOutlines() {
  const [first, second] = [selectedRings(), otherRings()];
  return [...(first ? cased(first) : []), ...(second ? cased(second, SECOND) : [])];
}

export function followHighlights(map) {
  const pane = map.createPane("highlights");
  pane.style.zIndex = 450;
  const follow = (keys, layers) => {
    const group = L.layerGroup().addTo(map);
    on(["data", ...keys], () => {
      group.clearLayers();
      for (const layer of state.data ? layers() : []) {
        L.setOptions(layer, { pane: "highlights" });
        group.addLayer(layer);
      }
    });
  };
  const photoDot = (photo, colour) => (photo?.lat == null ? [] : [dot([photo.lat, photo.lon], colour, 8)]);
  follow(["hover"], () => (state.hover ? [L.polygon(state.hover.shapes.rings(state.hover.index), { ...QUIET, color: INK, weight: 1.75 })] : []));
  follow(["region", "other", "district", "corners"], selectionOutlines);
  // From afar, the dot of a photo that nobody chose would only hide its region.
  const shownPhoto = () => (state.photo || state.hasPoints ? state.shownPhoto : null);
  follow(["shownPhoto", "firstPhoto", "hasPoints"], () => [...photoDot(state.firstPhoto, INK), ...photoDot(shownPhoto(), SECOND)]);
  follow(["pin"], () => (state.pin ? [dot(state.pin, "#7c3aed", 7)] : []));
  follow(["sketch", "mode"], () => {
    if (state.mode !== "area") return [];
    const shape = L.polygon(state.sketch, { interactive: false, color: INK, weight: 2, dashArray: "5 5", fillOpacity: 0.12 });
    return [shape, ...state.sketch.map((corner) => dot(corner, INK, 5))];
  });
}
