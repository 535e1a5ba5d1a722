// The on-duty switch, the dialog for the user's skills and queues, and the chime for a newly queued call.

import { h } from "../shared/dom.js";
import { formatName } from "../shared/format.js";
import { requestApi } from "./api.js";
import { showFormDialog, createAsyncHandler, createButton, createField, renderIfChanged } from "./ui.js";

const CHIME_FREQUENCIES_HZ = [660, 880];

export function createDutySwitch(stream) {
  let offeredCallIds = new Set();
  const getStorageKey = () => `hookflash-duty-${stream.dashboard.me.name}`;
  const loadPreferences = () =>
    JSON.parse(localStorage.getItem(getStorageKey())) ?? { skills: [], queues: [] };
  const sendDutyStatus = (onDuty) => requestApi("live/duty", "PUT", { onDuty, ...loadPreferences() });

  async function editPreferences() {
    const { skills, queues } = loadPreferences();
    const queueNames = stream.dashboard.queues.map((queue) => queue.name);
    const createQueueCheckbox = (name) =>
      h(
        "label.choice",
        {},
        h("input", { type: "checkbox", name: `queue:${name}`, checked: queues.includes(name) }),
        formatName(name),
      );
    const body = [
      createField(
        "Your skills, with commas between them",
        h("input", { name: "skills", value: skills.join(", "), placeholder: "spanish, refunds" }),
      ),
      h(
        "fieldset",
        {},
        h("legend", {}, "Your queues (none ticked means all)"),
        queueNames.map(createQueueCheckbox),
      ),
    ];
    const values = await showFormDialog("Which calls are yours?", body, { confirmLabel: "Save" });
    if (!values) return;
    const preferences = {
      skills: values.skills
        .split(",")
        .map((skill) => skill.trim())
        .filter(Boolean),
      queues: queueNames.filter((name) => values[`queue:${name}`]),
    };
    localStorage.setItem(getStorageKey(), JSON.stringify(preferences));
    await sendDutyStatus(stream.dashboard.me.onDuty);
  }

  const toggle = h("button.switch", {
    role: "switch",
    "aria-label": "On duty",
    onclick: createAsyncHandler(() => sendDutyStatus(!stream.dashboard.me.onDuty)),
  });
  const element = h(
    "span.duty",
    { hidden: true },
    toggle,
    createButton("Skills", editPreferences, { variant: "plain" }),
  );
  stream.subscribe(({ type, me, waiting, duty }) => {
    if (type !== "board") return;
    element.hidden = false;
    toggle.ariaChecked = me.onDuty;
    renderIfChanged(toggle, me.onDuty, (onDuty) => [h("i"), onDuty ? "On duty" : "Off duty"]);
    const acceptableCallIds = waiting.filter((call) => call.canAccept).map((call) => call.id);
    if (
      duty.some(({ name, busy }) => name === me.name && !busy) &&
      acceptableCallIds.some((id) => !offeredCallIds.has(id))
    )
      playChime();
    offeredCallIds = new Set(acceptableCallIds);
  });
  return element;
}

function playChime() {
  if (navigator.userActivation?.hasBeenActive === false) return;
  const context = new AudioContext();
  CHIME_FREQUENCIES_HZ.forEach((frequency, index) => {
    const start = index * 0.16;
    const tone = new OscillatorNode(context, { frequency });
    const volume = tone.connect(new GainNode(context, { gain: 0 }));
    volume.gain.setValueAtTime(0.15, start).exponentialRampToValueAtTime(0.001, start + 0.5);
    volume.connect(context.destination);
    tone.start(start);
  });
  setTimeout(() => context.close(), 1000);
}
