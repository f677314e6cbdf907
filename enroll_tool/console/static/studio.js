// A page with a live picture. It sends pictures and button presses, and draws what comes back.
import { Camera } from "./camera.js";

const STEP_MS = 90;
const RESTING_STEP_MS = 400;
const MAX_PICTURES = 12; // in one report
const FACE_WIDTH = 1.9; // of the ring, in eye spans
const BUZZER_HERTZ = 1320;

const find = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const [viewfinder, panel, door, why] = [".viewfinder", ".panel", ".practice-door", ".why"].map(find);
const camera = find("video") && new Camera(find("video"));
let command = null;
let revision = "";
let buzzer = null;

// Screen readers repeat whatever is written, even if it is the same.
function write(element, text) {
  if (element.textContent !== String(text ?? "")) element.textContent = text ?? "";
}

function veil(text, canRetry = false) {
  find(".veil").hidden = !text;
  write(find(".veil p"), text);
  find(".veil button").hidden = !canRetry;
}

function drawPicture(scene) {
  const image = find(".picture img");
  if (scene.picture) [image.src, image.hidden] = [`data:image/jpeg;base64,${scene.picture}`, false];
  const { videoWidth, videoHeight } = camera?.video ?? {};
  const shape = camera ? videoWidth / videoHeight : image.naturalWidth / image.naturalHeight;
  if (shape) viewfinder.style.setProperty("--shape", shape);
  viewfinder.dataset.phase = scene.phase;
  write(find(".cue"), scene.cue);
  write(find(".countdown"), scene.countdown);
  const [ring, face] = [find(".face"), scene.face];
  ring.hidden = !face;
  if (face) {
    const [left, top, width] = [face.x, face.y, face.size * FACE_WIDTH].map((n) => `${100 * n}%`);
    Object.assign(ring.style, { left, top, width });
  }
  for (const [name, { word, grade, level }] of Object.entries(scene.gauges)) {
    const gauge = find(`[data-gauge=${name}]`);
    gauge.dataset.grade = grade;
    gauge.style.setProperty("--level", `${100 * level}%`);
    write(gauge.querySelector("span"), word);
  }
}

function drawDoor({ unlocked, signals, wait }) {
  door.hidden = false;
  door.dataset.relay = unlocked;
  write(find(".lock-state"), unlocked ? "Unlocked" : wait ? `Locked: wait ${wait} s` : "Locked");
  for (const [time, pin, on] of signals) {
    setTimeout(() => {
      door.dataset[pin] = on;
      if (pin === "buzzer") sound(on);
    }, 1000 * (time - signals[0][0]));
  }
}

function sound(on) {
  if (!buzzer && on && navigator.userActivation?.hasBeenActive !== false) {
    const context = new AudioContext();
    const tone = new OscillatorNode(context, { frequency: BUZZER_HERTZ });
    tone.connect((buzzer = new GainNode(context, { gain: 0 }))).connect(context.destination);
    tone.start();
  }
  const loudness = on && door.querySelector("input").checked ? 0.06 : 0;
  buzzer?.gain.setTargetAtTime(loudness, buzzer.context.currentTime, 0.005);
}

function drawPanel(scene) {
  const focused = panel.contains(document.activeElement) ? document.activeElement : null;
  revision = scene.revision;
  panel.innerHTML = scene.panel; // the console's own template, which escapes all text
  panel.dataset.stage = scene.stage;
  const same = panel.querySelector(`[data-command="${focused?.dataset.command}"]`);
  if (focused) (same ?? panel.querySelector(".primary") ?? panel).focus({ preventScroll: true });
  const picture = panel.querySelector("[data-why]")?.dataset.why;
  why.hidden = true;
  if (picture) Object.assign(why.querySelector("img"), { src: picture, onload: () => (why.hidden = false) });
}

async function step() {
  const pictures = camera?.queue.splice(0, MAX_PICTURES);
  const { hidden } = document;
  const body = JSON.stringify({ stream: camera?.stream, pictures, command, revision, hidden });
  command = null;
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  const answer = await fetch(find(".studio").dataset.step, request).catch(() => null);
  const scene = await answer?.json().catch(() => null);
  if (!answer?.ok) throw new Error(scene?.error ?? "The console does not answer.");
  if (scene.panel) drawPanel(scene);
  if (scene.door) drawDoor(scene.door);
  drawPicture(scene);
  return scene;
}

async function run() {
  try {
    // A hidden tab must not keep a door from its visitors, or film an empty chair.
    for (let started = false; ; ) {
      if (document.hidden) {
        camera?.stop();
        started = false;
        if (door) sound(false);
        if (panel) await step();
        await sleep(RESTING_STEP_MS);
        continue;
      }
      const began = performance.now();
      const { watching = true, picture, stage } = await step();
      const filming = watching || stage === "loading" || stage === "training" || stage === "saving";
      if (camera && !filming) camera.stop();
      if (camera && filming && started && !camera.running) throw new Error("The camera has stopped.");
      if (camera && filming && !started) await camera.start();
      started = filming;
      if (camera ? filming : picture) veil(null);
      else if (!watching && stage !== "loading") veil(camera ? "The camera is off." : "The door has stopped sending pictures.");
      const pause = camera?.queue.length >= MAX_PICTURES ? 0 : watching ? STEP_MS : RESTING_STEP_MS;
      await sleep(pause - (performance.now() - began));
    }
  } catch (error) {
    camera?.stop();
    if (door) sound(false);
    panel?.toggleAttribute("inert", true);
    veil(error.message, true);
  }
}

find(".veil button").addEventListener("click", () => {
  panel?.toggleAttribute("inert", false);
  veil("Trying again…");
  run();
});
panel?.addEventListener("click", ({ target }) => {
  command = target.closest("[data-command]")?.dataset.command ?? command;
});
run();
