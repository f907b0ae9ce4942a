// Street photos as points, once the map is close enough to tell them apart.

import { json, latestOnly } from "../../site/http.js";
import { cityUrl } from "../data/api.js";
import { classOf } from "../data/classes.js";
import { on, set, state } from "../state.js";
import { notify } from "../ui/notices.js";
import { canvasLayer } from "./canvas-layer.js";

const FROM_ZOOM = 12.5;
const REACH_PIXELS = 9;

const clamp = (value, limit) => Math.max(-limit, Math.min(limit, value));

/** Returns a function that gives the photo at a place, if there is one. */
export function followPhotoPoints(map) {
  let points = [];
  const { repaint } = canvasLayer(map, "photo-points", (context, { scale, left, top, ratio }) => {
    if (!state.drawn) return;
    const { breaks, colours } = state.drawn;
    const radius = Math.min(6, map.getZoom() - FROM_ZOOM + 3) * ratio;
    Object.assign(context, { strokeStyle: "#1b2530", lineWidth: 1.2 * ratio });
    for (const { world, value } of radius > 0 ? points : []) {
      context.fillStyle = colours[classOf(breaks, value)] ?? "#fff";
      context.beginPath();
      context.arc(world.x * scale - left, world.y * scale - top, radius, 0, 2 * Math.PI);
      context.fill();
      context.stroke();
    }
  });

  const show = (found) => {
    const wasEmpty = !points.length;
    points = found.map(([id, lon, lat, value]) => ({ id, value, world: map.project([lat, lon], 0).divideBy(256) }));
    set({ hasPoints: points.length > 0 });
    map.getContainer().dataset.photos = points.length;
    if (points.length || !wasEmpty) repaint();
  };
  const run = latestOnly();
  const load = () => {
    if (!state.drawn || !state.data.has_photos || map.getZoom() < FROM_ZOOM) return run(() => [], show);
    const box = map.getBounds();
    const bbox = [clamp(box.getWest(), 180), box.getSouth(), clamp(box.getEast(), 180), box.getNorth()].join();
    const layer = state.drawn.layer?.has_photo_values ? state.drawn.layer.key : null;
    const loaded = (found) => {
      if (found.too_many) notify("Zoom in further to see the street photos.");
      show(found.points);
    };
    const failed = (error) => notify(`The street photos could not be loaded. ${error.message}`);
    return run((signal) => json(cityUrl("map/photos", { bbox, layer }), { signal }), loaded, failed);
  };
  map.on("moveend", load);
  on(["drawn"], load);

  return (place) => {
    const world = map.project(place, 0).divideBy(256);
    let [nearest, reach] = [null, REACH_PIXELS / (256 * 2 ** map.getZoom())];
    for (const point of points) {
      const distance = point.world.distanceTo(world);
      if (distance < reach) [nearest, reach] = [point, distance];
    }
    return nearest;
  };
}
