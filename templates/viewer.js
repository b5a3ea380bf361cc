// The viewer's bar. When the found runs change, the document gets a "runs-changed" event.
{
  const reading = one("#reading");
  let version = Number(one("#viewer").dataset.version);

  function showProgress(progress) {
    reading.hidden = !progress;
    if (!progress) return;
    const { words, done, total } = progress;
    one("span", reading).textContent = total ? `${words}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : words;
    if (total) Object.assign(one("progress", reading), { max: total, value: done });
  }

  async function check() {
    if (!document.hidden) {
      const now = await fetch("/progress").then((answer) => answer.json()).catch(() => null);
      one("#stopped").hidden = now !== null;
      showProgress(now?.progress);
      if (now && (now.version !== version || !now.progress) && one("[data-waits]")) return location.reload();
      if (now && now.version !== version) {
        version = now.version;
        document.dispatchEvent(new Event("runs-changed"));
      }
    }
    setTimeout(check, reading.hidden ? 2000 : version ? 400 : 100);
  }
  setTimeout(check, reading.hidden && !one("[data-waits]") ? 2000 : 50);

  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, select, textarea")) return;
    event.preventDefault();
    one("#viewer input").select();
    one("#viewer input").focus();
  });
}
