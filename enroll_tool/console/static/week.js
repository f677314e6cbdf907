// The weekly grid. The written hours are what is saved, and only the console reads or writes them.

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const between = (a, b) => Array.from({ length: Math.abs(a - b) + 1 }, (_, n) => Math.min(a, b) + n);

export function attachWeek(week) {
  const grid = week.querySelector(".week-grid");
  const input = week.querySelector("input");
  const error = week.querySelector(".week-error");
  const rows = [...grid.querySelectorAll("[role=row]")].map((row) => [...row.querySelectorAll("i")]);
  const places = new Map(rows.flatMap((row, r) => row.map((cell, hour) => [cell, [r, hour]])));
  let turn = Promise.resolve();
  let pending = 0;
  let drag = null;

  // One at a time, since each stroke builds on the text that the last one left.
  function update(stroke = []) {
    pending += 1;
    turn = turn
      .then(async () => {
        const query = new URLSearchParams([["text", input.value], ...stroke]);
        const answer = await (await fetch(`${week.dataset.week}?${query}`)).json();
        error.textContent = answer.error ?? "";
        if (answer.error) return;
        if (stroke.length) input.value = answer.text;
        for (const [cell, [row, hour]] of places) {
          const minutes = answer.cells[row][hour];
          cell.dataset.fill = minutes === 60 ? "all" : minutes ? "some" : "none";
          cell.ariaSelected = String(minutes > 0);
        }
      })
      .catch(() => (error.textContent = "The console does not answer."))
      .finally(() => (pending -= 1));
  }

  function block(from, to) {
    const [[row, hour], [lastRow, lastHour]] = [places.get(from), places.get(to)];
    return [between(row, lastRow), between(hour, lastHour)];
  }

  function paint(from, to, on = from.dataset.fill !== "all") {
    const [days, hours] = block(from, to);
    const stroke = [...days.map((n) => ["row", n]), ...hours.map((n) => ["hour", n])];
    update([...stroke, ["on", on ? "1" : ""]]);
  }

  function outline() {
    const [days, hours] = drag ? block(drag.from, drag.to) : [[], []];
    for (const [cell, [row, hour]] of places) {
      cell.classList.toggle("brushed", days.includes(row) && hours.includes(hour));
    }
  }

  grid.addEventListener("pointerdown", ({ target, button }) => {
    if (button === 0 && places.has(target)) drag = { from: target, to: target };
    outline();
  });
  addEventListener("pointermove", ({ clientX, clientY }) => {
    const cell = drag && document.elementFromPoint(clientX, clientY);
    if (!places.has(cell)) return;
    drag.to = cell;
    outline();
  });
  for (const end of ["pointerup", "pointercancel"]) {
    addEventListener(end, () => {
      if (drag && end === "pointerup") paint(drag.from, drag.to);
      drag = null;
      outline();
    });
  }

  // Shift with an arrow carries the present hour's state along.
  grid.addEventListener("keydown", (event) => {
    const cell = event.target;
    const [[row, hour], [down, right]] = [places.get(cell), MOVES[event.key] ?? []];
    const next = rows[row + down]?.[hour + right];
    if (next) {
      [cell.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
      if (event.shiftKey) turn.then(() => paint(next, next, cell.dataset.fill !== "none"));
    } else if (event.key === " " || event.key === "Enter") {
      paint(cell, cell);
    } else return;
    event.preventDefault();
  });

  input.form.addEventListener("submit", (event) => {
    if (!pending) return;
    event.preventDefault();
    event.stopPropagation();
    turn.then(() => setTimeout(() => input.form.requestSubmit(event.submitter)));
  });
  input.addEventListener("change", () => update());
  rows[0][0].tabIndex = 0;
  if (input.value) update();
}
