
document.addEventListener("filled", () => all(".flame").forEach(setUpFlame));
