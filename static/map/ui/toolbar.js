import { el } from "../../site/dom.js";
import { currentBaseMap } from "../render/base-maps.js";
import { link, on, select, set, state } from "../state.js";
import { startArea } from "../tools/draw-area.js";
import { openTool } from "./drawer.js";
import { notify } from "./notices.js";
import { button } from "./parts.js";

/** The link names the layer and base map on show, which for its reader might not be the defaults. */
async function copyLink() {
  const address = link({ layer: state.drawn?.layer?.key, base: currentBaseMap().name });
  try {
    await navigator.clipboard.writeText(address);
    notify(`Link copied.${state.data.is_public ? "" : " Only people with access to this city can open it."}`);
  } catch {
    // Only https pages and localhost may write to the clipboard.
    const field = el("input", { readonly: true, value: address, "aria-label": "Link to this view" });
    notify("Copy this link:", field);
    field.select();
  }
}

/** Escape undoes one thing at a time, the most passing first. */
function stepBack() {
  if (state.report) set({ report: null });
  else if (state.mode || state.firstPhoto) set({ mode: null, firstPhoto: null });
  else if (!document.getElementById("panel").hidden) select();
  else set({ tool: null, pin: null });
}

export function startToolbar() {
  const toolbar = document.getElementById("tools");
  const toggle = (text, tool) => [button(text, () => openTool(state.tool === tool ? null : tool), {}, tool), () => state.tool === tool];
  const toggles = [
    toggle("Shortlist", "shortlist"),
    toggle("Districts", "districts"),
    [button("Draw area", () => (state.mode === "area" ? set({ mode: null }) : startArea()), {}, "area"), () => state.mode === "area"],
    toggle("Plot", "plot"),
  ];
  toolbar.append(...toggles.map(([control]) => control), button("Copy link", copyLink, {}, "link"));
  // Narrow screens show the icons alone.
  for (const control of toolbar.children) control.title = control.textContent;
  on(["data", "tool", "mode"], () => {
    toolbar.hidden = !state.data?.regions.count;
    for (const [control, isOn] of toggles) control.ariaPressed = isOn();
  });
  addEventListener("keydown", (event) => event.key === "Escape" && !event.defaultPrevented && stepBack());
}
