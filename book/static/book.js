// A link to a rule that is folded away unfolds it.
function revealTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  const fold = target?.closest("details");
  if (fold) {
    fold.open = true;
    target.scrollIntoView();
  }
}
document.addEventListener("DOMContentLoaded", revealTarget);
addEventListener("hashchange", revealTarget);

// Sphinx searches word by word. Put the rule or operator whose whole name was typed first.
document.addEventListener("DOMContentLoaded", () => {
  const query = new URLSearchParams(location.search).get("q")?.trim().toLowerCase();
  if (query && typeof Scorer !== "undefined") {
    Scorer.score = ([, title, , , score]) => score + (title.toLowerCase() === query ? 100 : 0);
  }
});
