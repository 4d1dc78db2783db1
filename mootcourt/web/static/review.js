// The review form: saving, undo, and keeping whatever was typed.

// A key acts only if no other follows this soon. Otherwise somebody is typing words, and they go to the note.
const TYPING_MS = 350;

const form = document.querySelector("form.review");
const bar = document.querySelector("#last-save");
const note = form?.elements.note;
const nameOf = (question) => question.dataset.question;
const questions = form ? [...form.querySelectorAll("fieldset")] : [];
// A judge with criteria may also ask for an overall verdict, which stands by itself.
const criteria = questions.filter((question) => nameOf(question) !== "label" || questions.length === 1);
const draftKey = form && `moot draft ${form.dataset.draft}`;

let saved = form && JSON.parse(form.dataset.saved);
let lastRequest = Promise.resolve(); // so that a note's save cannot overtake a label's
let leaving = false;
let waitingKey = null;

function tell(text, failed = false) {
  bar.hidden = false;
  bar.classList.toggle("bad", failed);
  bar.querySelector("[role=status]").textContent = text;
  bar.querySelector("button").hidden = failed || !sessionStorage.lastSave;
}

async function send(url, body) {
  const request = { method: body ? "PUT" : "DELETE", headers: { "Content-Type": "application/json" }, keepalive: true };
  lastRequest = lastRequest.then(async () => {
    try {
      const reply = await fetch(url, { ...request, body: body && JSON.stringify(body) });
      if (reply.ok) return reply;
      tell(`Not saved: ${(await reply.json()).detail}`, true);
    } catch {
      tell("Not saved: the viewer does not answer. What you typed is kept, so start it and try again.", true);
    }
  });
  return lastRequest;
}

function answers() {
  const pressed = questions.map((question) => [nameOf(question), question.querySelector("[aria-pressed=true]")?.value]);
  return Object.fromEntries(pressed.filter(([, value]) => value !== undefined));
}

function press(question, value) {
  for (const button of question.querySelectorAll("button")) button.ariaPressed = button.value === value;
}

function review() {
  const { label, ...marks } = answers();
  return { label, marks, note: note.value, queue: form.dataset.queue };
}

function keepDraft() {
  localStorage[draftKey] = JSON.stringify({ note: note.value, marks: review().marks });
}

// `given` is null to clear the label.
async function save(given, { stay = false } = {}) {
  if (leaving) return;
  leaving = !stay;
  const [before, shown, draft] = [saved, answers(), JSON.stringify({ note: note.value, marks: {} })];
  const reply = await send(form.dataset.url, given);
  if (!reply) return void (leaving = false);
  saved = given;
  if (!given) localStorage[draftKey] = draft;
  else if (note.value === given.note) localStorage.removeItem(draftKey);
  const said = decodeURIComponent(reply.headers.get("Moot-Verdict") ?? "");
  const words = Object.entries(shown).map(([name, value]) => (name === "label" ? value : `${name}: ${value}`));
  const text = given
    ? `Row ${form.dataset.row} saved as ${words.join(", ")}.${said && ` The judge said ${said}.`}`
    : `Row ${form.dataset.row} cleared.`;
  sessionStorage.lastSave = JSON.stringify({ text, before, draft, draftKey, url: form.dataset.url, page: location.href });
  if (stay) tell(text);
  else if (given && form.dataset.next) location.assign(form.dataset.next);
  else location.reload();
}

async function undo() {
  const last = JSON.parse(sessionStorage.lastSave);
  if (!(await send(last.url, last.before && { ...last.before, restores: true }))) return;
  if (!last.before) localStorage[last.draftKey] = last.draft;
  sessionStorage.removeItem("lastSave");
  if (last.page === location.href) location.reload();
  else location.assign(last.page);
}

function makeCurrent(question) {
  for (const each of questions) each.classList.toggle("current", each === question);
  question.scrollIntoView({ block: "nearest" });
}

function following(question) {
  return criteria.includes(question) ? criteria[criteria.indexOf(question) + 1] : undefined;
}

function choose(button) {
  const question = button.closest("fieldset");
  press(question, button.value);
  // The overall verdict follows from the marks, unless it is the last thing chosen.
  if (nameOf(question) !== "label") questions.filter((each) => !criteria.includes(each)).forEach((each) => press(each));
  keepDraft();
  if (following(question)) makeCurrent(following(question));
  else save(review());
}

function typeIntoNote(text) {
  note.focus();
  note.setRangeText(text, note.value.length, note.value.length, "end");
  keepDraft();
}

// Returns whether the key was the form's to deal with. `shortcut` is what it would otherwise work.
export function takesKey(key, shortcut) {
  if (!form) return false;
  const current = form.querySelector("fieldset.current");
  if (criteria.length > 1 && ["ArrowUp", "ArrowDown"].includes(key)) {
    makeCurrent(criteria[criteria.indexOf(current) + (key === "ArrowUp" ? -1 : 1)] ?? current);
    return true;
  }
  if (key.length > 1) return false;
  if (waitingKey) {
    clearTimeout(waitingKey.timer);
    typeIntoNote(waitingKey.key + key);
    waitingKey = null;
    return true;
  }
  if (key === " " || shortcut === note) return false;
  const choice = `[data-choice~="${CSS.escape(key)}"]`;
  const target = current.querySelector(choice) ?? form.querySelector(`[data-question=label] ${choice}`) ?? shortcut;
  if (!target) typeIntoNote(key);
  else if (/\d/.test(key) && current.contains(target) && following(current)) target.click();
  else {
    const act = () => {
      waitingKey = null;
      target.click();
    };
    waitingKey = { key, timer: setTimeout(act, TYPING_MS) };
  }
  return true;
}

if (form) {
  const draft = JSON.parse(localStorage[draftKey] ?? "null");
  if (draft) note.value = draft.note;
  for (const question of questions) if (draft?.marks[nameOf(question)]) press(question, draft.marks[nameOf(question)]);
  const isLabelled = () => form.elements.clear !== undefined;
  note.addEventListener("input", keepDraft);
  note.addEventListener("blur", () => {
    if (isLabelled() && saved && note.value !== saved.note) save({ ...saved, note: note.value }, { stay: true });
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.submitter.name) save(event.submitter.name === "save" ? review() : null);
    else choose(event.submitter);
  });
}

const nameForm = document.querySelector("form.reviewer");
nameForm?.addEventListener("submit", (event) => event.preventDefault());
nameForm?.addEventListener("change", async ({ target }) => {
  if (!(await send("/reviewer", { name: target.value }))) return;
  sessionStorage.removeItem("lastSave"); // an undo would now act under another name
  location.reload();
});

bar.querySelector("button").addEventListener("click", undo);
if (nameForm && sessionStorage.lastSave) tell(JSON.parse(sessionStorage.lastSave).text);
