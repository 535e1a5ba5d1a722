// In-call controls: text input, mute button, DTMF keypad and hang-up button.

import { h, setChildren } from "../shared/dom.js";
import { createIcon } from "../shared/icons.js";

const DTMF_KEYS = [..."123456789*0#"];
const KEY_NAMES = { "*": "Star", "#": "Hash" };

export class Controls {
  #call;

  constructor(call, { onMute }) {
    this.#call = call;
    this.textInput = h("input", {
      "aria-label": "Type a message",
      placeholder: "Or type a message",
      maxlength: 2000,
      autocomplete: "off",
      enterkeyhint: "send",
    });
    this.sendButton = h("button.send", { "aria-label": "Send" }, createIcon("send"));
    this.composer = h(
      "form.composer",
      { onsubmit: (event) => this.#submitText(event) },
      this.textInput,
      this.sendButton,
    );
    this.keypad = h(
      "div.keypad",
      {
        role: "group",
        "aria-label": "Keys",
        hidden: true,
        onkeydown: ({ key }) => DTMF_KEYS.includes(key) && this.#sendDtmf(key),
      },
      DTMF_KEYS.map((key) =>
        h("button", { "aria-label": KEY_NAMES[key], onclick: () => this.#sendDtmf(key) }, key),
      ),
    );
    this.muteButton = h("button.control", { onclick: onMute });
    this.keypadButton = h(
      "button.control",
      { "aria-expanded": false, onclick: () => this.showKeypad(this.keypad.hidden) },
      createButtonContent("keypad", "Keypad"),
    );
    const hangUpButton = h(
      "button.control.danger",
      { onclick: () => call.hangUp() },
      createButtonContent("hang-up", "Hang up"),
    );
    this.element = h(
      "div.controls",
      {},
      this.keypad,
      this.composer,
      h("div.buttons", {}, this.muteButton, this.keypadButton, hangUpButton),
    );
  }

  render() {
    const { phase, audio } = this.#call;
    const muted = phase !== "connecting" && audio?.muted;
    setChildren(
      this.muteButton,
      muted ? createButtonContent("muted", "Unmute") : createButtonContent("microphone", "Mute"),
    );
    this.muteButton.classList.toggle("on", Boolean(muted));
    this.muteButton.disabled = phase === "connecting";
    this.sendButton.disabled = phase !== "live";
  }

  showKeypad(visible) {
    this.keypad.hidden = !visible;
    this.composer.hidden = visible;
    this.keypadButton.classList.toggle("on", visible);
    this.keypadButton.setAttribute("aria-expanded", visible);
    if (visible) this.keypad.firstChild.focus();
  }

  #submitText(event) {
    event.preventDefault();
    if (!this.textInput.value.trim() || this.#call.phase !== "live") return;
    this.#call.send({ event: "text", text: this.textInput.value });
    this.textInput.value = "";
  }

  #sendDtmf(key) {
    this.#call.send({ event: "keys", keys: key });
  }
}

function createButtonContent(name, label) {
  return [h("span.disc", {}, createIcon(name)), label];
}
