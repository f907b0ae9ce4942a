// Drawing an area, corner by corner.

import { select, set, state } from "../state.js";
import { notify } from "../ui/notices.js";

const MAX_CORNERS = 200;

export const startArea = () => select({ mode: "area", sketch: [] });

export function addCorner(place) {
  if (state.sketch.length < MAX_CORNERS) set({ sketch: [...state.sketch, place] });
  else notify(`An area can have up to ${MAX_CORNERS} corners. Finish it here.`);
}

export const undoCorner = () => set({ sketch: state.sketch.slice(0, -1) });

export function finishArea() {
  if (state.sketch.length >= 3) select({ corners: state.sketch.flatMap(({ lng, lat }) => [lng.toFixed(5), lat.toFixed(5)]).join() });
}
