// Carries a call's PCM audio and JSON notices over one WebSocket. Used by the widget and the console.

const CONNECT_TIMEOUT_MS = 10_000;
// Eight seconds of unsent audio counts as a lost connection. The browser can take minutes to detect one.
const MAX_BUFFERED_BYTES = 256_000;

export function buildSocketUrl(path, base) {
  const url = new URL(path, base);
  url.protocol = url.protocol.replace("http", "ws");
  return url;
}

export async function openPcmSocket(url, { audio, onNotice, onClose }) {
  await audio.context.audioWorklet.addModule(new URL("pcm-worklet.js", import.meta.url));
  const worklet = new AudioWorkletNode(audio.context, "hookflash-pcm", { outputChannelCount: [1] });
  audio.input.connect(worklet).connect(audio.output);
  url.searchParams.set("clear", "1");
  const socket = Object.assign(new WebSocket(url), { binaryType: "arraybuffer" });

  const detachHandlers = () => {
    socket.onclose = socket.onmessage = worklet.port.onmessage = null;
    worklet.port.postMessage("finish");
  };
  const handleClose = (reason) => {
    detachHandlers();
    socket.close();
    onClose(reason);
  };
  const sendIfOpen = (data) => socket.readyState === WebSocket.OPEN && socket.send(data);

  await new Promise((resolve, reject) => {
    const timer = setTimeout(() => socket.close(), CONNECT_TIMEOUT_MS);
    socket.onopen = () => resolve(clearTimeout(timer));
    socket.onclose = () => {
      detachHandlers();
      reject(new Error(`Could not connect to ${url.host}.`));
    };
  });
  socket.onclose = ({ code, reason }) => handleClose(reason || (code === 1000 ? "ended" : "connection_lost"));
  socket.onmessage = ({ data }) => {
    if (typeof data !== "string") return worklet.port.postMessage(data, [data]);
    const notice = JSON.parse(data);
    if (notice.event === "clear") worklet.port.postMessage("clear");
    else onNotice(notice);
  };
  worklet.port.onmessage = ({ data }) =>
    socket.bufferedAmount > MAX_BUFFERED_BYTES ? handleClose("connection_lost") : sendIfOpen(data);

  return {
    send: (message) => sendIfOpen(JSON.stringify(message)),
    close() {
      worklet.port.postMessage("clear");
      detachHandlers();
      socket.close(1000);
    },
  };
}
