// Audio worklet: encodes microphone input as 20 ms PCM frames, and plays received PCM.

import { Resampler } from "./resampler.js";

const WIRE_SAMPLE_RATE = 16000;
const FRAME_SAMPLES = 320;
const FULL_SCALE = 32767;
// After an underrun, buffer for this long before resuming playback, to absorb network jitter.
const PREBUFFER_SECONDS = 0.06;
// Capacity of the playback buffer. On overflow the oldest audio is dropped, to bound latency.
const MAX_QUEUED_SECONDS = 2;

class Capture {
  constructor(sendFrame) {
    this.sendFrame = sendFrame;
    this.resampler = new Resampler(sampleRate, WIRE_SAMPLE_RATE);
    this.frame = new Int16Array(FRAME_SAMPLES);
    this.frameLength = 0;
  }

  push(samples) {
    this.resampler.convert(samples, (sample) => {
      this.frame[this.frameLength++] = FULL_SCALE * Math.max(-1, Math.min(1, sample));
      if (this.frameLength < FRAME_SAMPLES) return;
      this.sendFrame(this.frame.buffer);
      this.frameLength = 0;
    });
  }
}

class Playback {
  constructor() {
    this.resampler = new Resampler(WIRE_SAMPLE_RATE, sampleRate);
    this.ringBuffer = new Float32Array(MAX_QUEUED_SECONDS * sampleRate);
    this.writeIndex = 0;
    this.clear();
  }

  clear() {
    this.readIndex = this.writeIndex;
    this.prebufferSamples = PREBUFFER_SECONDS * sampleRate;
  }

  push(buffer) {
    this.resampler.convert(new Int16Array(buffer), (sample) => {
      this.ringBuffer[this.writeIndex++ % this.ringBuffer.length] = sample / FULL_SCALE;
    });
    if (this.writeIndex - this.readIndex > this.ringBuffer.length)
      this.readIndex = this.writeIndex - this.ringBuffer.length / 4;
  }

  pull(output) {
    const queuedSamples = this.writeIndex - this.readIndex;
    if (queuedSamples === 0) return this.clear();
    if (queuedSamples < this.prebufferSamples) return void (this.prebufferSamples -= output.length);
    this.prebufferSamples = 0;
    for (let i = 0; i < Math.min(queuedSamples, output.length); i++)
      output[i] = this.ringBuffer[this.readIndex++ % this.ringBuffer.length];
  }
}

class PcmProcessor extends AudioWorkletProcessor {
  constructor() {
    super();
    this.capture = new Capture((frame) => this.port.postMessage(frame));
    this.playback = new Playback();
    this.finishing = false;
    this.port.onmessage = ({ data }) => {
      if (data === "clear") this.playback.clear();
      else if (data === "finish") this.finishing = true;
      else this.playback.push(data);
    };
  }

  process([[microphone]], [[speakers]]) {
    this.capture.push(microphone ?? new Float32Array(speakers.length));
    this.playback.pull(speakers);
    return !this.finishing || this.playback.readIndex < this.playback.writeIndex;
  }
}

registerProcessor("hookflash-pcm", PcmProcessor);
