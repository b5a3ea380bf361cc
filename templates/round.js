
// The list's filters and order are kept after the # of the address, so Back, a reload and a copied link restore them.
// Every link to the list is such an address.
function setUpList(list) {
  const PAGE = 200;
  const form = one("form", list);
  const fields = all("[name]", form);
  const box = one(".scroll", list);
  const body = one("tbody", list);
  const rows = [...body.rows];
  // A filter that only a link sets has a button after it, which shows it and clears it.
  const linked = fields.filter((field) => field.type === "hidden");
  const matrix = one(".matrix:not(.list)");
  const matrixRows = matrix ? all("tbody tr", matrix) : [];
  // Filters in the address that this page has no field for.
  let others = [];
  let limit = PAGE;
  let isRestoring = false;

  const instanceOf = (row) => row.dataset.instance ?? row.cells[0].textContent;
  const hasWord = (name) => (row, value) => (row.dataset[name] ?? "").split(" ").includes(value);
  const armNames = [...(form.elements.arm?.options ?? [])].slice(1).map((option) => option.text);
  const names = (row) => [instanceOf(row), row.cells[0].textContent, armNames[row.dataset.arm]].join(" ").toLowerCase();
  const FITS = {
    instance: (row, value) => instanceOf(row) === value,
    text: (row, value) => names(row).includes(value.trim().toLowerCase()),
    arm: hasWord("arm"),
    outcome: ({ dataset: { outcome } }, value) => outcome === value || (value === "failure" && outcome && outcome !== "passed"),
    verdict: hasWord("verdict"),
    cause: hasWord("cause"),
    error: (row, value) => row.dataset.error === value,
    project: hasWord("project"),
    day: hasWord("day"),
    status: hasWord("status"),
    finding: hasWord("finding"),
    change: hasWord("change"),
  };
  const filters = () => [...fields.map((field) => [field.name, field.value]), ...others].filter(([, value]) => value);

  function show(most) {
    limit = most;
    const wanted = filters();
    let matches = 0;
    for (const row of [...body.rows]) {
      row.hidden = !wanted.every(([name, value]) => FITS[name](row, value)) || ++matches > limit;
    }
    const [found, total] = [matches, rows.length].map((count) => count.toLocaleString("en"));
    one("#count").value = `${found} of ${total} ${list.id} match${matches > limit ? `; the first ${limit} are shown` : ""}.`;
    one("#more").hidden = matches <= limit;
    one("#clear").hidden = !wanted.length;
    const costliest = new URLSearchParams([...wanted, ["sort", "Cost"], ["order", "descending"]]);
    one("#costliest")?.setAttribute("href", `#${costliest}`);
    for (const { value, nextElementSibling: button } of linked) {
      button.textContent = `✕ ${value}`;
      button.hidden = !value;
    }
  }

  // The instance table's order goes by its column's number, since an arm may have any name.
  function withMatrixOrder(query) {
    const sorted = matrix && one("[aria-sort]", matrix);
    if (sorted) query.set("instances", `${sorted.cellIndex}-${sorted.getAttribute("aria-sort")}`);
    return query;
  }

  function restoreOrder(table, unsorted, button, order) {
    const sorted = one("[aria-sort]", table);
    sorted?.removeAttribute("aria-sort");
    if (sorted) unsorted.forEach((row) => one("tbody", table).append(row));
    if (!button) return;
    // A sort turns the order round.
    if (order === "descending") button.closest("th").setAttribute("aria-sort", "ascending");
    isRestoring = true;
    sortBy(button);
    isRestoring = false;
  }

  // A value that no run has still filters, and is shown in its field.
  function setField(field, value) {
    all(".stray", field).forEach((option) => option.remove());
    if (field.options && ![...field.options].some((option) => option.value === value)) {
      field.add(Object.assign(new Option(value), { value, className: "stray" }));
    }
    field.value = value;
  }

  function remember() {
    const query = new URLSearchParams(filters());
    const sorted = one("[aria-sort]", list);
    if (sorted) query.set("sort", sorted.textContent);
    if (sorted?.getAttribute("aria-sort") === "descending") query.set("order", "descending");
    const tops = all(".scroll.tall").map((tall) => tall.scrollTop);
    history.replaceState({ limit, tops }, "", `#${withMatrixOrder(query)}`);
  }

  function restore() {
    const query = new URLSearchParams(location.hash.slice(1));
    fields.forEach((field) => setField(field, query.get(field.name) ?? ""));
    others = [...query].filter(([name]) => Object.hasOwn(FITS, name) && !form.elements[name]);
    const button = all(".sort", list).find((sort) => sort.textContent === query.get("sort"));
    restoreOrder(list, rows, button, query.get("order"));
    if (matrix) {
      const [column, order] = (query.get("instances") ?? "").split("-");
      restoreOrder(matrix, matrixRows, order && all(".sort", matrix)[Number(column)], order);
    }
    show(history.state?.limit ?? PAGE);
    all(".scroll.tall").forEach((tall, at) => (tall.scrollTop = history.state?.tops?.[at] ?? 0));
  }

  function startOver() {
    show(PAGE);
    box.scrollTop = 0;
    remember();
  }

  form.addEventListener("input", startOver);
  form.addEventListener("submit", (event) => event.preventDefault());
  body.addEventListener("sorted", () => isRestoring || startOver());
  if (matrix) one("tbody", matrix).addEventListener("sorted", () => isRestoring || remember());
  on("#more", () => show(limit * 5));
  for (const field of linked) {
    field.nextElementSibling.addEventListener("click", () => {
      field.value = "";
      startOver();
    });
  }
  document.addEventListener("click", (event) => {
    const address = event.target.closest("a")?.getAttribute("href");
    if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
    remember();
    if (!address.startsWith("#")) return;
    event.preventDefault();
    history.pushState(null, "", `#${withMatrixOrder(new URLSearchParams(address.slice(1)))}`);
    restore();
    list.scrollIntoView();
    list.focus({ preventScroll: true });
  });
  window.addEventListener("popstate", restore);
  list.tabIndex = -1;
  restore();
  if ((filters().length || one("[aria-sort]", list)) && !history.state) list.scrollIntoView();
}

all(".list").forEach(setUpList);

// In the viewer. A new verdict is offered and not forced, so that nothing moves while it is being read.
document.addEventListener("runs-changed", () => one("#changed")?.removeAttribute("hidden"));
on("#changed", () => location.reload());
