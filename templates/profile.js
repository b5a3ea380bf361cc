
// A click widens a frame to the whole graph. The frames are one stop for the Tab key, and arrows move among them.
function setUpFlame(flame) {
  const readout = flame.nextElementSibling;
  const frameOf = (branch) => branch?.firstElementChild;
  const parentOf = (branch) => branch.parentNode.closest(".branch");
  let chosen = null;

  function describe(frame) {
    const [words, command] = readout.children;
    words.textContent = frame.title;
    command.textContent = frame.dataset.command ?? "";
  }

  function choose(frame) {
    chosen?.removeAttribute("aria-current");
    one('.frame[tabindex="0"]', flame).tabIndex = -1;
    chosen = frame;
    frame.setAttribute("aria-current", "true");
    frame.tabIndex = 0;
    describe(frame);
  }

  function zoomTo(target) {
    all(".zoomed", flame).forEach((branch) => branch.classList.remove("zoomed"));
    for (let branch = target; branch; branch = parentOf(branch)) branch.classList.add("zoomed");
  }

  flame.addEventListener("focusin", ({ target }) => choose(target));
  flame.addEventListener("click", ({ target }) => {
    const frame = target.closest(".frame");
    if (!frame) return;
    choose(frame);
    if (frame.nextElementSibling) zoomTo(frame.parentNode);
  });
  flame.addEventListener("keydown", (event) => {
    const { key, target, altKey } = event;
    const branch = target.parentNode;
    const moves = {
      ArrowLeft: branch.previousElementSibling,
      ArrowRight: branch.nextElementSibling,
      ArrowUp: parentOf(branch),
      ArrowDown: one(".zoomed", branch) ?? one(".branch", branch),
    };
    if (altKey || !(key in moves)) return;
    event.preventDefault();
    const next = moves[key];
    if (next && !next.offsetParent) zoomTo(next.childElementCount > 1 ? next : parentOf(next));
    frameOf(next)?.focus();
  });
}

all(".flame").forEach(setUpFlame);
