// What every page has: the idle lock, confirmations, progress, and small helps in forms.
import { attachWeek } from "./week.js";

const PULSE_MS = 5000;
const BUSY_PULSE_MS = 700;
const busy = document.querySelector(".busy");
let active = false;
let busySince = null;

for (const sign of ["keydown", "pointerdown", "wheel"]) {
  addEventListener(sign, () => (active = true), { passive: true });
}

async function pulse() {
  const query = active ? "?active=1" : "";
  active = false;
  const answer = await fetch(document.body.dataset.pulse + query).catch(() => null);
  return answer?.ok ? answer.json() : null;
}

// A page that shows the site must not outlast its lock, or the console itself.
setInterval(async () => {
  const { unlock } = document.body.dataset;
  if (!unlock || busySince) return;
  const state = await pulse();
  if (state?.locked) location.replace(unlock);
  if (state) return;
  const message = document.createElement("p");
  message.className = "notice note";
  message.textContent = "The console has stopped. Run “lipgate console” to start it again.";
  document.querySelector("main").replaceChildren(message);
}, PULSE_MS);

// A download never replaces the page, so it is the console that says when the work is over.
async function showProgress(what) {
  const since = (busySince = Date.now());
  busy.querySelector("strong").textContent = what;
  busy.querySelector("small").textContent = "";
  for (let idle = 0; busySince === since && idle < 2; ) {
    await new Promise((resolve) => setTimeout(resolve, BUSY_PULSE_MS));
    busy.hidden = false;
    const state = await pulse();
    idle = state?.working ? 0 : idle + 1;
    const seconds = Math.round((Date.now() - since) / 1000);
    busy.querySelector("small").textContent = state?.progress ?? `${seconds} s`;
  }
  if (busySince === since) [busy.hidden, busySince] = [true, null];
}

function confirmed(question, label) {
  const dialog = document.querySelector("dialog.ask");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector(".primary").textContent = label.trim().replace("…", "");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

let agreed = null;
let working = null;
addEventListener("submit", async (event) => {
  const form = event.target;
  if (busySince && form === working) return event.preventDefault();
  if (form.dataset.ask && agreed !== form) {
    event.preventDefault();
    const button = event.submitter ?? form.querySelector("button");
    if (await confirmed(form.dataset.ask, button.textContent)) (agreed = form).requestSubmit(button);
    agreed = null;
  } else if (form.dataset.busy) {
    working = form;
    showProgress(form.dataset.busy);
  }
});

// Going back must not bring up a page from before a lock.
addEventListener("pageshow", (event) => event.persisted && location.reload());

addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) {
    for (const box of target.form.querySelectorAll("td [type=checkbox]")) box.checked = target.checked;
  } else if (target.dataset.maxBytes) {
    const tooLarge = target.files[0]?.size > Number(target.dataset.maxBytes);
    target.setCustomValidity(tooLarge ? `A file may have ${target.dataset.maxBytes >> 20} MiB.` : "");
    target.reportValidity();
  }
});

document.querySelectorAll("[data-week]").forEach(attachWeek);
document
  .querySelector("#zones")
  ?.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
