// The default transport. docs/widget.md describes the `connect` function that every transport exports.

import { openPcmSocket, buildSocketUrl } from "../shared/pcm-socket.js";

export function connect({ server, thread, ...options }) {
  const url = buildSocketUrl("call", server);
  if (thread) url.searchParams.set("thread", thread);
  return openPcmSocket(url, options);
}
