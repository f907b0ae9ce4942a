// The one state of the page. Whatever a link must restore lives in the address bar.

const LISTS = ["where"];
/** These belong to one city, and are forgotten on leaving it. */
const IN_CITY = ["at", "region", "other", "photo", "district", "corners", "like", "likeCity", "where", "sort", "q", "box", "tool", "report"];
const LINKED = ["city", "layer", "palette", "breaks", "opacity", "base", "weight", "branch", ...IN_CITY];

export const site = JSON.parse(document.getElementById("site").textContent);

export const state = {
  /** The visible cities; `data` has the open one's contents and shapes, and `drawn` the values on the map. */
  cities: null,
  data: null,
  drawn: null,
  /** What has changed since the model was fitted. */
  changes: [],
  /** The positions of the regions that a tool has picked out. */
  marked: null,
  /** `{ shapes, index }` under the pointer, on the map or in a tool. */
  hover: null,
  /** "other" while a second region is awaited, "area" while one is drawn through `sketch`. */
  mode: null,
  sketch: null,
  /** Whether street photos are on the map. */
  hasPoints: false,
  /** The photo on show, the one kept for a comparison, and a search result's position. */
  shownPhoto: null,
  firstPhoto: null,
  pin: null,
};

const given = new URLSearchParams(location.search);
for (const key of LINKED) if (given.has(key)) state[key] = LISTS.includes(key) ? given.getAll(key) : given.get(key);

/** Null and undefined are left out, and a list repeats its name. */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([key, value]) => [value ?? []].flat().map((one) => [key, one]));
  return String(new URLSearchParams(pairs)).replaceAll("%2C", ",").replaceAll("%3A", ":");
}

export function link(overrides = {}) {
  const linked = Object.fromEntries(LINKED.map((key) => [key, state[key]]));
  return `${location.origin}${location.pathname}?${queryString({ ...linked, ...overrides })}`;
}

const listeners = [];
let changed = new Set();

function announce() {
  const keys = changed;
  changed = new Set();
  for (const [wanted, listener] of listeners) if (wanted.some((key) => keys.has(key))) listener(keys);
  // Browsers refuse an address that changes too often, as it would under a slider.
  if (LINKED.some((key) => keys.has(key))) writeAddress();
}

let addressTimer = null;
function writeAddress() {
  addressTimer ??= setTimeout(() => {
    addressTimer = null;
    history.replaceState(null, "", link());
  }, 300);
}

/** Listeners hear of all the changes made in one turn together. */
export function set(changes) {
  for (const [key, value] of Object.entries(changes)) {
    if ((state[key] ?? null) === (value ?? null)) continue;
    state[key] = value;
    if (!changed.size) queueMicrotask(announce);
    changed.add(key);
  }
}

export const on = (keys, listener) => listeners.push([keys, listener]);

const cleared = (keys) => Object.fromEntries(keys.map((key) => [key, null]));

export const openCity = (city, view = {}) =>
  set({ ...cleared([...IN_CITY, "data", "drawn", "marked", "hover", "mode", "firstPhoto", "pin"]), changes: [], city, ...view });

/** Fill the panel with a region, photo, district or drawn area; with nothing, close it. */
export const select = (subject = {}) => set({ ...cleared(["region", "other", "photo", "district", "corners", "mode", "pin"]), ...subject });

/** A region chosen anywhere opens, or joins the one that waits for a second. */
export function chooseRegion(region, photo = null) {
  if (state.mode !== "other") select({ region, photo });
  else if (region !== state.region) set({ other: region, mode: null });
}
