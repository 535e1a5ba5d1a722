// The caption log. Interim captions update in place, and only final captions are exposed to screen readers.

import { updateWithAutoScroll, h } from "../shared/dom.js";
import { getHueStyle, formatSpeakerName } from "../shared/format.js";

const MAX_CAPTIONS = 400;

export class Captions {
  element = h("div.captions", { role: "log", "aria-label": "Captions", tabindex: 0 });
  /** Interim captions. Text arrives ahead of audio, so an agent can have several at once. */
  #interimCaptions = [];

  constructor() {
    new ResizeObserver(() => (this.element.scrollTop = this.element.scrollHeight)).observe(this.element);
  }

  get isEmpty() {
    return !this.element.firstChild;
  }

  /** The agent of the newest interim caption, or undefined. */
  get speaker() {
    return this.#interimCaptions.findLast((caption) => caption.role === "agent")?.agent;
  }

  clear() {
    this.element.replaceChildren();
    this.#interimCaptions = [];
  }

  showInterim(caption) {
    const previous = this.#popInterim(caption);
    if (!caption.text) return previous?.remove();
    const element = createCaptionElement(caption);
    element.setAttribute("aria-hidden", "true");
    this.#interimCaptions.push({ ...caption, element });
    this.#insertElement(element, previous);
  }

  showFinal(caption) {
    const previous = this.#popInterim(caption);
    if (caption.text) this.#insertElement(createCaptionElement(caption), previous);
    else previous?.remove();
    if (!caption.interrupted) return;
    for (const unplayed of this.#interimCaptions.filter(({ role }) => role === "agent"))
      this.#popInterim(unplayed).remove();
  }

  /** Makes all interim captions final with their current text. Used when the connection is lost. */
  finalizeAll() {
    for (const { element } of this.#interimCaptions.splice(0)) element.removeAttribute("aria-hidden");
  }

  showStatus(text) {
    this.#insertElement(h("p.mark", {}, text));
  }

  /** Stops tracking the interim caption that the given caption continues, and returns its element. */
  #popInterim({ role, agent, text }) {
    const getFirstWord = (words) => words.trim().split(" ")[0];
    const isContinued = (previous) =>
      previous.role === role &&
      (role === "caller" ||
        (previous.agent === agent && (!text || getFirstWord(text).startsWith(getFirstWord(previous.text)))));
    const index = this.#interimCaptions.findIndex(isContinued);
    return index < 0 ? undefined : this.#interimCaptions.splice(index, 1)[0].element;
  }

  #insertElement(element, replaced) {
    updateWithAutoScroll(this.element, () => {
      if (replaced) replaced.replaceWith(element);
      else this.element.append(element);
      if (this.element.childElementCount > MAX_CAPTIONS) this.element.firstChild.remove();
    });
  }
}

function createCaptionElement({ role, agent, text, interrupted }) {
  const paragraph = h("p", { dir: "auto" }, text, interrupted && "…");
  if (role === "caller") return h("div.line.caller", {}, h("span.unseen", {}, "You: "), paragraph);
  return h(
    "div.line.agent.hued",
    { style: getHueStyle(agent) },
    h("span.speaker", {}, formatSpeakerName(agent)),
    paragraph,
  );
}
