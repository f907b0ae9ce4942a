// A few districts help to find one's way, above all without a base map. Hundreds would only clutter it.

import { el } from "../../site/dom.js";
import { on, state } from "../state.js";

const MAX_DISTRICTS = 40;
const LETTER_PIXELS = 9;

export const namedDistricts = () => (state.data?.districts?.count <= MAX_DISTRICTS ? state.data.districts : null);

export function followDistrictNames(map) {
  const labels = L.layerGroup().addTo(map);
  const place = () => {
    labels.clearLayers();
    const districts = namedDistricts();
    if (!districts) return;
    districts.names.forEach((name, index) => {
      const bounds = districts.bounds(index);
      const width = map.project(bounds.getNorthEast()).x - map.project(bounds.getSouthWest()).x;
      const [longest] = districts.rings(index).sort((a, b) => b.length - a.length);
      const centre = longest && L.PolyUtil.polygonCenter(longest, map.options.crs);
      if (!centre || width < LETTER_PIXELS * name.length || districts.find(centre) !== index) return;
      const icon = L.divIcon({ html: el("span", {}, name), className: "district-name", iconSize: [0, 0] });
      L.marker(centre, { icon, interactive: false, keyboard: false }).addTo(labels);
    });
  };
  on(["data"], place);
  map.on("zoomend", place);
}
