// Every page reads without this. It adds live updates, keyboard shortcuts and saving a review.

const REFRESH_MS = 1500;

async function fetchMain() {
  const reply = await fetch(location.href);
  return reply.ok ? new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main") : null;
}

async function refresh() {
  const main = document.querySelector("main[data-live]");
  if (!main) return;
  if (!document.hidden) {
    const fresh = await fetchMain().catch(() => null);
    const busy = !getSelection().isCollapsed || main.querySelector(":focus-visible, details[open]");
    if (fresh && !busy && !main.isEqualNode(fresh)) main.replaceWith(fresh);
    document.querySelector("#offline").hidden = Boolean(fresh);
  }
  setTimeout(refresh, REFRESH_MS);
}

let lastSave = Promise.resolve(); // so that a note's save cannot overtake a label's

async function saveReview(form, label) {
  try {
    const reply = await fetch(form.dataset.url, {
      method: label ? "PUT" : "DELETE",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ label, note: form.elements.note.value }),
      keepalive: true,
    });
    if (!reply.ok) throw new Error((await reply.json()).detail);
    return true;
  } catch (error) {
    form.querySelector("[role=status]").textContent = `Not saved: ${error.message}`;
    return false;
  }
}

document.addEventListener("submit", async (event) => {
  const [form, label] = [event.target, event.submitter?.value];
  if (!form.matches("form.review")) return;
  event.preventDefault();
  await lastSave;
  if (!(await saveReview(form, label))) return;
  if (label && form.dataset.next) location.assign(form.dataset.next);
  else location.reload();
});

document.addEventListener("change", (event) => {
  const { form } = event.target;
  if (event.target.matches("select[name=part]")) form.requestSubmit();
  const label = form?.querySelector("[aria-pressed=true]")?.value;
  if (event.target.matches("textarea") && label) lastSave = saveReview(form, label);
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
  const target = document.querySelector(`[data-key~="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input, textarea")) target.focus();
  else target.click();
});

setTimeout(refresh, REFRESH_MS);
