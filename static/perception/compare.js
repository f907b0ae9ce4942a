// The compare page. Its whole state is the query string, so any view can be passed on as a link.

import { el } from "../site/dom.js";
import { json, request } from "../site/http.js";
import { pickPhoto } from "./picker.js";
import { basisView, resultView } from "./result.js";

const SIDES = ["left", "right"];
const UPLOADS = "/api/compare/uploads";
const byId = (id) => document.getElementById(id);
const query = new URLSearchParams(location.search);
let categories = [];
let pending = new AbortController();
/** Ends the requests about a city when another is chosen. */
let inCity = new AbortController();

const photosUrl = (filter) =>
  `/api/cities/${encodeURIComponent(query.get("city"))}/compare/photos?${new URLSearchParams({ category: query.get("category"), ...filter })}`;
const chosen = (side) => query.get(`${side}_upload`) ?? query.get(side);
const uploads = () => SIDES.map((side) => query.get(`${side}_upload`)).filter(Boolean);
const say = (text, kind = "") => byId("result").replaceChildren(el("p", { class: `notice ${kind}` }, text));

function choose(side, photo) {
  query.delete(side);
  query.delete(`${side}_upload`);
  if (photo) query.set(photo.is_upload ? `${side}_upload` : side, photo.id);
}

function showPhoto(side, photo) {
  const slot = byId(side);
  const image = photo && el("img", { src: photo.image, alt: `The ${side} street` });
  if (!photo || slot.querySelector("img")?.src !== image.src) {
    slot.querySelector(".frame").replaceChildren(image ?? el("span", { class: "muted" }, `No ${side} photo yet`));
  }
  const remove = () => attempt(async () => {
    await request(photo.image, { method: "DELETE" });
    choose(side, null);
  });
  const credit = photo?.is_upload ? ["Uploaded · ", el("button", { class: "link", onclick: remove }, "Delete")] : [[photo?.id, photo?.credit].filter(Boolean).join(" · ")];
  slot.querySelector(".credit").replaceChildren(...credit);
}

async function lookUp(side, signal) {
  const upload = query.get(`${side}_upload`);
  if (upload) return { id: upload, image: `${UPLOADS}/${encodeURIComponent(upload)}`, is_upload: true };
  if (!query.get(side) || !query.get("city")) return null;
  return (await json(photosUrl({ q: query.get(side) }), { signal })).find((photo) => photo.id === query.get(side)) ?? null;
}

async function loadCategories() {
  categories = await json(`/api/compare/categories?${new URLSearchParams(query.get("city") ? { city: query.get("city") } : {})}`, { signal: inCity.signal });
  if (!categories.some(({ name }) => name === query.get("category"))) query.set("category", categories[0].name);
  byId("category").replaceChildren(...categories.map(({ name, title }) => el("option", { value: name, selected: name === query.get("category") }, title)));
}

function showBasis(calibration) {
  byId("basis").hidden = !calibration;
  if (calibration) byId("basis").replaceChildren(...basisView(calibration));
}

function showControls() {
  const city = query.get("city");
  const category = categories.find(({ name }) => name === query.get("category"));
  history.replaceState(null, "", `?${query}`);
  byId("question").textContent = `Which street looks ${category.comparative}?`;
  byId("to-map").href = `/?${new URLSearchParams({ city, layer: `perception:${category.name}` })}`;
  byId("share").textContent = uploads().length ? "Share uploads and copy link" : "Copy link";
  byId("shared").textContent = "";
  for (const control of document.querySelectorAll(".choose, #random")) control.hidden = !city;
  byId("to-map").hidden = !byId("city").selectedOptions[0].hasAttribute("data-on-map");
  for (const side of SIDES) byId(side).classList.remove("wins");
  showBasis(category.calibration);
}

async function refresh() {
  pending.abort();
  const { signal } = (pending = new AbortController());
  showControls();
  const isReady = SIDES.every(chosen);
  say(isReady ? "Comparing…" : `${query.get("city") ? "Choose or upload" : "Upload"} two photos to see which one people would pick, and why.`);
  await Promise.all(SIDES.map(async (side) => showPhoto(side, await lookUp(side, signal))));
  if (!isReady) return;
  const comparison = await json(`/api/compare?${query}`, { signal });
  byId(comparison.winner)?.classList.add("wins");
  byId("result").replaceChildren(...resultView(comparison));
  showBasis(comparison.calibration);
}

/** Make a change, then show the page for it, or the reason why that failed. */
async function attempt(change) {
  try {
    await change();
    await refresh();
  } catch (error) {
    if (error.name !== "AbortError") say(error.message, "error");
  }
}

function upload(side, file) {
  const body = new FormData();
  body.append("photo", file);
  say("Uploading…");
  attempt(async () => choose(side, await json(UPLOADS, { body })));
}

async function share() {
  try {
    await Promise.all(uploads().map((id) => request(`${UPLOADS}/${id}/share`, { method: "POST" })));
  } catch (error) {
    say(error.message, "error");
    return;
  }
  const copied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
  const reach = uploads().length ? " Anyone who has it sees your uploads until they expire." : "";
  byId("shared").textContent = (copied ? "Link copied." : "Copy the link from the address bar.") + reach;
}

for (const side of SIDES) {
  const slot = byId(side);
  const input = slot.querySelector("input");
  slot.querySelector(".choose").onclick = () => pickPhoto(photosUrl, (photo) => attempt(() => choose(side, photo)));
  slot.querySelector(".upload").onclick = () => input.click();
  input.onchange = () => {
    if (input.files.length) upload(side, input.files[0]);
    input.value = "";
  };
}
byId("city").onchange = ({ target }) => attempt(() => {
  inCity.abort();
  inCity = new AbortController();
  for (const name of ["city", ...SIDES]) query.delete(name);
  if (target.value) query.set("city", target.value);
  return loadCategories();
});
byId("category").onchange = ({ target }) => attempt(() => query.set("category", target.value));
byId("swap").onclick = () => attempt(() => {
  const photos = SIDES.map((side) => chosen(side) && { id: chosen(side), is_upload: query.has(`${side}_upload`) });
  SIDES.forEach((side, at) => choose(side, photos[1 - at]));
});
byId("random").onclick = () => attempt(async () => {
  const photos = await json(photosUrl({}), { signal: inCity.signal });
  SIDES.forEach((side, at) => choose(side, photos[at]));
});
byId("share").onclick = share;

if (!query.has("city") && !uploads().length && byId("city").value) query.set("city", byId("city").value);
byId("city").value = query.get("city") ?? "";
if (byId("city").selectedIndex < 0) say("This link is for a city that you cannot see. Sign in, or choose another city.", "error");
else attempt(loadCategories);
