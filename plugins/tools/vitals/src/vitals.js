/** @typedef {PerformanceEntry & {value: number, hadRecentInput: boolean}} Shift */
/** @typedef {PerformanceEntry & {element: Element | null}} LargestPaint */

function setup() {
  /**
   * Entries that only an observer can read.
   * @param {string} type
   * @returns {PerformanceEntry[] | undefined} undefined if the engine has no such type
   */
  function buffered(type) {
    if (!PerformanceObserver.supportedEntryTypes.includes(type)) return undefined;
    const observer = new PerformanceObserver(() => {});
    observer.observe({ type, buffered: true });
    const entries = observer.takeRecords();
    observer.disconnect();
    return [...entries];
  }

  /**
   * The worst burst of unexpected shifts. A burst ends after a quiet second, or after five seconds in all.
   * @param {Shift[]} shifts
   */
  function cumulativeShift(shifts) {
    let [worst, sum, first, last] = [0, 0, -Infinity, -Infinity];
    for (const { startTime, value } of shifts.filter((shift) => !shift.hadRecentInput)) {
      if (startTime - last >= 1000 || startTime - first >= 5000) [sum, first] = [0, startTime];
      sum += value;
      last = startTime;
      worst = Math.max(worst, sum);
    }
    return worst;
  }

  /** @param {number | undefined} time zero until it has happened */
  const reached = (time) => (time ? Math.round(time) : null);

  return {
    /** @param {number} limit */
    measure(limit) {
      const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
      const resources = /** @type {PerformanceResourceTiming[]} */ ([...performance.getEntriesByType("resource")]);
      const largest = /** @type {LargestPaint | undefined} */ (buffered("largest-contentful-paint")?.at(-1));
      const shifts = /** @type {Shift[] | undefined} */ (buffered("layout-shift"));
      resources.sort((one, other) => other.duration - one.duration);
      return {
        ttfb_ms: navigation ? Math.round(navigation.responseStart) : null,
        dom_content_loaded_ms: reached(navigation?.domContentLoadedEventEnd),
        load_ms: reached(navigation?.loadEventEnd),
        fcp_ms: reached(performance.getEntriesByName("first-contentful-paint", "paint")[0]?.startTime),
        lcp_ms: reached(largest?.startTime),
        lcp_element: largest?.element?.localName,
        cls: shifts && cumulativeShift(shifts),
        resources: resources.length,
        slowest: resources.slice(0, limit).map((resource) => ({
          url: resource.name.slice(0, 300),
          type: resource.initiatorType,
          duration_ms: Math.round(resource.duration),
          transfer_bytes: resource.transferSize,
        })),
      };
    },
  };
}
