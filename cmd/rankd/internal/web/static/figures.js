// These functions turn the server's counters into rates and percentiles.

const keptSamples = 61;
const maxGapMilliseconds = 2500;
// A late answer is followed at once by the next, and a rate over those few milliseconds would be noise.
const minGapSeconds = 0.5;
const percentileSamples = 11;

// addSample starts again after a gap or a restart, because a rate across either would describe no real moment.
export function addSample(samples, figures, now) {
  if (!figures) return [];
  const last = samples.at(-1);
  const follows = last && now - last.at <= maxGapMilliseconds && figures.seconds > last.seconds;
  if (follows && figures.seconds - last.seconds < minGapSeconds) return samples;
  return [...(follows ? samples : []), { ...figures, at: now }].slice(-keptSamples);
}

const rateBetween = (before, after) => Math.max(0, after.commands - before.commands) / (after.seconds - before.seconds);

// bucketsBetween returns the requests that ended between two samples, fastest first. The last bucket has no bound.
function bucketsBetween(before, after) {
  const earlier = new Map(before.latencies.map(({ seconds, count }) => [seconds, count]));
  return after.latencies
    .map(({ seconds, count }) => ({ seconds: seconds ?? Infinity, count: count - (earlier.get(seconds) ?? 0) }))
    .filter(({ count }) => count > 0);
}

// percentile returns the upper bound of a bucket in seconds, or null if there was no request.
function percentile(buckets, share) {
  let rest = share * buckets.reduce((sum, { count }) => sum + count, 0);
  return buckets.find(({ count }) => (rest -= count) <= 0)?.seconds ?? null;
}

// trafficOf needs two samples. The percentiles cover ten seconds. A stall holds up too few requests to
// reach the p99 of a busy server, so the slowest request of the last minute is given too.
export function trafficOf(samples) {
  if (samples.length < 2) return null;
  const last = samples.at(-1);
  const recent = bucketsBetween(samples.slice(-percentileSamples)[0], last);
  const eachSecond = (measure) => samples.slice(1).map((sample, i) => measure(samples[i], sample));
  return {
    rates: eachSecond(rateBetween),
    p99s: eachSecond((before, after) => percentile(bucketsBetween(before, after), 0.99) ?? 0),
    p50: percentile(recent, 0.5),
    p99: percentile(recent, 0.99),
    slowest: percentile(bucketsBetween(samples[0], last), 1),
  };
}
