// Forms are sent in the background, so that a refusal appears beside what was typed. They also work without this.

const FOCUS = "focus";
const NEXT_PAGE_MS = 10_000;
// These are refused before the retry key is looked up, so they say nothing of an earlier try.
const TURNED_AWAY = [401, 429];

function refuse(form, message, signInAgain) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad refusal", role: "alert", textContent: message });
  if (signInAgain) {
    const href = `${document.body.dataset.signIn}?next=${encodeURIComponent(location.pathname + location.search)}`;
    notice.append(" ", Object.assign(document.createElement("a"), { href, textContent: "Sign in" }));
  }
  // A list's buttons are at its top.
  if ("list" in form.dataset) form.prepend(notice);
  else form.append(notice);
  notice.scrollIntoView({ block: "nearest" });
}

function show(html) {
  const next = new DOMParser().parseFromString(html, "text/html");
  if (!next.body.dataset.signIn) throw new Error("A proxy answered in the server's place.");
  document.title = next.title;
  document.querySelector("main").replaceWith(next.querySelector("main"));
  document.querySelector("main").focus();
  scrollTo(0, 0);
  document.dispatchEvent(new Event("panel:shown"));
}

function go(address) {
  const next = new URL(address, location);
  const samePage = next.href.split("#")[0] === location.href.split("#")[0];
  if (!samePage) return location.assign(next);
  history.replaceState(null, "", next);
  location.reload();
}

async function send(form, button) {
  const data = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? data : new URLSearchParams(data);
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const reply = await fetch(action, { method: "POST", body, headers: { "x-panel": "form" } });
  if (reply.headers.get("content-type").startsWith("text/html")) return show(await reply.text());
  const answer = await reply.json();
  if (answer.go) {
    form.dispatchEvent(new Event("panel:sent", { bubbles: true }));
    form.reset();
    go(answer.go);
    // The form stays busy until the next page is there. The person may also stop that page from coming.
    return new Promise((resolve) => {
      addEventListener("pageshow", resolve, { once: true });
      setTimeout(resolve, NEXT_PAGE_MS);
    });
  }
  // A refusal is remembered under its retry key. An unknown outcome must keep its key, or it could apply twice.
  if (reply.status < 500 && !answer.turned_away && !TURNED_AWAY.includes(reply.status)) form.elements.retry.value += "+";
  form.dispatchEvent(new Event("panel:refused", { bubbles: true }));
  if ("onChange" in form.dataset) form.reset();
  refuse(form, answer.error, reply.status === 401);
  // A refusal often means that the page is out of date, or that nobody is signed in.
  document.dispatchEvent(new Event("panel:changed"));
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy === "true" || (question && !confirm(question))) return;
  form.querySelector(".refusal")?.remove();
  form.ariaBusy = "true";
  try {
    await send(form, event.submitter);
  } catch {
    refuse(form, "The server did not answer. Send this again: it is never applied twice.");
  } finally {
    form.ariaBusy = null;
  }
});

// The answer empties or replaces the form, so text that was typed while it waits would be lost.
document.addEventListener("beforeinput", (event) => {
  if (event.target.form?.ariaBusy === "true") event.preventDefault();
});

// Some controls act as soon as they are changed. Arrow keys pass through a closed list's every choice, so one that
// is changed in that way waits for Enter. Leaving it takes the choice back.
const actsAtOnce = (box) => box.form && ("onChange" in box.form.dataset || "submits" in box.dataset);
const STEP_MS = 200;
let steppedAt = -Infinity;
let unsent;

function act(box) {
  unsent = null;
  sessionStorage.setItem(FOCUS, box.ariaLabel ?? box.name);
  box.form.requestSubmit();
}

document.addEventListener("change", ({ target }) => {
  if (!actsAtOnce(target)) return;
  if (performance.now() - steppedAt < STEP_MS && target.matches("select")) unsent = target;
  else act(target);
});
document.addEventListener("keydown", (event) => {
  steppedAt = ["Enter", " ", "Tab"].includes(event.key) ? -Infinity : performance.now();
  if (event.key !== "Enter" || event.target !== unsent) return;
  event.preventDefault();
  act(unsent);
});
document.addEventListener("focusout", ({ target }) => {
  if (target !== unsent) return;
  unsent = null;
  // Only a form that was reset follows the server again. A search form has typed words to keep.
  if ("onChange" in target.form.dataset) target.form.reset();
  else target.selectedIndex = Math.max(0, [...target.options].findIndex((option) => option.defaultSelected));
});

// The page that such a control leads to gives it the focus back.
const actedOn = sessionStorage.getItem(FOCUS);
sessionStorage.removeItem(FOCUS);
if (actedOn) [...document.querySelectorAll("main :is(select, input)")].find((box) => (box.ariaLabel ?? box.name) === actedOn)?.focus();

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.form) return;
  // Where a form has several verdicts, a key must not pick one.
  if ("noEnter" in event.target.dataset || event.target.type === "checkbox") event.preventDefault();
  else if (event.metaKey || event.ctrlKey) event.target.form.requestSubmit();
});

document.querySelector("form[data-at-once]")?.submit();
