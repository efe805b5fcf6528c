// A browser opens six connections to a host for all its tabs together, and a stream holds one for good.
// So only the tab that has the lease streams. Web Locks would do, but plain HTTP does not get them.

const storageKey = "stream lease";
const leaseMilliseconds = 3000;
const tab = String(Math.random());

// followLease takes, renews or returns the lease, and reports whether this tab may stream. If two tabs take
// it at once, the last write wins and the other tab learns that at its next call.
export function followLease(isNeeded) {
  const [holder, time] = (localStorage.getItem(storageKey) ?? "nobody 0").split(" ");
  const age = Math.abs(Date.now() - Number(time));
  if (holder !== tab && age < leaseMilliseconds) return false;
  if (isNeeded && age > leaseMilliseconds / 3) localStorage.setItem(storageKey, `${tab} ${Date.now()}`);
  if (!isNeeded && holder === tab) localStorage.removeItem(storageKey);
  return true;
}
