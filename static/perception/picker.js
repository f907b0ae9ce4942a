// A dialog of a city's photos.

import { el } from "../site/dom.js";
import { json, latestOnly } from "../site/http.js";

const dialog = document.getElementById("picker");
const filter = document.getElementById("picker-filter");
const grid = document.getElementById("picker-photos");
const run = latestOnly();

/** `urlFor` turns the filter's values into an address that lists photos. */
export function pickPhoto(urlFor, onPick) {
  const thumbnail = (photo) => {
    const onclick = () => {
      dialog.close();
      onPick(photo);
    };
    return el("button", { onclick, title: photo.credit }, el("img", { src: `${photo.image}?size=small`, alt: `Photo ${photo.id}`, loading: "lazy" }));
  };
  const load = (event) => {
    event?.preventDefault();
    run(
      (signal) => json(urlFor(Object.fromEntries(new FormData(filter))), { signal }),
      (photos) => grid.replaceChildren(...(photos.length ? photos.map(thumbnail) : [el("p", { class: "muted" }, "No photo has such an id.")])),
      (error) => grid.replaceChildren(el("p", { class: "notice error" }, error.message)),
    );
  };
  filter.onsubmit = filter.elements.order.onchange = load;
  grid.replaceChildren();
  dialog.showModal();
  load();
}
