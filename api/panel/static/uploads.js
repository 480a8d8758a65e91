// What is dropped or chosen is sent one thing after another, each with its own progress.
// A document by itself is uploaded. A zip, a folder and Markdown files are imported.

const PART_BYTES = 16 * 2 ** 20;
const MOST_BYTES = 2 ** 30;

const form = document.querySelector("form[data-uploads]");
const list = document.getElementById("sending");
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
let queue = Promise.resolve();

function post(address, body, showShare) {
  return new Promise((resolve) => {
    // Only XMLHttpRequest tells how much has been sent.
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.upload.onprogress = ({ loaded, total }) => showShare(loaded / total);
    request.onloadend = () => resolve(request.response ?? { error: "The server did not take it. Try again." });
    request.open("POST", address);
    request.setRequestHeader("x-panel", "form");
    request.send(body);
  });
}

function fields() {
  const body = new FormData(form);
  body.set("retry", crypto.getRandomValues(new Uint32Array(4)).join(""));
  return body;
}

function addRow(name) {
  const bar = make("progress", { value: 0, ariaLabel: "Sending" });
  const row = make("li", { className: "wraps" });
  row.append(make("span", { className: "grow", textContent: name }), bar);
  list.append(row);
  list.hidden = false;
  return [row, bar];
}

function dismiss(row) {
  row.remove();
  list.hidden = !list.children.length;
}

function fail(row, bar, error) {
  const close = make("button", { type: "button", className: "small quiet", textContent: "Dismiss" });
  close.onclick = () => dismiss(row);
  bar.replaceWith(make("span", { className: "notice bad", textContent: error }), close);
}

function upload(file) {
  const body = fields();
  body.set("file", file);
  send(body, ...addRow(file.name));
}

function send(body, row, bar) {
  queue = queue.then(async () => {
    const answer = await post(form.getAttribute("action"), body, (share) => (bar.value = share));
    if (answer.question) return ask(answer, body, row, bar);
    if (answer.error) return fail(row, bar, answer.error);
    dismiss(row);
    document.dispatchEvent(new Event("panel:changed"));
  });
}

// The other files go on while this one waits for an answer.
function ask({ question, current_etag }, body, row, bar) {
  const notice = make("div", { className: "notice warn stack", role: "alert" });
  const yes = make("button", { type: "button", className: "small", textContent: "Upload it" });
  const no = make("button", { type: "button", className: "small", textContent: "Do not upload" });
  yes.onclick = () => {
    body.set("expected_etag", current_etag);
    notice.replaceWith(bar);
    send(body, row, bar);
  };
  no.onclick = () => dismiss(row);
  const answers = make("div", { className: "row" });
  answers.append(yes, no);
  notice.append(make("p", { textContent: question }), answers);
  bar.replaceWith(notice);
}

async function sendInParts(body, name, zipped, bar) {
  for (let number = 0; ; number++) {
    const start = number * PART_BYTES;
    const part = zipped.slice(start, start + PART_BYTES);
    const more = start + part.size < zipped.size;
    body.set("file", part, name);
    body.set("number", number);
    body.set("more", more ? "true" : "");
    const answer = await post(form.dataset.uploads, body, (share) => (bar.value = (start + share * part.size) / zipped.size));
    if (answer.error) throw new Error(answer.error);
    if (!more) return answer.go;
    body.set("import_id", answer.import_id);
  }
}

// `pack` gives the zip. Once it is sent and nothing else is left to show here, the import's own page opens.
function importZip(name, size, pack) {
  const body = fields();
  const [row, bar] = addRow(name);
  if (size > MOST_BYTES) return fail(row, bar, "An import takes up to 1024 MiB. Bring it in parts.");
  queue = queue.then(async () => {
    try {
      const page = await sendInParts(body, name, await pack(), bar);
      dismiss(row);
      if (list.hidden) location.assign(page);
      else document.dispatchEvent(new Event("panel:changed"));
    } catch (error) {
      fail(row, bar, error.message);
    }
  });
}

// Takes pairs of a path and a file.
function add(files) {
  document.querySelector(".dialog:popover-open")?.hidePopover();
  const together = [];
  for (const [path, file] of files) {
    const isLoose = !path.includes("/");
    if (isLoose && /\.zip$/i.test(path)) importZip(path, file.size, () => file);
    else if (isLoose && !/\.(md|markdown|mdown|mkd|mdx)$/i.test(path)) upload(file);
    else if (!/(^|\/)\.git\//.test(path)) together.push([path, file]);
  }
  if (!together.length) return;
  const folders = new Set(together.map(([path]) => path.slice(0, path.indexOf("/") + 1)));
  const name = (folders.size === 1 && [...folders][0].slice(0, -1)) || "Dropped files";
  const size = together.reduce((sum, [, file]) => sum + file.size, 0);
  importZip(`${name}.zip`, size, async () => (await import("./zip.js")).zip(together));
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((done, failed) => entry.file(done, failed))]];
  const reader = entry.createReader();
  const files = [];
  // A reader gives a large folder a hundred entries at a time.
  for (let some; (some = await new Promise((done, failed) => reader.readEntries(done, failed))).length; ) {
    for (const inner of some) if (inner.name !== ".git") files.push(await filesIn(inner));
  }
  return files.flat();
}

async function drop({ items }) {
  // The items can be asked for only during the event.
  const found = [...items].filter((item) => item.kind === "file").map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : [[file.name, file]];
  });
  try {
    add((await Promise.all(found)).flat());
  } catch {
    fail(...addRow("What was dropped"), "The browser could not read all of it.");
  }
}

function chosen({ target }) {
  add([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
  target.value = "";
}

if (form) {
  // Leaving would drop what is not sent yet, and what waits for an answer.
  addEventListener("beforeunload", (event) => {
    if (document.querySelector("#sending :is(progress, [role=alert])")) event.preventDefault();
  });
  form.elements.file?.addEventListener("change", chosen);
  for (const button of form.querySelectorAll("[data-choose]")) {
    const webkitdirectory = button.dataset.choose === "folder";
    const input = make("input", { type: "file", multiple: true, webkitdirectory, onchange: chosen });
    button.onclick = () => input.click();
  }
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("over", name === "dragover");
      if (name === "drop") drop(event.dataTransfer);
    });
  }
}
