// One box for coordinates, region ids, districts, places and descriptions.

import { el } from "../../site/dom.js";
import { json, latestOnly } from "../../site/http.js";
import { cityUrl } from "../data/api.js";
import { fit } from "../render/camera.js";
import { chooseRegion, on, select, set, state } from "../state.js";
import { isPhone, openTool } from "./drawer.js";
import { icon } from "./parts.js";

const TYPING_MS = 150;
const SUGGESTIONS = 7;
const KINDS = { coordinates: "Coordinates", region: "Region", district: "District", place: "Place", address: "Address" };

function goTo(result) {
  const isPoint = !["region", "district"].includes(result.kind);
  if (result.kind === "district") select({ district: String(result.district) });
  else if (result.region_id !== null) chooseRegion(result.region_id);
  set({ pin: isPoint ? [result.lat, result.lon] : null });
  // The panel brings both regions of a pair into view.
  if (state.other && result.region_id !== null) return;
  const [west, south, east, north] = result.bbox ?? [result.lon, result.lat, result.lon, result.lat];
  fit([[south, west], [north, east]], isPoint ? 15 : 14);
}

export function startSearch() {
  const form = document.getElementById("search");
  const input = el("input", {
    type: "search",
    role: "combobox",
    placeholder: isPhone.matches ? "Search" : "Search a place, or describe one",
    autocomplete: "off",
    maxlength: 200,
    "aria-label": "Search by coordinates, region id, district, place or description",
    "aria-controls": "suggestions",
    "aria-expanded": "false",
  });
  const list = el("ul", { id: "suggestions", role: "listbox", "aria-label": "Suggestions" });
  const footnote = el("p", { class: "fine", role: "status" });
  const popup = el("div", { class: "suggestions float", hidden: true, onmousedown: (event) => event.preventDefault() }, list, footnote);
  form.append(icon("search"), input, popup);

  const run = latestOnly();
  let [choices, active, timer, answered] = [[], 0, null, null];

  function show(next, note = "") {
    choices = next;
    popup.hidden = !choices.length;
    input.ariaExpanded = !popup.hidden;
    footnote.textContent = note;
    const option = ({ title, detail, choose }, at) =>
      el("li", { id: `suggestion-${at}`, role: "option", onclick: choose }, el("span", {}, title), el("small", {}, detail));
    list.replaceChildren(...choices.map(option));
    activate(0);
  }

  function activate(at) {
    active = (at + choices.length) % choices.length || 0;
    [...list.children].forEach((option, position) => (option.ariaSelected = position === active));
    input.setAttribute("aria-activedescendant", choices.length ? `suggestion-${active}` : "");
  }

  function close() {
    clearTimeout(timer);
    run(null);
    answered = null;
    show([]);
  }

  function suggest(outside = null) {
    clearTimeout(timer);
    const q = input.value.trim();
    if (!q) return close();
    const choice = (title, detail, act) => ({ title, detail, choose: () => (close(), act()) });
    const inWords = choice(`Find “${q}” in the imagery`, "Satellite images and street photos", () => openTool("words", { q }));
    const found = ({ results, has_geocoder, credit, note }) => {
      answered = q;
      const listed = outside ? results.filter((result) => result.kind === "address") : results;
      const places = listed.slice(0, SUGGESTIONS).map((result) => choice(result.title, result.detail || KINDS[result.kind], () => goTo(result)));
      const lookUp = { title: `Look up “${q}” as an address`, detail: "Asks an outside service", choose: () => suggest(true) };
      const notes = [outside && !listed.length && "No such address was found.", note, credit];
      show([...places, inWords, ...(has_geocoder && !outside ? [lookUp] : [])], notes.filter(Boolean).join(" "));
    };
    return run((signal) => json(cityUrl("search", { q, outside }), { signal }), found, (error) => show([inWords], error.message));
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(suggest, TYPING_MS);
    if (!input.value) set({ pin: null });
  });
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (popup.hidden || !(step || event.key === "Escape")) return;
    event.preventDefault();
    if (step) activate(active + step);
    else close();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (answered !== input.value.trim()) await suggest();
    choices[active]?.choose();
  });
  form.hidden = true;
  on(["data"], () => (form.hidden = !state.data?.regions.count));
  on(["city"], () => (input.value = ""));
  input.value = state.q ?? "";
}
