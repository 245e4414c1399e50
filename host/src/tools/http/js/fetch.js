/**
 * Sends a request from the page. Gives the response with its body in base64, or why there is none.
 * @param {string} order JSON: the URL, `fetch`'s own options, and the limits.
 * @returns {Promise<object>}
 */
async function send(order) {
  /** @type {{url: string, init: RequestInit, timeout: number, maxBytes: number}} */
  const { url, init, timeout, maxBytes } = JSON.parse(order);
  const signal = AbortSignal.timeout(timeout);
  try {
    const request = new Request(url, { ...init, credentials: "include", signal });
    const dropped = Object.keys(init.headers ?? {}).filter((name) => !request.headers.has(name));
    if (dropped.length > 0) return { failure: "forbidden", detail: dropped.join(", ") };
    const response = await fetch(request);
    const reader = response.body?.getReader();
    const chunks = [];
    for (let size = 0, next; (next = await reader?.read())?.value; ) {
      size += next.value.length;
      if (size > maxBytes) {
        await reader?.cancel();
        return { failure: "size", detail: "" };
      }
      chunks.push(next.value);
    }
    const encoder = new FileReader();
    encoder.readAsDataURL(new Blob(chunks));
    await new Promise((resolve) => encoder.addEventListener("loadend", resolve));
    const { status, statusText } = response;
    const body = String(encoder.result).split(",")[1] ?? "";
    return { status, statusText, headers: Object.fromEntries(response.headers), body };
  } catch (error) {
    return { failure: signal.aborted ? "time" : "network", detail: String(error) };
  }
}
