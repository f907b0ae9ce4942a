// The sheet along the bottom, which holds one tool at a time.

import { el } from "../../site/dom.js";
import { fit, showsWholeCity } from "../render/camera.js";
import { on, select, set, state } from "../state.js";
import { districts } from "../tools/districts.js";
import { similar, words } from "../tools/matches.js";
import { plot } from "../tools/plot.js";
import { shortlist } from "../tools/shortlist.js";
import { sheetHeader, sheetSwitch } from "./parts.js";

const drawer = document.getElementById("drawer");
export const isPhone = matchMedia("(max-width: 760px)");

export function openTool(tool, settings = {}) {
  // A phone has room for one sheet.
  if (tool && isPhone.matches) select();
  // Matches may lie anywhere. Otherwise someone who has zoomed in stays where they are.
  if (tool === "similar" || tool === "words" || (tool && drawer.hidden && showsWholeCity())) fit(state.data.regions.bounds(), 15);
  set({ tool, sort: tool === state.tool ? state.sort : null, ...settings });
}

export function startDrawer() {
  /** Each has a `title`, the state `keys` that it follows, and `show(side, main, changedKeys)`. */
  const tools = new Map(Object.entries({ shortlist, districts, plot, similar, words }));
  const toggle = sheetSwitch(drawer);
  let open, side, main;
  on(["data", "tool", ...[...tools.values()].flatMap((tool) => tool.keys)], (changed) => {
    const tool = state.data && tools.get(state.tool);
    const isNew = tool !== open;
    open = tool;
    toggle(Boolean(tool));
    if (isNew) set({ marked: null, hover: null });
    if (!tool) return;
    if (isNew) {
      [side, main] = [el("div", { class: "tool-side" }), el("div", { class: "tool-main" })];
      drawer.replaceChildren(sheetHeader("drawer-title", tool.title, () => set({ tool: null })), el("div", { class: `tool ${state.tool}` }, side, main));
    }
    if (isNew || tool.keys.some((key) => changed.has(key))) tool.show(side, main, isNew ? new Set(tool.keys) : changed);
  });
}
