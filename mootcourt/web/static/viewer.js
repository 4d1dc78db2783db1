// Every page reads without this. It adds live updates, keyboard shortcuts and saving a review.

import { takesKey } from "./review.js";

const REFRESH_MS = 1500;

async function fetchMain() {
  const reply = await fetch(location.href);
  return reply.ok ? new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main") : null;
}

// Change only what differs, so that focus, open folds, selections and half-typed searches all stay.
function update(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeName !== fresh.nodeName || !(node instanceof Element)) return node.replaceWith(fresh);
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue;
    if (fresh.hasAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
    else node.removeAttribute(name);
  }
  const [children, freshChildren] = [[...node.childNodes], [...fresh.childNodes]];
  freshChildren.forEach((child, at) => (children[at] ? update(children[at], child) : node.append(child)));
  children.slice(freshChildren.length).forEach((child) => child.remove());
}

async function refresh() {
  const main = document.querySelector("main[data-live]");
  if (!main) return;
  if (!document.hidden) {
    const fresh = await fetchMain().catch(() => null);
    const focused = main.querySelector("a:focus")?.href;
    const folds = (root) => [...root.querySelectorAll("details")].map((fold) => [fold, fold.firstElementChild.textContent]);
    const opened = new Map(folds(main).map(([fold, title]) => [title, fold.open]));
    if (fresh) update(main, fresh);
    // A new line above may have moved the link or the fold to another place.
    for (const [fold, title] of folds(main)) fold.open = opened.get(title) ?? fold.open;
    if (focused && document.activeElement.href !== focused) {
      [...main.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
    }
    document.querySelector("#offline").hidden = Boolean(fresh);
  }
  setTimeout(refresh, REFRESH_MS);
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("select")) return;
  // One criterion's marks mean nothing for another.
  if (target.name === "criterion") for (const name of ["said", "gold"]) target.form.elements[name]?.remove();
  target.form.requestSubmit();
});

document.addEventListener("click", (event) => {
  if (event.target.closest("a, summary") || !getSelection().isCollapsed) return;
  event.target.closest("tr")?.querySelector("a.open")?.click();
});

document.addEventListener("keydown", (event) => {
  // A held key would label rows that nobody has read.
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (["Enter", " "].includes(event.key) && event.target.matches("a, button, summary")) return;
  const target = document.querySelector(`[data-key~="${CSS.escape(event.key)}"]:not([hidden])`);
  if (takesKey(event.key, target)) return event.preventDefault();
  if (!target) return;
  event.preventDefault();
  if (target.matches("input, textarea")) target.focus();
  else target.click();
});

// A page that Back restores from memory would show a label as it was before it was saved.
addEventListener("pageshow", (event) => event.persisted && location.reload());

setTimeout(refresh, REFRESH_MS);
