// Move the map. The panels float over it, so things are fitted into the stage that they leave free.

import { on, set, state } from "../state.js";

const stage = document.getElementById("stage");
let map;

function padding() {
  const [whole, free] = [map.getContainer().getBoundingClientRect(), stage.getBoundingClientRect()];
  const gap = Math.min(20, free.height / 12);
  return {
    paddingTopLeft: [free.left - whole.left + gap, free.top - whole.top + gap],
    paddingBottomRight: [whole.right - free.right + gap, whole.bottom - free.bottom + gap],
  };
}

export function stageCentre() {
  const [whole, free] = [map.getContainer().getBoundingClientRect(), stage.getBoundingClientRect()];
  return L.point(free.left - whole.left + free.width / 2, free.top - whole.top + free.height / 2);
}

// These wait a frame, for the panel that the same action may open.
export const fit = (bounds, maxZoom = 16) => requestAnimationFrame(() => map.fitBounds(bounds, { ...padding(), maxZoom }));
export const reveal = (place) => requestAnimationFrame(() => map.panInside(place, padding()));
export const frame = (bounds) => fit(bounds, map.getZoom());
export const showsWholeCity = () => map.getBounds().contains(state.data.regions.bounds());

/** A link's position is the middle of the stage, so that it is in sight on a screen of any shape. */
function openView() {
  const [lat, lon, zoom] = (state.at ?? "").split(",").map(Number);
  if (![lat, lon, zoom].every(Number.isFinite)) return map.fitBounds(state.data.regions.bounds(), { ...padding(), maxZoom: 15, animate: false });
  const centre = map.project([lat, lon], zoom).add(map.getSize().divideBy(2)).subtract(stageCentre());
  return map.setView(map.unproject(centre, zoom), zoom, { animate: false });
}

export function startCamera(leafletMap) {
  map = leafletMap;
  Object.assign(map.options, { zoomSnap: 0.25, minZoom: 3, maxZoom: 19, wheelPxPerZoomLevel: 90 });
  map.zoomControl.setPosition("bottomright");
  stage.append(map.getContainer().querySelector(".leaflet-control-container"));

  let isOpen = false;
  const remember = () => {
    if (!isOpen || !stage.offsetWidth) return;
    const { lat, lng } = map.containerPointToLatLng(stageCentre());
    set({ at: [lat.toFixed(5), lng.toFixed(5), map.getZoom()].join() });
  };
  map.on("moveend", remember);
  new ResizeObserver(remember).observe(stage);
  on(["city"], () => (isOpen = false));
  // The first drawing also fills the legend, whose height decides how much of a phone's screen is left.
  on(["drawn"], () => {
    if (isOpen || !state.drawn?.shapes.count) return;
    openView();
    isOpen = true;
    remember();
  });
}
