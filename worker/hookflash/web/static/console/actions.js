// Action buttons of a live call. The server authorizes each action; this only omits those that it would
// reject.

import { h } from "../shared/dom.js";
import { formatName } from "../shared/format.js";
import { requestApi, buildPath } from "./api.js";
import { getParticipantMode } from "./audio-leg.js";
import { showFormDialog, createButton, createField, createSelect } from "./ui.js";

export function createActionButtons({ me, isSupervisor, agents, audioLeg }, call) {
  const currentMode = getParticipantMode(call, me.name);
  const postAction = (action, body) => requestApi(buildPath("live", "calls", call.id, action), "POST", body);
  const createAgentField = (selectedAgent) =>
    createField(
      "Agent",
      createSelect(
        { name: "agent" },
        agents.map((agent) => [agent, formatName(agent)]),
        selectedAgent,
      ),
    );
  const createJoinButton = (action, label, options) =>
    createButton(label, () => audioLeg.join(call, action), options);
  const createModeButton = (action, label, iconName, title) =>
    createJoinButton(action, label, { iconName, title, "aria-pressed": currentMode === action });

  async function swapAgent() {
    const body = [
      h("p", {}, "The agent that is talking is cut off, and the new one starts at once."),
      createAgentField(agents.find((agent) => agent !== call.agent)),
    ];
    const values = await showFormDialog("Force a swap", body, { confirmLabel: "Swap now" });
    if (values) await postAction("swap", values);
  }
  async function handBack() {
    const note = createField(
      "Note for the agent (optional)",
      h("textarea", { name: "note", rows: 3, maxlength: 2000 }),
    );
    const values = await showFormDialog("Hand the caller back", [createAgentField(call.agent), note], {
      confirmLabel: "Hand back",
    });
    if (values)
      await postAction("hand_back", { agent: values.agent, ...(values.note && { note: values.note }) });
  }
  async function endCall() {
    if (
      await showFormDialog("End this call?", h("p", {}, "This cannot be undone."), {
        confirmLabel: "End call",
        variant: "danger",
      })
    )
      await postAction("end");
  }

  const canMonitor = isSupervisor && currentMode !== "talk";
  const canControl = isSupervisor || currentMode === "talk";
  return [
    call.state === "waiting" &&
      createJoinButton("accept", "Accept", { variant: "accept", iconName: "phone" }),
    canMonitor &&
      call.audio && [
        createModeButton("listen", "Listen", "listen", "Nobody hears you"),
        call.state === "human" &&
          createModeButton("whisper", "Whisper", "whisper", "Only your colleague hears you"),
        createModeButton("barge", "Barge", "microphone", "Everybody hears you"),
      ],
    canMonitor &&
      call.state !== "waiting" &&
      createJoinButton("take_over", "Take over", { iconName: "person", title: "The caller becomes yours" }),
    isSupervisor && call.state === "agent" && createButton("Swap agent", swapAgent, { iconName: "swap" }),
    canControl && call.state === "human" && createButton("Hand back", handBack, { iconName: "return" }),
    canControl && createButton("End", endCall, { variant: "ending", iconName: "hang-up" }),
  ];
}
