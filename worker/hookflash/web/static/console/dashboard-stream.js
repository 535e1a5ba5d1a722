// WebSocket client for dashboard updates and the events of one watched call. It reconnects automatically.

import { buildSocketUrl } from "../shared/pcm-socket.js";
import { requestApi } from "./api.js";

const RECONNECT_DELAY_MS = 1500;

export class DashboardStream {
  dashboard = null;
  connected = false;
  #socket = null;
  #watchedCallId = null;
  #listeners = new Set();

  constructor() {
    this.#connect();
  }

  /** Calls `listener` with each `board`, `call`, `gone` and `offline` message until `signal` aborts. */
  subscribe(listener, signal) {
    this.#listeners.add(listener);
    signal?.addEventListener("abort", () => this.#listeners.delete(listener));
    if (this.dashboard) listener(this.dashboard);
  }

  watchCall(id) {
    this.#watchedCallId = id;
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify({ watch: id }));
  }

  findCall(id) {
    return (
      this.dashboard && [...this.dashboard.waiting, ...this.dashboard.calls].find((call) => call.id === id)
    );
  }

  #connect() {
    this.#socket = new WebSocket(buildSocketUrl("/api/live/stream", location.href));
    this.#socket.onopen = () => this.#watchedCallId && this.watchCall(this.#watchedCallId);
    this.#socket.onmessage = ({ data }) => this.#publish(JSON.parse(data));
    this.#socket.onclose = () => {
      this.#publish({ type: "offline" });
      // A rejected WebSocket handshake exposes no status, so this request detects an expired session.
      requestApi("me").catch(() => {});
      setTimeout(() => this.#connect(), RECONNECT_DELAY_MS);
    };
  }

  #publish(message) {
    this.connected = message.type !== "offline";
    if (message.type === "board") this.dashboard = message;
    for (const listener of [...this.#listeners]) listener(message);
  }
}
