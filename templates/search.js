
// Up and down move among the hits, once one has the focus.
one("#hits")?.addEventListener("keydown", (event) => {
  const hits = all(".hit[href]");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !hits.includes(event.target)) return;
  event.preventDefault();
  hits[hits.indexOf(event.target) + step]?.focus();
});
