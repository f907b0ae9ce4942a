// One canvas over the view and a margin. Leaflet moves and scales it; it is painted again when the view settles.

const MARGIN = 0.15;

/**
 * `paint(context, view)` draws in device pixels. A point at (x, y) of the world, which runs from 0 to 1, lies at
 * `x * view.scale - view.left`, `y * view.scale - view.top`. Returns the canvas and a function that paints it again.
 */
export function canvasLayer(map, className, paint) {
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d");
  let overlay;

  function repaint() {
    const size = map.getSize();
    if (!size.x) return;
    const margin = size.multiplyBy(MARGIN).round();
    const { min, max } = map.getPixelBounds();
    const [from, to] = [min.subtract(margin).round(), max.add(margin).round()];
    const bounds = L.latLngBounds(map.unproject(from), map.unproject(to));
    overlay ??= L.svgOverlay(canvas, bounds, { className }).addTo(map);
    overlay.setBounds(bounds);
    // Beyond the poles' edge there is no map, and the bounds stop short of the corners asked for.
    const [corner, far] = [bounds.getNorthWest(), bounds.getSouthEast()].map((place) => map.project(place).round());
    const ratio = Math.min(2, devicePixelRatio);
    canvas.width = Math.round((far.x - corner.x) * ratio);
    canvas.height = Math.round((far.y - corner.y) * ratio);
    const scale = 256 * 2 ** map.getZoom() * ratio;
    paint(context, { scale, ratio, left: corner.x * ratio, top: corner.y * ratio, width: canvas.width, height: canvas.height });
  }

  map.on("moveend", repaint);
  map.on("drag", L.Util.throttle(() => overlay?.getBounds().contains(map.getBounds()) || repaint(), 100));
  return { canvas, repaint };
}
