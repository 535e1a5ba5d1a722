// <hookflash-widget>: a launcher button and a call panel, in a shadow root that isolates them from page
// styles.

import { h, setChildren } from "../shared/dom.js";
import { createIcon } from "../shared/icons.js";
import { formatDuration, QUEUE_SPEAKER, getHueStyle, formatSpeakerName } from "../shared/format.js";
import { Call } from "./call.js";
import { Captions } from "./captions.js";
import { Controls } from "./controls.js";
import { LevelMeter } from "./level-meter.js";
import { OUTCOME_CARDS, WELCOME_CARD } from "./outcomes.js";

const PHASE_LABELS = {
  idle: "Voice call",
  connecting: "Connecting…",
  reconnecting: "Reconnecting…",
  over: "Not on a call",
};
const STATUS_LABELS = {
  listening: "Listening",
  thinking: "Thinking…",
  speaking: "Speaking",
  held: "On the line",
};
const SPEECH_LEVEL_THRESHOLD = 0.45;
const SPEECH_HANGOVER_MS = 600;

class HookflashWidget extends HTMLElement {
  #call = new Call({ onChange: () => this.#render(), onNotice: (notice) => this.#handleNotice(notice) });
  #captions = new Captions();
  #meter = new LevelMeter();
  #controls = new Controls(this.#call, { onMute: () => this.#toggleMute() });
  #speaker = null;
  #seenSpeakers = new Set();
  #status = "listening";
  #usesMicrophone = true;
  #startedAt = 0;
  #callerSpokeAt = 0;
  #view;

  connectedCallback() {
    if (this.shadowRoot) return;
    const inline = "inline" in this.dataset;
    const view = (this.#view = {
      launcher: h("button.launcher", { hidden: inline, onclick: () => this.#setPanelOpen(true) }),
      avatar: h("span.avatar", { "aria-hidden": true }),
      name: h("h2"),
      status: h("span.status"),
      timer: h("span.timer", { role: "timer" }),
      card: h("div.card"),
      announcer: h("p.unseen", { role: "status" }),
    });
    const minimizeButton = h(
      "button.minimise",
      { "aria-label": "Minimise", hidden: inline, onclick: () => this.#setPanelOpen(false) },
      createIcon("down"),
    );
    view.panel = h(
      "section.panel.hued",
      {
        "aria-label": "Voice call",
        hidden: !inline,
        onkeydown: ({ key }) => key === "Escape" && !inline && this.#setPanelOpen(false),
      },
      h("header", {}, view.avatar, h("div.who", {}, view.name, view.status), view.timer, minimizeButton),
      this.#meter.element,
      this.#captions.element,
      view.card,
      this.#controls.element,
    );
    const root = h("div.root", { hidden: true }, view.launcher, view.panel, view.announcer);
    const styles = h("link", {
      rel: "stylesheet",
      href: new URL("widget.css", import.meta.url),
      onload: () => (root.hidden = false),
    });
    this.attachShadow({ mode: "open" }).append(styles, root);
    this.#render();
  }

  disconnectedCallback() {
    if (this.#call.audio) this.#call.hangUp();
  }

  #setPanelOpen(isOpen) {
    const { panel, launcher, card } = this.#view;
    panel.hidden = !isOpen;
    launcher.hidden = isOpen;
    (!isOpen ? launcher : this.#call.audio ? this.#controls.textInput : card.querySelector("button")).focus();
  }

  #startCall(microphone) {
    if (!this.#call.resumable) {
      this.#captions.clear();
      this.#seenSpeakers.clear();
      this.#startedAt = Date.now();
    }
    this.#usesMicrophone = microphone;
    this.#controls.showKeypad(false);
    this.#call.start({ microphone });
    if (this.#call.audio) (microphone ? this.#captions.element : this.#controls.textInput).focus();
  }

  async #toggleMute() {
    const { audio } = this.#call;
    if (audio.stream) audio.muted = !audio.muted;
    else await audio.openMicrophone().catch((error) => this.#captions.showStatus(error.message));
    this.#controls.render();
  }

  #handleNotice(notice) {
    const { event, text, agent } = notice;
    if (text && notice.role === "agent") this.#setSpeaker(agent);
    if (text && event === "say") this.#setSpeaker(this.#captions.speaker ?? agent);
    if (event === "caption") this.#captions.showInterim(notice);
    else if (event === "user") this.#captions.showFinal({ ...notice, role: "caller" });
    else if (event === "say") this.#captions.showFinal({ ...notice, role: "agent" });
    else if (event === "status") this.#status = notice.status;
    else if (event === "agent") this.#speaker ??= agent;
    else if (event === "rejected") this.#captions.showStatus(notice.message);
    else if (event === "thread" && !this.#captions.isEmpty)
      this.#captions.showStatus(notice.resumed ? "Reconnected" : "New call");
    if (event === "status" && notice.status === "held") this.#speaker = QUEUE_SPEAKER;
    this.#renderHeader();
  }

  /** Tracks the audible speaker, not the active agent, which changes before a handoff announcement ends. */
  #setSpeaker(speaker) {
    if (this.#seenSpeakers.size && !this.#seenSpeakers.has(speaker) && speaker !== QUEUE_SPEAKER)
      this.#captions.showStatus(`${formatSpeakerName(speaker)} joined`);
    this.#seenSpeakers.add(speaker);
    this.#speaker = speaker;
  }

  #render() {
    const { phase, outcome, audio } = this.#call;
    const { panel, card, launcher, announcer } = this.#view;
    const hadFocus = this.shadowRoot.activeElement !== null;
    const message = phase === "idle" ? WELCOME_CARD : (OUTCOME_CARDS[outcome] ?? OUTCOME_CARDS.ended);
    if (phase !== "live") this.#captions.finalizeAll();
    if (!audio) [this.#speaker, this.#status] = [null, "listening"];

    this.dataset.phase = phase;
    panel.classList.toggle("blank", !audio && this.#captions.isEmpty);
    card.hidden = Boolean(audio);
    this.#controls.element.hidden = this.#meter.element.hidden = !audio;
    this.#controls.render();
    this.#renderHeader();
    setChildren(
      launcher,
      createIcon(audio ? "wave" : "phone"),
      audio ? "On a call" : (this.dataset.label ?? "Talk to us"),
    );
    if (phase !== "idle")
      announcer.textContent = audio
        ? (PHASE_LABELS[phase] ?? "Connected")
        : `${message.title}. ${message.text}`;

    if (audio) return this.#meter.start(audio, (level) => this.#handleCallerLevel(level));
    this.#meter.stop();
    this.#renderCard(message);
    if (hadFocus) card.querySelector("button").focus();
  }

  #renderCard({ iconName, title, text, action, offersTextCall, isError }) {
    const usesMicrophone = () => !this.#call.resumable || this.#usesMicrophone;
    setChildren(
      this.#view.card,
      h("span.emblem", { class: isError && "problem" }, createIcon(iconName)),
      h("h3", {}, title),
      h("p", {}, text),
      h("button.call", { onclick: () => this.#startCall(usesMicrophone()) }, createIcon("phone"), action),
      offersTextCall && h("button.quiet", { onclick: () => this.#startCall(false) }, "Type instead"),
    );
  }

  #handleCallerLevel(callerLevel) {
    if (callerLevel > SPEECH_LEVEL_THRESHOLD) this.#callerSpokeAt = Date.now();
    this.#renderHeader();
  }

  #renderHeader() {
    const { panel, avatar, name, status, timer } = this.#view;
    const { phase, audio } = this.#call;
    const speaker = this.#speaker;
    const title = speaker ? formatSpeakerName(speaker) : (this.dataset.title ?? "Talk to us");
    if (name.textContent !== title) {
      name.textContent = title;
      setChildren(
        avatar,
        speaker === QUEUE_SPEAKER ? createIcon("person") : speaker ? [...title][0] : createIcon("phone"),
      );
      if (speaker) panel.style.setProperty("--hue", getHueStyle(speaker)["--hue"]);
      avatar.classList.toggle("agent", Boolean(speaker));
    }
    const awaitsMicrophone = phase === "connecting" && this.#usesMicrophone && !audio.stream;
    status.textContent = awaitsMicrophone
      ? "Waiting for your microphone…"
      : (PHASE_LABELS[phase] ?? this.#getActivityLabel());
    timer.textContent = audio ? formatDuration((Date.now() - this.#startedAt) / 1000) : "";
    panel.classList.toggle("speaking", phase === "live" && this.#status === "speaking");
  }

  #getActivityLabel() {
    if (this.#status !== "listening") return STATUS_LABELS[this.#status];
    if (this.#call.audio.muted) return "Your microphone is off";
    return Date.now() - this.#callerSpokeAt < SPEECH_HANGOVER_MS
      ? "You are speaking"
      : STATUS_LABELS.listening;
  }
}

if (!customElements.get("hookflash-widget")) customElements.define("hookflash-widget", HookflashWidget);
