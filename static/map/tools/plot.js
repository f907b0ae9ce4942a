// The embedding space on its first two principal components, linked to the map both ways.

import { el } from "../../site/dom.js";
import { json } from "../../site/http.js";
import { cityUrl } from "../data/api.js";
import { counted, percent } from "../format.js";
import { describe, endHover, hoverOver, showTooltip } from "../render/pointer.js";
import { chooseRegion, on, set, state } from "../state.js";
import { button, empty, fine, load, redraw } from "../ui/parts.js";
import { branchPicker } from "./matches.js";

const INSET = 12;
const DOT_REACH_PIXELS = 10;

function toShares(values) {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  return Float32Array.from(values, (value) => (high > low ? (value - low) / (high - low) : 0.5));
}

/** Positions run from 0 to 1, rightwards and downwards, so that a link's box holds at any size. */
class Scatter {
  constructor({ regions, x, y }) {
    this.regions = state.data.regions;
    this.indexes = regions.map((id) => this.regions.indexOf(id));
    [this.x, this.y] = [toShares(x), toShares(y.map((value) => -value))];
    const label = `Plot of ${counted(regions.length, "region")}, where those that look alike lie together. Find similar in a region's panel gives the same as a list.`;
    this.dots = el("canvas", { role: "img", "aria-label": label, "data-points": regions.length });
    [this.brush, this.hovered, this.chosen] = ["brush", "ring", "ring chosen"].map((name) => el("div", { class: name, hidden: true }));
    const events = { onpointerdown: (event) => this.press(event), onpointermove: (event) => this.move(event), onpointerup: (event) => this.release(event), onpointerleave: endHover };
    this.element = el("div", { class: "scatter", ...events }, this.dots, el("div", { class: "marks" }, this.brush, this.hovered, this.chosen));
    new ResizeObserver(() => this.element.isConnected && this.paint()).observe(this.element);
  }

  get size() {
    return [this.element.clientWidth - 2 * INSET, this.element.clientHeight - 2 * INSET];
  }

  paint() {
    const [width, height] = this.size;
    const ratio = devicePixelRatio;
    Object.assign(this.dots, { width: (width + 2 * INSET) * ratio, height: (height + 2 * INSET) * ratio });
    const context = this.dots.getContext("2d");
    context.setTransform(ratio, 0, 0, ratio, INSET * ratio, INSET * ratio);
    Object.assign(context, { strokeStyle: "#1b253066", lineWidth: 0.6 });
    const drawn = state.drawn?.shapes === this.regions ? state.drawn : null;
    const radius = Math.max(0.75, Math.min(4.5, 110 / Math.sqrt(this.indexes.length)));
    this.indexes.forEach((index, at) => {
      context.fillStyle = drawn?.colours[drawn.classes[index]] ?? "#c3c9cf";
      if (radius < 1.5) return context.fillRect(this.x[at] * width - radius, this.y[at] * height - radius, 2 * radius, 2 * radius);
      context.beginPath();
      context.arc(this.x[at] * width, this.y[at] * height, radius, 0, 2 * Math.PI);
      context.fill();
      return context.stroke();
    });
  }

  showRings() {
    const place = (ring, index) => {
      const at = index >= 0 ? this.indexes.indexOf(index) : -1;
      ring.hidden = at < 0;
      Object.assign(ring.style, { left: `${100 * this.x[at]}%`, top: `${100 * this.y[at]}%` });
    };
    place(this.hovered, state.hover?.index);
    place(this.chosen, state.region ? this.regions.names.indexOf(state.region) : -1);
  }

  showBrush([left, top, right, bottom]) {
    const share = (value) => `${100 * value}%`;
    this.brush.hidden = left === undefined;
    Object.assign(this.brush.style, { left: share(left), top: share(top), width: share(right - left), height: share(bottom - top) });
  }

  /** Picks out on the map the regions inside the state's box. */
  markBox() {
    const box = state.box?.split(",").map(Number) ?? [];
    const isInside = (_, at) => this.x[at] >= box[0] && this.y[at] >= box[1] && this.x[at] <= box[2] && this.y[at] <= box[3];
    this.showBrush(box);
    set({ marked: box.length ? this.indexes.filter(isInside) : null });
  }

  position({ clientX, clientY }) {
    const [{ left, top }, [width, height]] = [this.element.getBoundingClientRect(), this.size];
    return [(clientX - left - INSET) / width, (clientY - top - INSET) / height];
  }

  nearest(event) {
    const [[x, y], [width, height]] = [this.position(event), this.size];
    let [found, reach] = [-1, DOT_REACH_PIXELS];
    this.indexes.forEach((index, at) => {
      const distance = Math.hypot((this.x[at] - x) * width, (this.y[at] - y) * height);
      if (distance < reach) [found, reach] = [index, distance];
    });
    return found;
  }

  /** The box dragged since the press, unless the pointer has hardly moved. */
  dragged(event) {
    if (!this.start || Math.hypot(event.clientX - this.start.clientX, event.clientY - this.start.clientY) < 5) return null;
    const [[x0, y0], [x1, y1]] = [this.position(this.start), this.position(event)];
    return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  }

  press(event) {
    this.start = event;
    this.element.setPointerCapture(event.pointerId);
  }

  move(event) {
    const box = this.dragged(event);
    if (box) this.showBrush(box);
    const index = box ? -1 : this.nearest(event);
    hoverOver(this.regions, index);
    showTooltip(index >= 0 && state.drawn && describe(index), event.clientX, event.clientY);
  }

  release(event) {
    const [box, index] = [this.dragged(event), this.nearest(event)];
    this.start = null;
    if (box) set({ box: box.map((share) => share.toFixed(3)).join() });
    else if (index >= 0) chooseRegion(this.regions.names[index]);
    else set({ box: null });
  }
}

let scatter = null;
const follow = (keys, update) => on(keys, () => scatter?.element.isConnected && update());
follow(["drawn"], () => scatter.paint());
follow(["hover", "region"], () => scatter.showRings());
follow(["box"], () => scatter.markBox());

export const plot = {
  title: "Plot of how regions look",
  keys: ["data", "branch", "marked"],
  show(side, main, changed) {
    const picked = state.box && state.marked && el("p", {}, el("strong", {}, counted(state.marked.length, "region")), " picked out. ", button("Clear", () => set({ box: null }), { class: "link" }));
    redraw(side, branchPicker(), fine("Each dot is a region, coloured as on the map. Those that look alike lie together. Click a dot to open it, or drag a box to pick regions out on the map."), picked);
    if (!changed.has("data") && !changed.has("branch")) return;
    load(main, (signal) => json(cityUrl("embedding-plot", { branch: state.branch }), { signal }), (found) => {
      if (!found.regions.length) return empty("This kind of imagery has not been read here yet. An admin can import it and run the embed job.");
      scatter = new Scatter(found);
      scatter.markBox();
      scatter.showRings();
      const [across, up] = found.explained.map(percent);
      const lacking = state.data.regions.count - found.regions.length;
      const leftOut = lacking > 0 && ` Left out for lack of imagery: ${counted(lacking, "region")}.`;
      return [scatter.element, fine(`Principal components: ${across} of the variation across, ${up} up.`, leftOut)];
    });
  },
};
