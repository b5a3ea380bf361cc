// The list changes in place, so that neither the focus nor the runs chosen are lost.
const PARTS = ["#summary", "#menus", "#clearing", "#runs"];
const chosenRuns = [];
let lastAsked = 0;
let typing;

function showChosen() {
  all("#runs tbody input").forEach((box) => (box.checked = chosenRuns.includes(box.value)));
  const [a, b] = chosenRuns;
  one("#pair").hidden = !a;
  one("#pair span").hidden = Boolean(b);
  Object.assign(one("#pair a"), { hidden: !b, href: `/diff?${new URLSearchParams({ a, b })}` });
}

async function loadList() {
  const asked = ++lastAsked;
  const text = await fetch(location.href).then((answer) => answer.text()).catch(() => null);
  if (text === null || asked !== lastAsked) return;
  const fresh = new DOMParser().parseFromString(text, "text/html");
  if (!one("#filters") || !one("#filters", fresh)) return location.reload();
  const focused = document.activeElement.getAttribute("href");
  for (const selector of PARTS) {
    const [old, part] = [one(selector), one(selector, fresh)];
    const isInUse = selector === "#menus" && old.contains(document.activeElement);
    if (isInUse || old.isEqualNode(part)) continue;
    const hadFocus = old.contains(document.activeElement);
    old.replaceWith(part);
    if (hadFocus) all("a", part).find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  }
  showChosen();
}

function applyFilters() {
  clearTimeout(typing);
  const query = String(new URLSearchParams([...new FormData(one("#filters"))].filter(([, value]) => value)));
  if (query === location.search.slice(1)) return;
  history.pushState(null, "", query ? `/?${query}` : "/");
  loadList();
}

one("#filters")?.addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(applyFilters, target.matches("select") ? 0 : 250);
});
one("#filters")?.addEventListener("submit", (event) => {
  event.preventDefault();
  applyFilters();
});
window.addEventListener("popstate", () => location.reload());
document.addEventListener("runs-changed", loadList);

document.addEventListener("click", ({ target }) => {
  const row = target.closest("#runs tbody tr");
  if (!row || target.closest("a")) return;
  if (target.matches("input")) {
    const others = chosenRuns.filter((key) => key !== target.value);
    chosenRuns.splice(0, 2, ...(target.checked ? [...others, target.value].slice(-2) : others));
    showChosen();
  } else if (getSelection().isCollapsed) one("a", row).click();
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("form")) return;
  const row = event.target.closest("#runs tbody tr");
  if (event.key === "x") return row && one("input", row).click();
  if (event.key !== "j" && event.key !== "k") return;
  const next = row ? (event.key === "j" ? row.nextElementSibling : row.previousElementSibling) : one("#runs tbody tr");
  if (next) one("a", next).focus();
});
