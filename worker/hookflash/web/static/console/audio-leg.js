// The user's audio leg to at most one call. Its status bar is visible on every screen.

import { CallAudio } from "../shared/audio.js";
import { h } from "../shared/dom.js";
import { createIcon } from "../shared/icons.js";
import { openPcmSocket, buildSocketUrl } from "../shared/pcm-socket.js";
import { requestApi, buildPath } from "./api.js";
import { createButton, formatCallerName, renderIfChanged, showToast } from "./ui.js";

const MODE_LABELS = {
  talk: "Talking to",
  listen: "Listening to",
  whisper: "Whispering on the call with",
  barge: "Heard by all on the call with",
};
const METER_INTERVAL_MS = 80;

/** Returns "talk", "listen", "whisper" or "barge", or undefined if user `name` is not on `call`. */
export function getParticipantMode(call, name) {
  return call.human === name ? "talk" : call.supervisors.find((supervisor) => supervisor.name === name)?.mode;
}

export class AudioLeg {
  element = h("footer.headset", { hidden: true, "aria-label": "Your headset" });
  #meters = {
    input: h("meter", { "aria-label": "Your level" }),
    output: h("meter", { "aria-label": "Their level" }),
  };
  #leg = null;

  constructor(me, stream) {
    this.me = me;
    this.stream = stream;
    stream.subscribe(() => this.#render());
    addEventListener("beforeunload", (event) => this.#getMode() === "talk" && event.preventDefault());
  }

  /**
   * Posts an `action` that needs an audio leg, then connects the leg. The microphone is opened first, so that
   * a call is never claimed by a user who cannot speak.
   */
  async join(call, action) {
    if (this.#leg && this.#leg.id !== call.id) {
      if (this.#getMode() === "talk") throw new Error("Finish the call that you are on first.");
      this.#disconnect();
    }
    const audio = this.#leg?.audio ?? new CallAudio();
    try {
      if (action !== "listen" && call.audio && !audio.stream) await audio.openMicrophone();
      const { leg } = await requestApi(buildPath("live", "calls", call.id, action), "POST");
      if (leg) await this.#connect(call.id, leg, audio);
    } finally {
      if (audio !== this.#leg?.audio) audio.close();
      this.#render();
    }
  }

  async #connect(id, leg, audio) {
    const onClose = (reason) => {
      if (reason === "connection_lost") showToast("Your audio connection was lost.");
      if (this.#leg?.socket === socket) this.#disconnect();
    };
    const socket = await openPcmSocket(buildSocketUrl(leg.path, location.href), {
      audio,
      onNotice() {},
      onClose,
    });
    const meterTimer = setInterval(() => {
      this.#meters.input.value = audio.getInputLevel();
      this.#meters.output.value = audio.getOutputLevel();
    }, METER_INTERVAL_MS);
    this.#leg = { id, audio, socket, meterTimer };
  }

  #disconnect() {
    clearInterval(this.#leg.meterTimer);
    this.#leg.socket.close();
    this.#leg.audio.close();
    this.#leg = null;
    this.#render();
  }

  #getMode() {
    const call = this.#leg && this.stream.findCall(this.#leg.id);
    return call && getParticipantMode(call, this.me.name);
  }

  #render() {
    const mode = this.#getMode();
    this.element.hidden = !mode;
    if (!mode) return;
    const { id, audio } = this.#leg;
    const toggleMute = () => {
      this.#leg.audio.muted = !this.#leg.audio.muted;
      this.#render();
    };
    const canSpeak = mode !== "listen" && Boolean(audio.stream);
    renderIfChanged(
      this.element,
      { id, mode, canSpeak, muted: audio.muted, callerLabel: formatCallerName(this.stream.findCall(id)) },
      ({ muted, callerLabel }) => [
        createIcon("listen"),
        h("a", { href: `#/${buildPath("live", id)}` }, `${MODE_LABELS[mode]} `, h("bdi", {}, callerLabel)),
        h("label", {}, "Them", this.#meters.output),
        canSpeak && h("label", {}, "You", this.#meters.input),
        canSpeak &&
          createButton(muted ? "Unmute" : "Mute", toggleMute, { iconName: muted ? "muted" : "microphone" }),
        createButton("Leave", () => requestApi(buildPath("live", "calls", id, "leave"), "POST"), {
          iconName: "close",
        }),
      ],
    );
  }
}
