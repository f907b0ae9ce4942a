// Work out what the map shows: the layer, its values for regions or districts, and their colours.

import { json, latestOnly, request } from "../../site/http.js";
import { on, set, state } from "../state.js";
import { sayProblem } from "../ui/notices.js";
import { cityUrl } from "./api.js";
import { reloadCity } from "./city.js";
import { classify } from "./classes.js";
import { paletteColours } from "./palettes.js";

export const indicatorOf = (layer) => /^(?:predicted|observed|error|uncertainty):(.*)/.exec(layer?.key)?.[1];
/** Up to 15 indicators count one category of places each. They are kept apart from the main ones. */
export const isPlaceCount = (indicator) => indicator?.startsWith("poi_");

/** The chosen layer if the city has it. Otherwise the nearest: observed values stand in until there are predictions. */
export function currentLayer() {
  const { layers } = state.data;
  const indicator = indicatorOf({ key: state.layer });
  const first = (group) => [...layers.values()].find((layer) => layer.group === group)?.key;
  const wishes = [state.layer, `predicted:${indicator}`, `observed:${indicator}`, "predicted:house_price", first("Predicted"), first("Observed")];
  return layers.get(wishes.find((key) => layers.has(key))) ?? layers.values().next().value;
}

async function regionValues(layer, data, signal) {
  if (!layer) return { shapes: data.regions, values: new Float64Array(data.regions.count).fill(NaN) };
  const response = await request(cityUrl("map/values", { layer: layer.key }), { signal });
  const values = new Float64Array(await response.arrayBuffer());
  const fits = response.headers.get("Regions-Stamp") === data.regions_stamp && values.length === data.regions.count;
  return fits ? { shapes: data.regions, values } : null;
}

async function districtValues(layer, { districts }, signal) {
  const table = await json(cityUrl("map/districts", { layer: layer.key, weight: state.weight }), { signal });
  const values = new Float64Array(districts.count).fill(NaN);
  for (const row of table.rows) values[districts.indexOf(row.id)] = row.value ?? NaN;
  return { shapes: districts, values, table };
}

function coloured({ layer, shapes, values, table }) {
  const classes = classify(values, state.breaks, layer?.is_diverging);
  const colours = layer ? paletteColours(layer, state.palette, classes.breaks.length + 1) : [];
  return { layer, shapes, values, table, colours, noun: table ? "district" : "region", ...classes };
}

export function followLayer() {
  const run = latestOnly();
  const card = document.getElementById("layer-card");
  let byDistrict = false;
  const load = () => {
    const { data } = state;
    if (!data) return run(null);
    const layer = currentLayer();
    byDistrict = state.tool === "districts";
    const fetchValues = byDistrict && data.districts && layer ? districtValues : regionValues;
    card.ariaBusy = true;
    return run(
      (signal) => fetchValues(layer, data, signal),
      (found) => {
        card.ariaBusy = false;
        sayProblem(null);
        // The regions may have been replaced since their shapes were read.
        if (found) set({ drawn: coloured({ layer, ...found }) });
        else reloadCity();
      },
      (error) => {
        // The last layer's colours must not stand under this one's name.
        card.ariaBusy = false;
        set({ drawn: null });
        sayProblem(error, reloadCity);
      },
    );
  };
  on(["data", "layer", "weight"], load);
  on(["tool"], () => byDistrict !== (state.tool === "districts") && load());
  on(["breaks", "palette"], () => state.drawn && set({ drawn: coloured(state.drawn) }));
}
