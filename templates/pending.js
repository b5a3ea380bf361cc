
// While a part of the page is pending, it is asked for again. What has been read stays where it is.
async function fillIn() {
  while (one("[data-pending]")) {
    const answer = await fetch(location.href, { headers: { "X-Pending": "1" } }).catch(() => null);
    if (!answer) return;
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    for (const part of all("[data-replaced], [data-grows]")) {
      const next = fresh.getElementById(part.id);
      if (!next) return location.reload();
      if ("grows" in part.dataset) part.append(...[...next.children].slice(part.childElementCount));
      else if (!part.isEqualNode(next)) part.replaceWith(next);
    }
  }
  document.dispatchEvent(new Event("filled"));
}
if (one("[data-pending]")) fillIn();

// A choice made with the pointer applies at once. Arrow keys pass through every option, and so wait for Enter.
{
  const form = one("form.controls");
  let byKey = false;
  form.addEventListener("keydown", () => (byKey = true));
  form.addEventListener("pointerdown", () => (byKey = false));
  form.addEventListener("change", ({ target }) => target.matches("select") && !byKey && form.requestSubmit());
  // After Back, a browser would show the choice that led away.
  addEventListener("pageshow", ({ persisted }) => persisted && form.reset());
}
