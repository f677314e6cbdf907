// This computer's camera, as JPEGs that carry the time of their exposure.
//
// Pictures queue while the console is busy, so a slow machine makes the door late and not blind.

const LONGER_SIDE = 640;
const QUALITY = 0.9;
const SPACING = 1 / 45; // seconds; it halves a camera of 60 pictures a second
const SPACING_WHEN_BEHIND = 1 / 28; // it halves one of 30 too, but none to under 14
const BEHIND = 0.7; // seconds of pictures waiting
const HOPELESS = 6;

const TROUBLES = {
  NotAllowedError:
    "The browser was not allowed to use the camera. Allow it, by the icon beside the address, and try again.",
  NotFoundError: "This computer has no camera. Plug one in, or enrol through a door's.",
  NotReadableError: "The camera is in use by another program. Close that, and try again.",
};

export class Camera {
  queue = [];
  #canvas = document.createElement("canvas");
  #track = null;
  #last = 0;

  constructor(video) {
    this.video = video;
  }

  get running() {
    return this.#track?.readyState === "live";
  }

  async start() {
    const video = { width: 640, height: 480, frameRate: { ideal: 30 }, facingMode: "user" };
    try {
      this.video.srcObject = await navigator.mediaDevices.getUserMedia({ video });
    } catch (error) {
      throw new Error(TROUBLES[error.name] ?? `The camera cannot be started: ${error.message}.`);
    }
    [this.#track] = this.video.srcObject.getVideoTracks();
    [this.stream, this.queue, this.#last] = [Date.now(), [], -Infinity];
    this.video.play().catch(() => {});
    // The first gives every picture; the second only those that the page had time to show.
    if (window.MediaStreamTrackProcessor) this.#readTrack(this.#track);
    else this.#readVideo(this.#track);
  }

  stop() {
    this.#track?.stop();
    [this.#track, this.queue] = [null, []];
  }

  async #readTrack(track) {
    const reader = new MediaStreamTrackProcessor({ track, maxBufferSize: 8 }).readable.getReader();
    for (let frame; (frame = (await reader.read()).value); frame.close()) {
      if (track === this.#track) {
        this.#keep(frame, frame.displayWidth, frame.displayHeight, frame.timestamp / 1e6);
      }
    }
  }

  #readVideo(track) {
    this.video.requestVideoFrameCallback((now, { width, height, captureTime }) => {
      if (track !== this.#track) return;
      this.#keep(this.video, width, height, (captureTime ?? now) / 1000);
      this.#readVideo(track);
    });
  }

  #keep(source, width, height, time) {
    const waiting = this.queue.length ? time - this.queue[0].time : 0;
    if (time - this.#last < (waiting > BEHIND ? SPACING_WHEN_BEHIND : SPACING)) return;
    if (waiting > HOPELESS) this.queue = [];
    const canvas = this.#canvas;
    const scale = Math.min(1, LONGER_SIDE / Math.max(width, height));
    const size = [Math.round(width * scale), Math.round(height * scale)];
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    canvas.getContext("2d", { alpha: false, willReadFrequently: true }).drawImage(source, 0, 0, ...size);
    // Unlike toBlob, this does not wait for the page to be idle.
    this.queue.push({ time, jpeg: canvas.toDataURL("image/jpeg", QUALITY).split(",")[1] });
    this.#last = time;
  }
}
