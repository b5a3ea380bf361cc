"use strict";
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const on = (selector, act) =>
  document.addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (target) act(target);
  });

// Unknown values go last in either direction: they are not small.
function sortBy(button) {
  const heading = button.closest("th");
  const body = heading.closest("table").tBodies[0];
  const rising = heading.getAttribute("aria-sort") !== "ascending";
  all("th", heading.parentNode).forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, unknown: one(".unknown", cell) !== null, number: Number(cell.dataset.order), text: cell.textContent };
  });
  const order = (a, b) => (Number.isNaN(a.number - b.number) ? compare(a.text, b.text) : a.number - b.number);
  keyed.sort((a, b) => a.unknown - b.unknown || (rising ? order(a, b) : order(b, a)));
  body.replaceChildren();
  keyed.forEach(({ row }) => body.append(row));
  body.dispatchEvent(new Event("sorted"));
}

function setUpRuns(form) {
  const PAGE = 200;
  const body = one("#runs tbody");
  const { text, arm, outcome, finding } = form.elements;
  let limit = PAGE;

  function show(rows) {
    limit = rows;
    const wanted = text.value.trim().toLowerCase();
    let matches = 0;
    for (const row of [...body.rows]) {
      const fits =
        (!arm.value || row.dataset.arm === arm.value) &&
        (!outcome.value || row.dataset.outcome === outcome.value) &&
        (!finding.value || row.dataset.findings.split(" ").includes(finding.value)) &&
        (!wanted || `${row.cells[0].textContent} ${row.cells[1].textContent}`.toLowerCase().includes(wanted));
      row.hidden = !fits || ++matches > limit;
    }
    const shown = matches > limit ? `; the first ${limit} are shown` : "";
    one("#count").value = `${matches.toLocaleString("en")} of ${body.rows.length.toLocaleString("en")} runs match${shown}.`;
    one("#more").hidden = matches <= limit;
  }

  form.addEventListener("input", () => show(PAGE));
  form.addEventListener("submit", (event) => event.preventDefault());
  body.addEventListener("sorted", () => show(limit));
  on("#more", () => show(limit * 5));
  on("[data-show-outcome], [data-show-finding]", ({ dataset }) => {
    text.value = "";
    arm.value = dataset.showArm ?? "";
    outcome.value = dataset.showOutcome ?? "";
    finding.value = dataset.showFinding ?? "";
    show(PAGE);
    one("#runs").scrollIntoView();
    text.focus({ preventScroll: true });
  });
  show(PAGE);
}

function setUpDetail(panel) {
  let opener = null;
  const close = () => {
    panel.hidden = true;
    one(".lane[aria-current]")?.removeAttribute("aria-current");
    opener?.focus({ preventScroll: true });
  };
  on("[data-worker]", (button) => {
    close();
    opener = button;
    one(`.lane[data-worker="${button.dataset.worker}"]`)?.setAttribute("aria-current", "true");
    one("div", panel).replaceChildren(one(`#worker-${button.dataset.worker}`).content.cloneNode(true));
    panel.hidden = false;
    panel.focus();
  });
  on("#close", close);
  document.addEventListener("keydown", (event) => event.key === "Escape" && !panel.hidden && close());
}

function timeLabel(ms, step) {
  if (ms === 0) return "0";
  if (ms < 60e3 || (step < 1e3 && ms < 600e3)) return `${ms / 1e3}s`;
  const parts = [[Math.floor(ms / 3600e3), "h"], [Math.floor(ms / 60e3) % 60, "m"], [(ms % 60e3) / 1e3, "s"]];
  return parts.filter(([amount]) => amount).map((part) => part.join("")).join(" ");
}

function setUpTimeline(lanes) {
  const MOST_ZOOM = 256;
  const STEPS = [1, 10, 100, 500, 1e3, 2e3, 5e3, 10e3, 30e3, ...[1, 2, 5, 10, 30, 60, 180, 720].map((n) => n * 60e3)];
  const wall = Number(lanes.dataset.wall) || 1;
  const axis = one(".axis", lanes);
  let zoom = 1;

  const shown = () => all(lanes.matches(".path-only") ? ".lane.on-path" : ".lane", lanes);

  // The lanes are one stop for the Tab key, however many there are.
  function makeTabStop(lane) {
    one('.lane[tabindex="0"]', lanes).tabIndex = -1;
    lane.tabIndex = 0;
    return lane;
  }

  function drawAxis() {
    const least = (wall * 80) / Math.max(axis.offsetWidth, 1);
    const step = STEPS.find((size) => size >= least) ?? Math.ceil(least / 86400e3) * 86400e3;
    axis.replaceChildren();
    for (let at = 0; at + least / 2 < wall; at += step) {
      const tick = axis.appendChild(document.createElement("span"));
      tick.style.left = `${(100 * at) / wall}%`;
      tick.textContent = timeLabel(at, step);
    }
  }

  // The moment under `anchor`, in pixels from the start of the visible track, stays where it is.
  function zoomBy(factor, anchor = axis.offsetWidth / zoom / 2) {
    const moment = (lanes.scrollLeft + anchor) / axis.offsetWidth;
    zoom = Math.min(MOST_ZOOM, Math.max(1, zoom * factor));
    lanes.style.setProperty("--zoom", zoom);
    lanes.scrollLeft = moment * axis.offsetWidth - anchor;
    drawAxis();
  }

  on("[data-zoom]", (button) => zoomBy(Number(button.dataset.zoom)));
  lanes.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(event.deltaY < 0 ? 1.25 : 0.8, event.clientX - axis.getBoundingClientRect().left - lanes.scrollLeft);
  }, { passive: false });
  lanes.addEventListener("keydown", (event) => {
    const factor = event.ctrlKey || event.metaKey ? undefined : { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (factor !== undefined) zoomBy(factor);
    if (step) {
      event.preventDefault();
      const next = shown()[shown().indexOf(event.target.closest(".lane")) + step];
      if (next) makeTabStop(next).focus();
    }
  });
  on("#path-only", (button) => {
    button.setAttribute("aria-pressed", lanes.classList.toggle("path-only"));
    makeTabStop(shown()[0]);
  });
  new ResizeObserver(drawAxis).observe(lanes);
}

on(".sort", sortBy);
all("#filters").forEach(setUpRuns);
all("#detail").forEach(setUpDetail);
all(".lanes").forEach(setUpTimeline);
