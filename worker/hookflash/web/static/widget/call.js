// State machine of one call, with no DOM access: idle -> connecting -> live <-> reconnecting -> over.

import { CallAudio } from "../shared/audio.js";

const SERVER_URL = new URL("../../", import.meta.url);
const RETRY_DELAYS_MS = [250, 500, 1000, 2000, 2000, 3000, 3000, 5000, 5000, 5000, 5000, 5000];
const DISCONNECT_REASONS = ["connection_lost", "shutdown"];
const REJECTION_REASONS = ["full", "overloaded", "draining"];
const CONFIG_TIMEOUT_MS = 10_000;
const FINAL_PLAYOUT_MS = 800;

export class Call {
  phase = "idle";
  /** Why the call ended: the server's close reason, or a client-side error code. */
  outcome = null;
  audio = null;
  #thread = null;
  #transport = null;
  #retryCount = 0;

  constructor({ onChange, onNotice }) {
    this.onChange = onChange;
    this.onNotice = onNotice;
  }

  /** Must be called from a user gesture. After a lost connection it resumes the same conversation. */
  async start({ microphone }) {
    if (!isSecureContext) return this.#finish("insecure");
    const audio = (this.audio = new CallAudio());
    this.#setPhase("connecting");
    try {
      if (microphone) await audio.openMicrophone();
      await this.#connect(audio);
    } catch (error) {
      if (audio === this.audio)
        this.#finish(error.outcome ?? (this.#thread ? "connection_lost" : "unreachable"));
    }
  }

  get resumable() {
    return this.#thread !== null;
  }

  send(message) {
    this.#transport?.send(message);
  }

  hangUp() {
    this.#transport?.close();
    this.#thread = null;
    this.#finish("ended");
  }

  async #connect(audio) {
    const isCurrent = () => audio === this.audio;
    const config = await fetch(new URL("call/config", SERVER_URL), {
      signal: AbortSignal.timeout(CONFIG_TIMEOUT_MS),
    });
    const { connect } = await import(`./${(await config.json()).transport}-transport.js`);
    if (!isCurrent()) return;
    let isOpen = true;
    const transport = await connect({
      server: SERVER_URL,
      thread: this.#thread,
      audio,
      onNotice: (notice) => isCurrent() && this.#handleNotice(notice),
      onClose: (reason) => {
        isOpen = false;
        if (isCurrent()) this.#handleClose(reason);
      },
    });
    if (!isCurrent()) transport.close();
    else if (isOpen) this.#transport = transport;
  }

  #handleNotice(notice) {
    if (notice.event === "thread") this.#thread = notice.thread;
    this.#retryCount = 0;
    if (this.phase !== "live") this.#setPhase("live");
    this.onNotice(notice);
  }

  #handleClose(reason) {
    this.#transport = null;
    const disconnected = DISCONNECT_REASONS.includes(reason);
    const rejected = REJECTION_REASONS.includes(reason);
    if (this.#thread && (disconnected || (rejected && this.phase === "reconnecting")))
      return this.#reconnect();
    if (!rejected && reason !== "too_many_calls") this.#thread = null;
    this.#finish(rejected ? "full" : disconnected ? "connection_lost" : reason, FINAL_PLAYOUT_MS);
  }

  async #reconnect() {
    const audio = this.audio;
    if (this.#retryCount === RETRY_DELAYS_MS.length) return this.#finish("connection_lost");
    this.#setPhase("reconnecting");
    // Jitter prevents all clients of a restarted server from reconnecting at once.
    const delay = RETRY_DELAYS_MS[this.#retryCount++] * (0.75 + Math.random() / 2);
    await new Promise((resolve) => setTimeout(resolve, delay));
    if (audio === this.audio) this.#connect(audio).catch(() => audio === this.audio && this.#reconnect());
  }

  #finish(outcome, playoutMs = 0) {
    this.audio?.close(playoutMs);
    this.audio = this.#transport = null;
    this.#retryCount = 0;
    this.outcome = outcome;
    this.#setPhase("over");
  }

  #setPhase(phase) {
    this.phase = phase;
    this.onChange();
  }
}
