// LiveKit room transport, used with a worker fleet. It exports the same `connect` as websocket-transport.js.

import { DisconnectReason, Room, RoomEvent, Track } from "./vendor/livekit-client.js";

const TOKEN_TIMEOUT_MS = 15_000;
// LiveKit does not report that all workers rejected a job, so a timeout detects it.
const AGENT_TIMEOUT_MS = 15_000;
const DTMF_KEYS = "0123456789*#";
const CLOSE_REASONS_BY_STATUS = { 429: "too_many_calls", 503: "full" };

export async function connect({ server, thread, audio, onNotice, onClose }) {
  const url = new URL("call/token", server);
  if (thread) url.searchParams.set("thread", thread);
  const response = await fetch(url, { method: "POST", signal: AbortSignal.timeout(TOKEN_TIMEOUT_MS) });
  if (response.status in CLOSE_REASONS_BY_STATUS) {
    onClose(CLOSE_REASONS_BY_STATUS[response.status]);
    return { send() {}, close() {} };
  }
  if (!response.ok) throw new Error(`The token request failed with status ${response.status}.`);
  const call = new RoomCall(audio, onNotice, onClose);
  await call.join(await response.json());
  return call;
}

class RoomCall {
  #room = new Room();
  #isOpen = true;
  #answered = false;
  #endReason = null;
  #agentTimer = null;
  #audioElement = new Audio();
  // Promise chains that keep incoming text streams and outgoing messages in order.
  #receiveQueue = Promise.resolve();
  #sendQueue = Promise.resolve();

  constructor(audio, onNotice, onClose) {
    Object.assign(this, { audio, onNotice, onClose });
  }

  async join({ url, token, thread, resumed }) {
    const room = this.#room;
    this.threadNotice = { event: "thread", thread, resumed };
    room.on(RoomEvent.TrackSubscribed, (track) => this.#playTrack(track));
    room.on(RoomEvent.ParticipantAttributesChanged, (changed) => this.#handleAttributes(changed));
    room.on(
      RoomEvent.ParticipantDisconnected,
      (participant) => participant.isAgent && this.#handleDisconnect(),
    );
    room.registerTextStreamHandler("lk.transcription", (reader, { identity }) => {
      const isLocal = identity === room.localParticipant.identity;
      this.#readTextStream(reader, (text) => createTranscriptNotice(text, reader.info.attributes, isLocal));
    });
    room.registerTextStreamHandler("hookflash.typed", (reader) =>
      this.#readTextStream(reader, (text) => ({ event: "user", text })),
    );

    const microphone = this.audio.input.connect(
      new MediaStreamAudioDestinationNode(this.audio.context, { channelCount: 1 }),
    );
    try {
      await room.connect(url, token);
      room.on(RoomEvent.Disconnected, (reason) =>
        this.#handleDisconnect(reason === DisconnectReason.ROOM_DELETED),
      );
      if (!this.#answered) this.#agentTimer = setTimeout(() => this.#finish("full"), AGENT_TIMEOUT_MS);
      for (const { attributes } of room.remoteParticipants.values()) this.#handleAttributes(attributes);
      const options = { source: Track.Source.Microphone, dtx: false, forceStereo: false };
      await room.localParticipant.publishTrack(microphone.stream.getAudioTracks()[0], options);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  send(message) {
    const participant = this.#room.localParticipant;
    const publishMessage = async () => {
      if (message.event === "text") await participant.sendText(message.text, { topic: "lk.chat" });
      else for (const key of message.keys) await participant.publishDtmf(DTMF_KEYS.indexOf(key), key);
    };
    this.#sendQueue = this.#sendQueue.then(publishMessage).catch(() => this.#finish("connection_lost"));
  }

  close() {
    this.#isOpen = false;
    clearTimeout(this.#agentTimer);
    this.#audioElement.srcObject = null;
    this.#room.disconnect();
  }

  #playTrack(track) {
    const stream = new MediaStream([track.mediaStreamTrack]);
    // Chromium passes a remote track to Web Audio only while a media element also plays it.
    Object.assign(this.#audioElement, { muted: true, autoplay: true, srcObject: stream });
    this.audio.context.createMediaStreamSource(stream).connect(this.audio.output);
  }

  #handleAttributes(changed) {
    if (changed["hookflash.agent"]) this.#emitNotice({ event: "agent", agent: changed["hookflash.agent"] });
    if (changed["hookflash.status"])
      this.#emitNotice({ event: "status", status: changed["hookflash.status"] });
    this.#endReason = changed["hookflash.end_reason"] ?? this.#endReason;
  }

  #readTextStream(reader, toNotice) {
    const notice = reader.readAll().then(toNotice, () => null);
    this.#receiveQueue = this.#receiveQueue
      .then(() => notice)
      .then((resolved) => resolved && this.#emitNotice(resolved));
  }

  #emitNotice(notice) {
    if (!this.#isOpen) return;
    if (!this.#answered) {
      this.#answered = true;
      clearTimeout(this.#agentTimer);
      this.onNotice(this.threadNotice);
    }
    this.onNotice(notice);
  }

  /** An agent that leaves without an end reason has crashed, so the call is reported as resumable. */
  #handleDisconnect(roomDeleted = false) {
    this.#finish(this.#endReason ?? (roomDeleted ? "ended" : "connection_lost"));
  }

  #finish(reason) {
    if (!this.#isOpen) return;
    this.close();
    this.onClose(reason);
  }
}

function createTranscriptNotice(text, attributes, isLocal) {
  const agent = attributes["hookflash.agent"];
  if (attributes["lk.transcription_final"] !== "true")
    return { event: "caption", role: isLocal ? "caller" : "agent", text, agent };
  if (isLocal) return { event: "user", text };
  return { event: "say", text, agent, interrupted: attributes["hookflash.interrupted"] === "true" };
}
