// Polls /v1/status while the tab is visible, for whoever is watching.

import { get } from "./api.js";

const busyInterval = 1000;
const idleInterval = 3000;
const patience = 20_000;

const watchers = new Set();
let latest, timer, current;

/** Calls watcher with each { status, error } until signal aborts. After a failure, status is the last good one. */
export function watch(watcher, signal) {
  watchers.add(watcher);
  signal?.addEventListener("abort", () => watchers.delete(watcher));
  if (latest) watcher(latest);
}

/** Calls done once a job has settled, unless signal aborts first. Unlike /v1/wait, it holds none of the browser's few connections. */
export function afterJob({ id }, signal, done) {
  const watcher = ({ status }) => {
    if (!status?.jobs.some((job) => job.id === id && job.ended)) return;
    watchers.delete(watcher);
    done();
  };
  if (!signal.aborted) watch(watcher, signal);
}

/** Adds whether there is work, and each observer's runs a second since the previous status. */
function measure(status, previous, asked) {
  status.asked = asked;
  status.at = performance.now();
  status.busy = status.jobs.some((job) => !job.ended) || status.observers.some((o) => o.backlog > o.parked);
  for (const observer of status.observers) {
    const before = previous?.observers.find((o) => o.name === observer.name);
    // The counts start again with the daemon.
    observer.rate = before ? (Math.max(0, observer.runs - before.runs) * 1000) / (status.at - previous.at) : 0;
  }
  return status;
}

/** Asks now, in place of any request that is due or under way. */
export async function poll() {
  clearTimeout(timer);
  current?.abort();
  if (document.hidden) return;
  const mine = (current = new AbortController());
  timer = setTimeout(() => mine.abort("slow"), patience);
  const asked = performance.now();
  const answer = await get("status", {}, mine.signal).then(
    (status) => ({ status: measure(status, latest?.status, asked) }),
    (error) => ({ status: latest?.status, error }));
  if (mine.signal.aborted && mine.signal.reason !== "slow") return;
  latest = answer;
  clearTimeout(timer);
  timer = setTimeout(poll, !answer.error && answer.status.busy ? busyInterval : idleInterval);
  for (const watcher of watchers) watcher(latest);
}

document.addEventListener("visibilitychange", poll);
