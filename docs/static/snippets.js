// A search result quotes its page before MathJax has seen it. Spell out short formulas, and leave out the others.
const SIGNS = {
  alpha: "α", beta: "β", lambda: "λ", sigma: "σ", tau: "τ", varepsilon: "ε", infty: "∞", approx: "≈", le: "≤", ge: "≥",
  to: "→", cdot: "·", times: "×", mid: "|", dots: "…", cdots: "…", log: "log", exp: "exp", tanh: "tanh",
};

function spell(formula) {
  const text = formula
    .trim()
    .slice(2, -2) // \( and \)
    .replaceAll("{,}", ",")
    .replace(/\\([a-z]+)/g, (command, name) => SIGNS[name] ?? command);
  return /[\\{}]/.test(text) ? "…" : text;
}

addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return; // any page but the search's
  const htmlToText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    for (const widget of page.querySelectorAll(".lmlib-widget")) widget.remove();
    for (const math of page.querySelectorAll(".math")) math.replaceWith(spell(math.textContent));
    return htmlToText(page.documentElement.outerHTML, anchor);
  };
});
