// Class breaks and the histogram, apart from any drawing. A class holds its lower break.

export const CLASS_COUNT = 7;
export const MISSING = 255;
const SAMPLE = 20_000;
const BINS = 42;

const quantile = (sorted, share) => sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))];

function quantiles(sorted, shares) {
  // Many regions often share the lowest value, such as zero. They get one class, and the rest share the others.
  const above = sorted.findIndex((value) => value > sorted[0]);
  if (above <= shares[0] * sorted.length) return shares.map((share) => quantile(sorted, share));
  const rest = sorted.subarray(above);
  return shares.map((_, step) => quantile(rest, step / shares.length));
}

const equalIntervals = (sorted, shares) => shares.map((share) => sorted[0] + share * (sorted.at(-1) - sorted[0]));

/** Fisher and Jenks' least squares within classes, solved exactly on up to 400 evenly ranked values. */
function naturalBreaks(sorted, shares) {
  const size = Math.min(400, sorted.length);
  const values = Array.from({ length: size }, (_, at) => quantile(sorted, (at + 0.5) / size));
  const sums = [0];
  for (const value of values) sums.push(sums.at(-1) + value - values[0]);
  // The squares add up to the same in every split, so the best one has the largest sum of these.
  const gain = (from, to) => (sums[to] - sums[from]) ** 2 / (to - from);
  let best = sums.map((_, to) => ({ gain: to && gain(0, to), breaks: [] }));
  for (let step = 0; step < shares.length; step++) {
    best = best.map((choice, to, fewer) => {
      for (let from = 1; from < to; from++) {
        const total = fewer[from].gain + gain(from, to);
        if (total > choice.gain) choice = { gain: total, breaks: [...fewer[from].breaks, values[from]] };
      }
      return choice;
    });
  }
  return best.at(-1).breaks;
}

export const METHODS = {
  quantiles: { title: "Quantiles", breaks: quantiles },
  natural: { title: "Natural breaks", breaks: naturalBreaks },
  equal: { title: "Equal intervals", breaks: equalIntervals },
};

function roundDown(value, digits) {
  if (value === 0) return 0;
  const step = 10 ** (Math.floor(Math.log10(Math.abs(value))) + 1 - digits);
  return Number((Math.floor(value / step + 1e-9) * step).toPrecision(digits));
}

/** Breaks with as few digits as keep them in place, so that the legend's labels are the true breaks. */
function tidy(breaks, lowest) {
  const distinct = [...new Set(breaks)].filter((value) => value > lowest);
  return distinct.map((value, at) => {
    const slack = 0.2 * (value - (distinct[at - 1] ?? lowest));
    let digits = 2;
    while (digits < 15 && value - roundDown(value, digits) > slack) digits++;
    return roundDown(value, digits);
  });
}

/** Mirrored around zero, with a neutral class in the middle. */
function divergingBreaks(sorted, method) {
  const breaks = tidy(method(sorted.map(Math.abs).sort(), [1 / 7, 3 / 7, 5 / 7]), 0);
  return [...breaks.map((value) => -value).reverse(), ...breaks];
}

/** The outer bars also hold whatever lies far beyond the rest. */
function histogram(known, sorted, breaks) {
  const spread = 3 * (quantile(sorted, 0.9) - quantile(sorted, 0.1)) || Infinity;
  const from = Math.min(Math.max(sorted[0], quantile(sorted, 0.1) - spread), ...breaks);
  const to = Math.max(Math.min(sorted.at(-1), quantile(sorted, 0.9) + spread), ...breaks);
  const [counts, sums] = [new Array(BINS).fill(0), new Float64Array(BINS)];
  const scale = BINS / (to - from || 1);
  for (let at = 0; at < known.length; at++) {
    const value = known[at];
    const bin = Math.max(0, Math.min(BINS - 1, Math.floor((value - from) * scale)));
    counts[bin]++;
    sums[bin] += value;
  }
  return { from, to, counts, means: sums.map((sum, bin) => sum / counts[bin]), isCutBelow: from > sorted[0], isCutAbove: to < sorted.at(-1) };
}

export function classOf(breaks, value) {
  if (value == null || Number.isNaN(value)) return MISSING;
  let found = 0;
  while (found < breaks.length && value >= breaks[found]) found++;
  return found;
}

/** `values` is a Float64Array in which NaN is missing. */
export function classify(values, methodName, isDiverging) {
  const known = withoutMissing(values);
  if (!known.length) return { count: 0, breaks: [], classes: new Uint8Array(values.length).fill(MISSING) };
  const sorted = rankedSample(known);
  const method = METHODS[Object.hasOwn(METHODS, methodName) ? methodName : "quantiles"].breaks;
  const shares = Array.from({ length: CLASS_COUNT - 1 }, (_, step) => (step + 1) / CLASS_COUNT);
  const breaks = isDiverging ? divergingBreaks(sorted, method) : tidy(method(sorted, shares), sorted[0]);
  const classes = new Uint8Array(values.length);
  for (let at = 0; at < values.length; at++) classes[at] = classOf(breaks, values[at]);
  return { count: known.length, breaks, classes, histogram: histogram(known, sorted, breaks) };
}

// Indexed loops: `filter` and `for … of` are several times slower until the browser has warmed to them.
function withoutMissing(values) {
  const known = new Float64Array(values.length);
  let count = 0;
  for (let at = 0; at < values.length; at++) if (!Number.isNaN(values[at])) known[count++] = values[at];
  return known.subarray(0, count);
}

/** All the values in order, or on a large city an even sample of them with the true extremes at its ends. */
function rankedSample(known) {
  if (known.length <= SAMPLE) return known.slice().sort();
  const golden = (Math.sqrt(5) - 1) / 2;
  const sample = new Float64Array(SAMPLE).map((_, at) => known[Math.floor(((at * golden) % 1) * known.length)]).sort();
  for (let at = 0; at < known.length; at++) {
    if (known[at] < sample[0]) sample[0] = known[at];
    if (known[at] > sample[SAMPLE - 1]) sample[SAMPLE - 1] = known[at];
  }
  return sample;
}
