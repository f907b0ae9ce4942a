// The sheet at the side: a region, two regions, a district, a drawn area, or a photo that lies in no region.

import { el } from "../../site/dom.js";
import { frame, reveal } from "../render/camera.js";
import { otherRings, selectedRings } from "../render/highlights.js";
import { on, select, set, state } from "../state.js";
import { areaTitle, areaView, fetchArea } from "./area.js";
import { load, sheetHeader, sheetSwitch } from "./parts.js";
import { photoViewer } from "./photo-viewer.js";
import { fetchRegion, regionView } from "./region.js";
import { sideBySide } from "./side-by-side.js";

const SUBJECT = ["region", "other", "district", "corners"];

function subject() {
  const { region, other, district, corners, photo } = state;
  if (region && other) {
    return { title: "Side by side", fetch: (signal) => Promise.all([region, other].map((code) => fetchRegion(code, signal))), render: sideBySide };
  }
  if (region) return { title: `Region ${region}`, fetch: (signal) => fetchRegion(region, signal), render: regionView };
  if (district || corners) return { title: areaTitle(), fetch: fetchArea, render: areaView };
  return photo ? { title: "Street photo", fetch: () => [], render: photoViewer } : null;
}

export function startPanel() {
  const panel = document.getElementById("panel");
  const toggle = sheetSwitch(panel);
  let body;
  on(["data", "photo", "weight", "changes", ...SUBJECT], (changed) => {
    const shown = state.data && subject();
    const isNew = panel.hidden || SUBJECT.some((key) => changed.has(key));
    const hadFocus = panel.contains(document.activeElement);
    toggle(Boolean(shown));
    if (!shown || isNew) set({ shownPhoto: null });
    // The photo viewer follows the photo by itself.
    if (!shown || !(isNew || ["data", "weight", "changes"].some((key) => changed.has(key)))) return;
    if (isNew) {
      body = el("div", { class: "sheet-body", tabindex: 0, role: "group", "aria-labelledby": "panel-title" });
      panel.replaceChildren(sheetHeader("panel-title", shown.title, () => select()), body);
      panel.classList.toggle("wide", Boolean(state.other));
      if (hadFocus) panel.focus();
      // A link's own view stays as it was sent.
      const rings = !changed.has("data") && selectedRings();
      if (rings && otherRings()) frame(L.latLngBounds([...rings, ...otherRings()].flat()));
      else if (rings) reveal(L.latLngBounds(rings.flat()).getCenter());
    }
    load(body, shown.fetch, shown.render);
  });
}
