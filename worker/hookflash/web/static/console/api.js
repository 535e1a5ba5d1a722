// Client for the console's HTTP API. A 401 response dispatches a `signedout` event on the window.

export async function requestApi(path, method = "GET", body = undefined) {
  const request =
    method === "GET"
      ? {}
      : { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body ?? {}) };
  const response = await fetch(`/api/${path}`, request).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response.json();
  if (response.status === 401) dispatchEvent(new Event("signedout"));
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The server answered ${response.status}.`);
}

/** Joins `segments` into a URL path, percent-encoding each one. */
export function buildPath(...segments) {
  return segments.map(encodeURIComponent).join("/");
}
