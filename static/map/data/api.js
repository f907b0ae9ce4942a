// Addresses in the API.

import { queryString, state } from "../state.js";

export function cityUrl(path, query = {}, city = state.city) {
  const parameters = queryString(query);
  return `/api/cities/${encodeURIComponent(city)}/${path}${parameters && `?${parameters}`}`;
}

export const satelliteUrl = (region, size) => cityUrl(`regions/${region}/satellite`, { size });
export const photoUrl = (photo, size) => cityUrl(`photos/${photo}/image`, { size });
