// What is typed into a form with `data-draft` is kept until it is saved. The Library lists what is not.
// A draft keeps the etag that it began from, so one that comes back after someone else's edit is still a conflict.
// It keeps its retry key, so one that was saved with no answer is not saved twice.
import * as drafts from "./draft_store.js";

// These belong to the page as it was served. Every other field is part of the draft.
const NOT_KEPT = ["csrf", "back", "conflict_shown"];

const boxes = (form) => [...form.elements].filter((box) => box.name && !NOT_KEPT.includes(box.name));
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function say(form, words, restored = false) {
  Object.assign(form.querySelector("[data-draft-state]") ?? {}, { textContent: words });
  form.querySelector("[data-discard]")?.toggleAttribute("hidden", !restored);
}

// Two tabs may have the same form open. This is the text that this one last saw in each draft.
const seen = new Map();
const thisTab = crypto.getRandomValues(new Uint32Array(2)).join("-");
const textOf = (draft) => draft?.text ?? draft?.question;

// Call it before a draft is replaced or discarded. What another tab has typed stays, and the Library lists it.
function setOthersAside(name) {
  const held = drafts.load(name);
  if (held && textOf(held) !== seen.get(name)) drafts.store(`${name} ${held.keptBy}`, { ...held, keptAt: undefined });
  drafts.discard(`${name} ${thisTab}`);
}

function discardOwn(name) {
  setOthersAside(name);
  drafts.discard(name);
}

function keep(form) {
  const draft = Object.fromEntries(boxes(form).map((box) => [box.name, box.value]));
  const { draft: name, draftAt = location.pathname + location.search, draftOf = "A capture" } = form.dataset;
  try {
    if (textOf(draft) === (draft.base ?? "") && !draft.title) {
      discardOwn(name);
      return say(form, "");
    }
    if (textOf(drafts.load(name)) === textOf(draft)) seen.set(name, textOf(draft));
    setOthersAside(name);
    // While its section is gone, a draft is in a form with no etag. It needs its own again if the section is restored.
    drafts.store(name, { ...drafts.load(name), ...draft, keptAt: draftAt, keptOf: draft.title || draftOf, keptBy: thisTab });
    seen.set(name, textOf(draft));
    say(form, "Draft kept in this browser", "unsaved" in form.dataset);
  } catch {
    say(form, "This browser has no room for the draft");
  }
}

function restore() {
  for (const form of document.querySelectorAll("form[data-draft]")) {
    // This address outlasts a move of the note, and a new heading.
    if (form.dataset.draftAt) history.replaceState(null, "", form.dataset.draftAt);
    if ("unsaved" in form.dataset) return keep(form);
    const draft = drafts.load(form.dataset.draft);
    if (!draft) continue;
    seen.set(form.dataset.draft, textOf(draft));
    for (const box of boxes(form)) box.value = draft[box.name] ?? box.value;
    say(form, "Your draft is back", true);
    const showConflict = form.querySelector("[data-show-conflict]");
    if (draft.conflict && showConflict) form.requestSubmit(showConflict);
  }
}

function rowFor(name) {
  const draft = drafts.load(name);
  const { keptAt, keptOf = "A draft" } = draft;
  const discard = make("button", { className: "small quiet", textContent: "Discard" });
  discard.onclick = () => {
    if (confirm(`Discard your draft of “${keptOf}”?`)) drafts.discard(name);
    list();
  };
  const words = make("details");
  words.append(make("summary", { className: "meta", textContent: "Its text" }), make("pre", { textContent: textOf(draft) }));
  const row = make("li");
  row.append(make(keptAt ? "a" : "span", { className: "link grow", href: keptAt, textContent: keptOf }), discard, words);
  return row;
}

function list() {
  const card = document.getElementById("drafts");
  if (!card) return;
  card.querySelector("ul").replaceChildren(...drafts.names().sort().map(rowFor));
  card.hidden = !card.querySelector("li");
}

async function preview(form, button) {
  const pane = form.querySelector("[data-preview]");
  const writing = button.dataset.view === "write";
  if (!writing) {
    const body = new URLSearchParams(new FormData(form));
    const reply = await fetch(button.dataset.view, { method: "POST", body, headers: { "x-panel": "refresh" } }).catch(() => {});
    if (!reply?.ok) return say(form, (await reply?.json().catch(() => {}))?.error ?? "No preview: the server did not answer");
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    pane.replaceChildren(...page.querySelector("main").childNodes);
  }
  for (const each of form.querySelectorAll("[data-view]")) each.ariaPressed = each === button;
  pane.hidden = writing;
  form.elements.text.hidden = !writing;
}

document.addEventListener("input", ({ target }) => target.form?.dataset.draft && keep(target.form));
document.addEventListener("panel:refused", ({ target: form }) => form.dataset.draft && keep(form));
document.addEventListener("panel:shown", restore);
document.addEventListener("panel:sent", ({ target: form }) => form.dataset.draft && discardOwn(form.dataset.draft));
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-view]")) preview(target.form, target);
  if (!target.matches("[data-discard]")) return;
  discardOwn(target.form.dataset.draft);
  target.form.reset();
  location.reload();
});
addEventListener("storage", list);
addEventListener("pageshow", list);
restore();
