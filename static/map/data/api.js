// Addresses in the API, and requests that replace one another.

import { queryString, state } from "../state.js";

export function cityUrl(path, query = {}, city = state.city) {
  const parameters = queryString(query);
  return `/api/cities/${encodeURIComponent(city)}/${path}${parameters && `?${parameters}`}`;
}

export const satelliteUrl = (region, size) => cityUrl(`regions/${region}/satellite`, { size });
export const photoUrl = (photo, size) => cityUrl(`photos/${photo}/image`, { size });

/** Returns `run(work, done, failed)`. Only the latest run reports back, so a slow answer never replaces a newer one. */
export function latestOnly() {
  let controller;
  return async (work, done, failed) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    let result;
    try {
      result = await work?.(signal);
    } catch (error) {
      return signal.aborted || failed(error);
    }
    return signal.aborted || done?.(result);
  };
}
