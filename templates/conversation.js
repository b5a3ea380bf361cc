// A run's conversation in the viewer. The pane holds one piece of it, which is asked for again around the entry being
// read whenever the reader nears its edge or the run has grown. Entries that have not changed stay as they are.
{
  const CHECK_MS = 300;
  const NEAR_EDGE_PX = 500;
  const PAST_THE_END = 1e12;
  const section = one("#conversation");
  const [pane, list, path] = [one("#pane"), one("#entries"), section.dataset.path];
  // Each element's HTML as the server sent it.
  const sent = new WeakMap();
  // By an entry's id, which of its folds the reader left open.
  let folds = {};
  let [runVersion, queue, isExtending] = [section.dataset.version.split(" ")[0], Promise.resolve(), false];

  const isOn = (button) => one(button).getAttribute("aria-pressed") === "true";
  const entryAt = (place) => one(`.entry[data-place="${place}"]`, list);
  const offsetOf = (entry) => entry.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  const topEntry = () => [...list.children].find((entry) => offsetOf(entry) + entry.offsetHeight > 1) ?? list.lastElementChild;
  const query = (more) => new URLSearchParams({ agent: section.dataset.agent, ...more });
  const toEnd = () => (pane.scrollTop = pane.scrollHeight);
  // One change at a time, so that a late answer cannot undo a newer one.
  const inTurn = (work) => (queue = queue.then(work).catch(() => null));

  async function fetched(address) {
    const answer = await fetch(address);
    return answer.ok ? new DOMParser().parseFromString(await answer.text(), "text/html") : null;
  }

  function adopt(entry) {
    sent.set(entry, entry.outerHTML);
    one(".number", entry).href = entry.dataset.address;
    all("details", entry).forEach((fold, at) => (fold.open = folds[entry.id]?.[at] ?? (isOn("#unfold") || fold.open)));
    return entry;
  }

  function mergeEntries(fresh) {
    const kept = new Map([...list.children].map((entry) => [sent.get(entry), entry]));
    const entries = [...fresh.children].map((entry) => kept.get(entry.outerHTML) ?? adopt(entry));
    const [wanted, marked, focused] = [new Set(entries), one("[aria-current]", list), document.activeElement];
    [...list.children].forEach((entry) => wanted.has(entry) || entry.remove());
    entries.forEach((entry, at) => list.children[at] === entry || list.insertBefore(entry, list.children[at] ?? null));
    if (marked) document.getElementById(marked.id)?.setAttribute("aria-current", "true");
    if (!focused.isConnected) pane.focus({ preventScroll: true });
  }

  function take(newer) {
    for (const old of all("#speaker, #ends, #remarks, #outline, #above, #below", section)) {
      const fresh = newer.getElementById(old.id);
      if (sent.get(old) === fresh.innerHTML) continue;
      sent.set(old, fresh.innerHTML);
      old.replaceChildren(...fresh.childNodes);
    }
    const form = one("form", newer);
    Object.assign(section.dataset, one("#conversation", newer).dataset);
    one("form", section).hidden = form.hidden;
    one("[name=agent]", section).value = section.dataset.agent;
    one("[name=step]", section).max = one("[name=step]", form).max;
    mergeEntries(one("#entries", newer));
  }

  // What is being read stays where it is on the screen, whatever grows above it.
  function holdingStill(change) {
    const entry = topEntry();
    const isInSight = (part) => part.getBoundingClientRect().bottom > innerHeight / 3;
    const part = all("[data-part], #conversation").find(isInSight);
    const held = () => (part === section ? pane : document.getElementById(part.id));
    const [offset, top] = [entry && offsetOf(entry), part && held().getBoundingClientRect().top];
    change();
    const same = entry && (document.getElementById(entry.id) ?? entryAt(entry.dataset.place));
    if (same) pane.scrollTop += offsetOf(same) - offset;
    if (part && scrollY > 0) scrollBy(0, held().getBoundingClientRect().top - top);
  }

  async function renewPiece() {
    const count = Number(section.dataset.count);
    const entry = isOn("#follow") ? PAST_THE_END : (topEntry()?.dataset.place ?? 0);
    const newer = await fetched(`${path}/piece?${query({ entry })}`);
    if (!newer) return;
    holdingStill(() => take(newer));
    if (isOn("#follow")) toEnd();
    else if (Number(section.dataset.count) > count) one("#news").hidden = isAtEnd();
    markOutline();
  }

  async function renew() {
    const answer = await fetch(`${path}/version?${query()}`);
    if (answer.status === 404) return showLoss(await answer.text());
    const version = await answer.text();
    if (!answer.ok) return;
    if (version !== section.dataset.version) await renewPiece();
    if (version.split(" ")[0] === runVersion) return;
    const newer = await fetched(`${path}?${query({ entry: topEntry()?.dataset.place ?? 0 })}`);
    runVersion = one("#conversation", newer).dataset.version.split(" ")[0];
    holdingStill(() => redrawRun(newer));
  }

  function showLoss(page) {
    const words = one(".problem p", new DOMParser().parseFromString(page, "text/html")).textContent;
    one("#remarks").replaceChildren(Object.assign(document.createElement("p"), { className: "lack", textContent: words }));
    sent.delete(one("#remarks"));
    section.dataset.version = "";
  }

  async function check() {
    if (!document.hidden) await inTurn(renew);
    setTimeout(check, CHECK_MS);
  }

  const isAtEnd = () => !one("#below .onward") && pane.scrollHeight - pane.scrollTop - pane.clientHeight < 24;

  function markOutline() {
    const place = Number((one("[aria-current]", list) ?? topEntry())?.dataset.place);
    const mark = all("#outline a").findLast((link) => Number(link.dataset.place) <= place);
    one("#outline [aria-current]")?.removeAttribute("aria-current");
    mark?.setAttribute("aria-current", "true");
  }

  function choose(entry) {
    one("[aria-current]", list)?.removeAttribute("aria-current");
    entry?.setAttribute("aria-current", "true");
    markOutline();
  }

  // The address names the chosen entry while that is in sight, and else the first that is.
  function rememberPlace() {
    const chosen = one("[aria-current]", list);
    const isInSight = chosen && offsetOf(chosen) + chosen.offsetHeight > 0 && offsetOf(chosen) < pane.clientHeight;
    if (!isInSight) choose(null);
    const entry = isInSight ? chosen : topEntry();
    const address = entry && (isInSight || pane.scrollTop > 0 || /[?&](step|entry)=/.test(location.search)) ? entry.dataset.address : location.href;
    history.replaceState({ offset: entry ? offsetOf(entry) : 0, isChosen: isInSight, folds, scrollY }, "", address);
  }

  function showPlace(state) {
    const entry = entryAt(section.dataset.chosen);
    const place = entry ?? list.firstElementChild;
    if (entry && !state) {
      all("details", entry).forEach((fold) => (fold.open = true));
      keepFolds(entry);
    }
    pane.scrollTop = 0;
    if (entry) pane.scrollTop = offsetOf(place) - (state?.offset ?? 56);
    choose(!state || state.isChosen ? entry : null);
    if (state) scrollTo(0, state.scrollY);
    else if (location.search) section.scrollIntoView({ block: entry || section.offsetHeight > innerHeight * 0.9 ? "start" : "nearest" });
    if (location.search) pane.focus({ preventScroll: true });
    all(".lane").forEach((lane) => (lane.dataset.agent === section.dataset.agent ? lane.setAttribute("aria-current", "true") : lane.removeAttribute("aria-current")));
  }

  async function open(address, state, isNew) {
    const newer = await fetched(`${path}/piece${new URL(address).search}`);
    if (!newer) return location.assign(address);
    clearTimeout(resting);
    if (isNew) {
      rememberPlace();
      history.pushState(null, "", address);
    }
    const isOther = one("#conversation", newer).dataset.agent !== section.dataset.agent;
    folds = state?.folds ?? (isOther ? {} : folds);
    if (isOther || state) list.replaceChildren();
    one("#follow").setAttribute("aria-pressed", "false");
    one("#news").hidden = true;
    take(newer);
    showPlace(state);
  }

  const keepFolds = (entry) => (folds[entry.id] = all("details", entry).map((fold) => fold.open));

  async function showRest(link) {
    const newer = await fetched(link.href);
    if (!newer || !link.isConnected) return;
    const [before, more] = [link.previousElementSibling, one("#text", newer)];
    if (before.matches("pre")) {
      before.append(...more.firstElementChild.childNodes);
      more.firstElementChild.remove();
    }
    link.replaceWith(...more.children);
  }

  let resting;
  function rememberSoon() {
    clearTimeout(resting);
    resting = setTimeout(rememberPlace, 150);
  }

  pane.addEventListener("scroll", () => {
    rememberSoon();
    if (isAtEnd()) one("#news").hidden = true;
    else if (pane.scrollHeight - pane.scrollTop - pane.clientHeight > 100) one("#follow").setAttribute("aria-pressed", "false");
    const isNearStart = one("#above .onward") && pane.scrollTop < NEAR_EDGE_PX;
    const isNearEnd = one("#below .onward") && pane.scrollHeight - pane.scrollTop - pane.clientHeight < NEAR_EDGE_PX;
    if (isExtending || !(isNearStart || isNearEnd)) return;
    isExtending = true;
    inTurn(renewPiece).then(() => (isExtending = false));
  });
  addEventListener("scroll", rememberSoon);
  addEventListener("popstate", ({ state }) => {
    clearTimeout(resting);
    inTurn(() => open(location.href, state, false));
  });
  list.addEventListener("toggle", ({ target }) => target.isConnected && keepFolds(target.closest(".entry")), true);

  document.addEventListener("click", (event) => {
    if (event.target.closest("#entries summary")) rememberSoon();
    const link = event.target.closest("a[href]");
    if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const to = new URL(link.href);
    if (to.origin !== location.origin || to.hash || !to.pathname.startsWith(path)) return;
    event.preventDefault();
    if (link.matches(".rest")) showRest(link);
    else if (link.matches(".entry .number")) {
      choose(link.parentNode);
      rememberPlace();
    } else inTurn(() => open(to.href, null, true));
  });
  one("form", section).addEventListener("submit", (event) => {
    event.preventDefault();
    const to = new URL(`${path}?${query({ step: event.target.step.valueAsNumber })}`, location);
    event.target.step.value = "";
    inTurn(() => open(to.href, null, true));
  });
  on("#news", () => one("#latest").click());
  on("#follow", (button) => {
    button.setAttribute("aria-pressed", !isOn("#follow"));
    if (isOn("#follow")) inTurn(renewPiece);
  });
  on("#unfold", (button) => {
    button.setAttribute("aria-pressed", !isOn("#unfold"));
    folds = {};
    holdingStill(() => all(".entry:not(.is-reply, .is-prompt) details, .thought", list).forEach((fold) => (fold.open = isOn("#unfold"))));
  });
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea")) return;
    if (event.key === "u") all("#speaker h2 a").at(-1)?.click();
    if (event.key !== "j" && event.key !== "k") return;
    const chosen = one("[aria-current]", list);
    const next = chosen ? chosen[event.key === "j" ? "nextElementSibling" : "previousElementSibling"] : topEntry();
    if (!next) return;
    choose(next);
    (one("summary", next) ?? pane).focus({ preventScroll: true });
    one(".line", next).scrollIntoView({ block: "nearest" });
    rememberSoon();
  });

  history.scrollRestoration = "manual";
  folds = history.state?.folds ?? {};
  [...list.children].forEach(adopt);
  showPlace(history.state);
  setTimeout(check, CHECK_MS);
}
