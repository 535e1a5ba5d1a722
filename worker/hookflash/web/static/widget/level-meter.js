// A scrolling level meter that shows agent audio in the agent's color and caller audio in gray.

import { h } from "../shared/dom.js";

const BAR_COUNT = 48;
const UPDATE_INTERVAL_MS = 70;

export class LevelMeter {
  #bars = Array.from({ length: BAR_COUNT }, () => h("i"));
  element = h("div.meter", { "aria-hidden": true }, this.#bars);
  #timer = null;

  /** `onUpdate(callerLevel)` is called for every new bar. */
  start(audio, onUpdate) {
    this.stop();
    this.#timer = setInterval(() => {
      const [callerLevel, agentLevel] = [audio.getInputLevel(), audio.getOutputLevel()];
      const bar = this.element.firstChild;
      bar.className = agentLevel > callerLevel ? "agent" : callerLevel > 0.1 ? "caller" : "";
      bar.style.setProperty("--level", Math.max(callerLevel, agentLevel).toFixed(2));
      this.element.append(bar);
      onUpdate(callerLevel);
    }, UPDATE_INTERVAL_MS);
  }

  stop() {
    clearInterval(this.#timer);
    for (const bar of this.#bars) {
      bar.className = "";
      bar.style.removeProperty("--level");
    }
  }
}
