// A city's page: where it lies, and its jobs' progress. It reloads when a job starts or ends.

import { watch } from "../site/http.js";
import { timeLeft } from "../site/time.js";
import { BOX_STYLE, mapReady, toBounds } from "./locator.js";

const { name, box } = JSON.parse(document.getElementById("city-state").textContent);
const rows = [...document.querySelectorAll("[data-job]")];
const shown = rows.map((row) => row.dataset.job).join();

function showProgress(row, job) {
  if (job.state !== "running") return;
  const count = job.total ? `: ${job.done.toLocaleString()} of ${job.total.toLocaleString()}` : "";
  row.querySelector(".stage").textContent = [`${job.stage || "Starting"}${count}`, timeLeft(job.seconds_left)].filter(Boolean).join(", ");
  const bar = row.querySelector("progress");
  if (job.total) bar.value = job.done / job.total;
  else bar.removeAttribute("value");
}

const stop = watch(`/ws/cities/${name}/`, ({ jobs }) => {
  if (jobs.map((job) => job.kind).join() === shown) return jobs.forEach((job, index) => showProgress(rows[index], job));
  stop();
  location.reload();
});

mapReady.then((map) => {
  map.scrollWheelZoom.disable();
  map.fitBounds(toBounds(box).pad(0.15));
  L.rectangle(toBounds(box), BOX_STYLE).addTo(map);
});
