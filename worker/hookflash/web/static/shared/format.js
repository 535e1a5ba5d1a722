// Display formatting of agent names, agent colors and durations.

const HUES = [275, 165, 235, 335, 120, 35, 200, 305, 15, 95];
const huesByAgent = new Map();

/** The `agent` value of the prompts that a queue plays. */
export const QUEUE_SPEAKER = "(desk)";

/** Returns the style for a `.hued` element. Hues are assigned to agents in order of first use. */
export function getHueStyle(agent) {
  if (!huesByAgent.has(agent)) huesByAgent.set(agent, HUES[huesByAgent.size % HUES.length]);
  return { "--hue": huesByAgent.get(agent) };
}

/** Formats `front_desk` as "Front desk", and `human:dana` as "Dana". */
export function formatName(name) {
  const words = String(name ?? "")
    .replace(/^human:/, "")
    .replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Returns the speaker label that the caller sees. */
export function formatSpeakerName(speaker) {
  return speaker === QUEUE_SPEAKER ? "Our team" : formatName(speaker);
}

/** Formats 75 seconds as "1:15". */
export function formatDuration(seconds) {
  const wholeSeconds = Math.max(0, Math.floor(seconds));
  const [hours, minutes] = [Math.floor(wholeSeconds / 3600), Math.floor(wholeSeconds / 60) % 60];
  const padTwoDigits = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${padTwoDigits(minutes)}` : minutes}:${padTwoDigits(wholeSeconds % 60)}`;
}
