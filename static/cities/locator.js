// The small django-leaflet map of the city pages, on the site's first base map.

import { el } from "../site/dom.js";

export const BOX_STYLE = { color: "#0f6b78", weight: 2, fillOpacity: 0.12, interactive: false };

export const toBounds = ([west, south, east, north]) => L.latLngBounds([south, west], [north, east]);

/** Resolves to the map, which django-leaflet makes once the page has loaded. */
export const mapReady = new Promise((resolve) => {
  window.addEventListener("map:init", ({ detail: { map } }) => {
    const [base] = JSON.parse(document.getElementById("base-maps").textContent);
    if (base) {
      // Leaflet takes a credit as HTML. OpenStreetMap blocks tile requests that have no referrer.
      const attribution = el("span", {}, base.credit).outerHTML;
      L.tileLayer(base.url, { attribution, referrerPolicy: "strict-origin-when-cross-origin" }).addTo(map);
    }
    resolve(map);
  });
});
