import { on, state } from "../state.js";
import { currentBaseMap } from "./base-maps.js";
import { canvasLayer } from "./canvas-layer.js";
import { namedDistricts } from "./district-names.js";
import { outline, paintChoropleth } from "./paint.js";

const OVER_BASE_MAP = 75;

/** In per cent. Unless one is chosen, a base map shows through. */
export function opacity() {
  const chosen = Number.parseFloat(state.opacity);
  if (chosen >= 0) return chosen;
  return state.data && currentBaseMap().url ? OVER_BASE_MAP : 100;
}

/** The drawn layer on a map, under the districts' borders. `marked()` gives the regions to pick out. */
export function addChoropleth(map, marked = () => null) {
  let painted = {};
  const layer = canvasLayer(map, "choropleth", (context, view) => {
    const { drawn } = state;
    painted = { drawn, marked: marked() };
    if (!drawn) return;
    paintChoropleth(context, view, drawn, drawn.table ? null : marked());
    if (namedDistricts()) outline(context, view, namedDistricts(), "#ffffff", 1.75);
  });
  layer.canvas.style.opacity = opacity() / 100;
  return { ...layer, isCurrent: () => painted.drawn === state.drawn && painted.marked === marked() };
}

export function followChoropleth(map) {
  const { canvas, repaint, isCurrent } = addChoropleth(map, () => state.marked);
  const { dataset } = map.getContainer();
  on(["drawn", "marked"], () => {
    // Opening a city's view has just painted it.
    if (!isCurrent()) repaint();
    // What is on the canvas, for tests and benchmarks.
    Object.assign(dataset, { layer: state.drawn?.layer?.key ?? "", drawn: state.drawn?.count ?? 0, marked: state.marked?.length ?? "" });
  });
  on(["opacity", "base", "data"], () => (canvas.style.opacity = opacity() / 100));
}
