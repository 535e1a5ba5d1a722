// A streaming windowed-sinc resampler. The AudioContext runs at the device's sample rate, because browsers
// differ in which other rates they allow with a microphone source.

const ZERO_CROSSINGS = 12;
const PHASE_COUNT = 64;

export class Resampler {
  constructor(fromRate, toRate) {
    this.step = fromRate / toRate;
    const cutoff = 0.94 * Math.min(1, 1 / this.step);
    const halfWidth = Math.ceil(ZERO_CROSSINGS / cutoff);
    this.kernels = Array.from({ length: PHASE_COUNT }, (_, phase) =>
      Float32Array.from({ length: 2 * halfWidth + 1 }, (_, tap) => {
        const angle = Math.PI * (tap - halfWidth - phase / PHASE_COUNT);
        const window = 0.5 + 0.5 * Math.cos(angle / (halfWidth + 1));
        return window * (angle ? Math.sin(cutoff * angle) / angle : cutoff);
      }),
    );
    this.pending = new Float32Array(0);
    this.position = 0;
  }

  /** Calls `emit` with each output sample that `samples` completes. */
  convert(samples, emit) {
    const input = new Float32Array(this.pending.length + samples.length);
    input.set(this.pending);
    input.set(samples, this.pending.length);
    const tapCount = this.kernels[0].length;
    for (; this.position + tapCount <= input.length; this.position += this.step) {
      const start = Math.floor(this.position);
      const kernel = this.kernels[Math.floor((this.position - start) * PHASE_COUNT)];
      let sum = 0;
      for (let tap = 0; tap < tapCount; tap++) sum += kernel[tap] * input[start + tap];
      emit(sum);
    }
    const consumedCount = Math.floor(this.position);
    this.pending = input.subarray(consumedCount);
    this.position -= consumedCount;
  }
}
