function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  return element;
}

// The layout of a line is in render/run/panels.py.
function drawLine([index, style, ...places], texts) {
  const [when, name, target, repeats, took, ending, cost, error] = places.map((place) => texts[place]);
  const what = make("div", "what", make("b", "", name), " ", make("bdi", "", target));
  if (repeats) what.prepend(make("span", "repeats", repeats), " ");
  if (ending) what.append(" ", make("span", "ending", ending));
  const item = make("li", `step ${texts[style]}`, make("span", "quiet", when), what);
  item.append(make("span", "n quiet", took), make("span", "n", cost));
  if (error) item.append(make("pre", "", error));
  item.dataset.step = index;
  return item;
}

// Draws a stretch of an agent's lines, and returns a function that goes to one step.
function setUpSteps(section, agent, texts) {
  const AT_ONCE = 200;
  const list = one("ol", section);
  const [earlier, later] = all(".more", section);
  const failedOnly = one("[aria-pressed]", section);
  let [lines, from, to] = [agent.lines, 0, AT_ONCE];

  function draw(start, end) {
    [from, to] = [Math.max(0, start), end];
    list.replaceChildren(...lines.slice(from, to).map((line) => drawLine(line, texts)));
    earlier.hidden = from === 0;
    later.hidden = to >= lines.length;
  }

  function filter(isOn) {
    failedOnly.setAttribute("aria-pressed", isOn);
    lines = isOn ? failed : agent.lines;
  }

  const failed = agent.lines.filter((line) => texts[line[1]] === "error");
  failedOnly.hidden = failed.length === 0;
  failedOnly.addEventListener("click", () => {
    filter(lines !== failed);
    draw(0, AT_ONCE);
  });
  earlier.addEventListener("click", () => draw(from - Math.max(AT_ONCE, to - from), to));
  later.addEventListener("click", () => draw(from, to + Math.max(AT_ONCE, to - from)));
  draw(0, AT_ONCE);

  return (step) => {
    filter(false);
    const at = agent.marked[step] ?? Math.max(0, lines.findLastIndex(([index]) => index <= step));
    draw(at - AT_ONCE / 2, at + AT_ONCE / 2);
    list.children[at - from].setAttribute("aria-current", "true");
    list.children[at - from].scrollIntoView({ block: "center" });
  };
}

function drawContext(svg, points, goTo) {
  const outline = (height) => `M${points[0][1]} 100${points.map((point) => `H${point[1]}V${100 - point[height]}`).join("")}H1000V100Z`;
  svg.append(shape("path", { class: "input", d: outline(2) }), shape("path", { class: "cached", d: outline(3) }));
  svg.addEventListener("click", ({ clientX }) => {
    const { left, width } = svg.getBoundingClientRect();
    goTo((points.findLast(([, x]) => x <= (1000 * (clientX - left)) / width) ?? points[0])[0]);
  });
}

function drawPatch(pre, patch) {
  const style = (line) => (/^(diff |@@|\+\+\+ |--- )/.test(line) ? "quiet" : { "+": "added", "-": "removed" }[line[0]]);
  patch.split("\n").forEach((line) => pre.append(make("span", style(line), `${line}\n`)));
}

// Scrolls no more than it takes to see the lane above `bottom`, with some of its bar.
function showLane(lane, bottom) {
  const lanes = lane.closest(".lanes");
  const [box, bar, row] = [lanes, one("rect", lane), lane].map((element) => element.getBoundingClientRect());
  const left = one(".axis", lanes).getBoundingClientRect().left + lanes.scrollLeft;
  if (bar.right < left || bar.left > box.right) lanes.scrollLeft += (bar.left + bar.right - left - box.right) / 2;
  if (row.bottom > box.bottom || row.top < box.top) lanes.scrollTop += row.top - (box.top + box.bottom) / 2;
  const now = lane.getBoundingClientRect();
  scrollBy(0, now.top < 0 ? now.top : Math.max(0, now.bottom - bottom));
}

function setUpDetail(panel) {
  const body = one(".body", panel);
  let [opener, data] = [null, null];
  const templateOf = (id) => all("template[data-id]").find((template) => template.dataset.id === id);

  function close() {
    panel.hidden = true;
    one(".lane[aria-current]")?.removeAttribute("aria-current");
    opener?.focus({ preventScroll: true });
  }

  // `button` is what was clicked, if the address did not lead here.
  function open(worker, step, button) {
    const lane = one(`.lane[data-worker="${worker}"]`);
    const top = button?.getBoundingClientRect().top;
    close();
    opener = button ?? lane;
    lane?.setAttribute("aria-current", "true");
    body.replaceChildren(one(`#worker-${worker}`).content.cloneNode(true));
    one("h2", panel).replaceWith(one("h2", body));
    panel.hidden = false;
    body.scrollTop = 0;
    body.focus({ preventScroll: true });

    // The page has made room for the panel, which moved what was clicked.
    const isSheet = panel.offsetTop > 0;
    if (button) scrollBy(0, button.getBoundingClientRect().top - top);
    if (lane && opener === lane) {
      if (isSheet) one("#timeline").scrollIntoView();
      showLane(lane, isSheet ? panel.offsetTop : innerHeight);
    }

    data ??= JSON.parse(one("#steps").textContent);
    const agent = data.agents[worker];
    if (agent?.patch) drawPatch(one(".patch", body), agent.patch);
    if (!agent?.lines.length) return;
    const goTo = setUpSteps(one(".steps", body), agent, data.texts);
    if (agent.context.length) drawContext(one(".context svg", body), agent.context, goTo);
    if (/^\d+$/.test(step)) goTo(Number(step));
  }

  function followAddress() {
    const place = new URLSearchParams(location.hash.slice(1));
    const template = templateOf(place.get("agent"));
    if (template) open(template.id.replace("worker-", ""), place.get("step"));
    else close();
  }

  // A page inside a notebook's frame has no address of its own.
  function remember(hash) {
    if (window === top && hash !== location.hash) history.pushState(null, "", hash || location.href.split("#")[0]);
  }

  function leave() {
    remember("");
    close();
  }

  on("[data-worker]", (button) => {
    const { worker, step } = button.dataset;
    remember(`#${new URLSearchParams({ agent: one(`#worker-${worker}`).dataset.id, ...(step && { step }) })}`);
    open(worker, step, button);
  });
  on("#close", leave);
  document.addEventListener("keydown", (event) => event.key === "Escape" && !panel.hidden && leave());
  // A panel at its end, or too short to scroll, would pass these keys on to the page behind it.
  panel.addEventListener("keydown", (event) => {
    const pages = { PageDown: 0.9, PageUp: -0.9, End: 1e5, Home: -1e5 }[event.key];
    if (!pages || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    body.scrollBy(0, pages * body.clientHeight);
  });
  addEventListener("hashchange", followAddress);
  followAddress();
}

function timeLabel(ms, step) {
  if (ms === 0) return "0";
  if (ms < 60e3 || (step < 1e3 && ms < 600e3)) return `${ms / 1e3}s`;
  const parts = [[Math.floor(ms / 3600e3), "h"], [Math.floor(ms / 60e3) % 60, "m"], [(ms % 60e3) / 1e3, "s"]];
  return parts.filter(([amount]) => amount).map((part) => part.join("")).join(" ");
}

// Returns a function that tells how it is being looked at, which a redrawn timeline takes as `view`.
function setUpTimeline(lanes, view) {
  const MOST_ZOOM = 256;
  const STEPS = [
    ...[1, 10, 100, 1e3].flatMap((ms) => [ms, 2 * ms, 5 * ms]),
    ...[10, 15, 30].map((seconds) => seconds * 1e3),
    ...[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map((minutes) => minutes * 60e3),
  ];
  const wall = Number(lanes.dataset.wall) || 1;
  const axis = one(".axis", lanes);
  let [zoom, focused, width, start] = [1, null, axis.offsetWidth, 0];

  const shown = () => all(lanes.matches(".path-only") ? ".lane.on-path" : ".lane", lanes);

  // The lanes are one stop for the Tab key, however many there are.
  function makeTabStop(lane) {
    one('.lane[tabindex="0"]', lanes).tabIndex = -1;
    lane.tabIndex = 0;
    return lane;
  }

  function drawAxis() {
    const least = (wall * 70) / Math.max(axis.offsetWidth, 1);
    const step = STEPS.find((size) => size >= least) ?? Math.ceil(least / 86400e3) * 86400e3;
    axis.replaceChildren();
    for (let at = 0; at + least * 0.7 < wall; at += step) {
      const tick = axis.appendChild(document.createElement("span"));
      tick.style.left = `${(100 * at) / wall}%`;
      tick.textContent = timeLabel(at, step);
    }
  }

  // The moment under `anchor`, in pixels from the start of the visible track, stays where it is.
  // With no anchor, the worker that was last in focus comes to the middle.
  function zoomBy(factor, anchor) {
    const bar = anchor === undefined && focused?.offsetParent && one("rect", focused).getBoundingClientRect();
    anchor ??= axis.offsetWidth / zoom / 2;
    const place = bar ? bar.left + bar.width / 2 - axis.getBoundingClientRect().left : lanes.scrollLeft + anchor;
    const moment = place / axis.offsetWidth;
    zoom = Math.min(MOST_ZOOM, Math.max(1, zoom * factor));
    lanes.style.setProperty("--zoom", zoom);
    lanes.scrollLeft = moment * axis.offsetWidth - anchor;
    [width, start] = [axis.offsetWidth, lanes.scrollLeft / axis.offsetWidth];
    drawAxis();
  }

  lanes.addEventListener("focusin", ({ target }) => (focused = target.closest(".lane:not(.brain)")));
  all("[data-zoom]", lanes.parentNode).forEach((button) => button.addEventListener("click", () => zoomBy(Number(button.dataset.zoom))));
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
  const pathOnly = one("#path-only");
  pathOnly?.addEventListener("click", () => {
    pathOnly.setAttribute("aria-pressed", lanes.classList.toggle("path-only"));
    makeTabStop(shown()[0]);
  });
  const unfold = one("#all-lanes");
  unfold?.addEventListener("click", () => {
    lanes.classList.remove("folded");
    unfold.hidden = true;
  });

  // The panel changes the width, and the same stretch of time stays in view.
  lanes.addEventListener("scroll", () => {
    if (axis.offsetWidth === width) start = lanes.scrollLeft / width;
  });
  new ResizeObserver(() => {
    if (axis.offsetWidth !== width) lanes.scrollLeft = start * axis.offsetWidth;
    width = axis.offsetWidth;
    drawAxis();
  }).observe(lanes);
  if (view) {
    if (!view.isFolded) unfold?.click();
    if (view.isPathOnly) pathOnly?.click();
    zoomBy(view.zoom);
    lanes.scrollTo(view.left, view.top);
  }
  return () => ({ zoom, isFolded: lanes.matches(".folded"), isPathOnly: lanes.matches(".path-only"), left: lanes.scrollLeft, top: lanes.scrollTop });
}

// Takes the parts of a newer copy of this page, and keeps what the reader has zoomed, opened and scrolled.
function redrawRun(newer) {
  const view = timelineView?.();
  for (const fresh of all("[data-part]", newer)) {
    const old = document.getElementById(fresh.id);
    const opened = all("details", old).map((details) => details.open);
    const scrolled = all(".scroll, .findings", old).map((box) => [box.scrollLeft, box.scrollTop]);
    const focused = old.contains(document.activeElement) && document.activeElement.getAttribute("href");
    old.replaceWith(fresh);
    all("details", fresh).forEach((details, at) => (details.open = opened[at] ?? false));
    all(".scroll, .findings", fresh).forEach((box, at) => box.scrollTo(...(scrolled[at] ?? [0, 0])));
    all("a", fresh).find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
    all(".flame", fresh).forEach(setUpFlame);
    all(".lanes", fresh).forEach((lanes) => (timelineView = setUpTimeline(lanes, view)));
  }
}

let timelineView = all(".lanes").map((lanes) => setUpTimeline(lanes))[0];
all("#detail").forEach(setUpDetail);
