// Microphone input and speaker output of one call, independent of the transport.

const MICROPHONE_CONSTRAINTS = {
  echoCancellation: true,
  noiseSuppression: true,
  autoGainControl: true,
  channelCount: 1,
};
const MIN_LEVEL_DB = -55;
const MAX_LEVEL_DB = -12;

export class CallAudio {
  /** Must be called from a user gesture, because of browsers' autoplay policy. */
  constructor() {
    this.context = new AudioContext({ latencyHint: "interactive" });
    /** The microphone signal after muting. Silent until `openMicrophone` is called. */
    this.input = new GainNode(this.context, { channelCount: 1, channelCountMode: "explicit" });
    /** Transports connect the remote audio to this node. */
    this.output = new GainNode(this.context);
    this.output.connect(this.context.destination);
    this.getInputLevel = createLevelMeter(this.input);
    this.getOutputLevel = createLevelMeter(this.output);
    this.stream = null;
  }

  /** Throws an error whose `outcome` is "insecure", "denied" or "no_microphone". */
  async openMicrophone() {
    if (!isSecureContext)
      throw Object.assign(new Error("The microphone needs HTTPS."), { outcome: "insecure" });
    try {
      this.stream = await navigator.mediaDevices.getUserMedia({ audio: MICROPHONE_CONSTRAINTS });
    } catch (cause) {
      const denied = cause.name === "NotAllowedError" || cause.name === "SecurityError";
      const message = denied ? "The microphone is blocked for this site." : "No microphone is available.";
      throw Object.assign(new Error(message, { cause }), { outcome: denied ? "denied" : "no_microphone" });
    }
    if (this.context.state === "closed") return this.#stopMicrophone();
    this.source = this.context.createMediaStreamSource(this.stream);
    this.source.connect(this.input);
  }

  get muted() {
    return !this.stream?.getAudioTracks()[0]?.enabled;
  }

  set muted(muted) {
    for (const track of this.stream?.getAudioTracks() ?? []) track.enabled = !muted;
  }

  /**
   * Stops the microphone immediately, and closes the output after `playoutMs` so that queued audio can play.
   */
  close(playoutMs = 0) {
    this.#stopMicrophone();
    const closeContext = () => this.context.state !== "closed" && this.context.close();
    if (playoutMs) setTimeout(closeContext, playoutMs);
    else closeContext();
  }

  #stopMicrophone() {
    for (const track of this.stream?.getTracks() ?? []) track.stop();
  }
}

/** Returns a function that measures the current level of `node`, from 0 to 1. */
function createLevelMeter(node) {
  const analyser = node.connect(new AnalyserNode(node.context, { fftSize: 2048 }));
  const samples = new Float32Array(analyser.fftSize);
  return () => {
    analyser.getFloatTimeDomainData(samples);
    const decibels =
      10 * Math.log10(samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length);
    return Math.min(1, Math.max(0, (decibels - MIN_LEVEL_DB) / (MAX_LEVEL_DB - MIN_LEVEL_DB)));
  };
}
