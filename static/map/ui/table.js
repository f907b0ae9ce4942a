// A sortable table whose rows are linked to shapes on the map, both ways.

import { el } from "../../site/dom.js";
import { hoverOver } from "../render/pointer.js";
import { on, set, state } from "../state.js";
import { button } from "./parts.js";

/** Makes an element stand for a shape: pointing at either one lights up the other. */
export function linkedTo(shapes, index) {
  const [enter, leave] = [() => hoverOver(shapes, index), () => set({ hover: null })];
  return { "data-shape": index, onmouseenter: enter, onmouseleave: leave, onfocusin: enter, onfocusout: leave };
}

on(["hover"], () => {
  const drawer = document.getElementById("drawer");
  for (const lit of drawer.querySelectorAll(".lit")) lit.classList.remove("lit");
  if (state.hover) drawer.querySelector(`[data-shape="${state.hover.index}"]`)?.classList.add("lit");
});

/** `columns` are `{ key, title, unit }`, the first naming the row. `sort` is a key, with a minus for the highest first. */
export function tableHead(columns, sort) {
  const heading = ({ key, title, unit, badges }, at) => {
    const order = { [key]: "ascending", [`-${key}`]: "descending" }[sort];
    const next = order === "descending" || (!order && at === 0) ? key : `-${key}`;
    const label = [title, unit && el("small", {}, ` ${unit}`)];
    return el("th", { scope: "col", class: at ? "number" : "", "aria-sort": order }, badges, button(label, () => set({ sort: next }), { "data-key": `sort ${key}` }));
  };
  return el("thead", {}, el("tr", {}, columns.map(heading)));
}

export function tableRow(shapes, index, cells, open) {
  const name = el("th", { scope: "row" }, el("button", { type: "button", class: "link", "data-key": `row ${index}` }, shapes.names[index]));
  return el("tr", { ...linkedTo(shapes, index), onclick: open }, name, cells.map((cell) => el("td", { class: "number" }, cell)));
}
