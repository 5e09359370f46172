// Progressive enhancements. Every page also works without JavaScript.

const COPY_CONFIRMATION_MS = 1500;

/** Returns an array of the elements under `root` that match `selector`. */
const selectAll = (selector, root = document) => [...root.querySelectorAll(selector)];

/** Returns a new `tagName` element with `properties` assigned. */
const createElement = (tagName, properties) => Object.assign(document.createElement(tagName), properties);

/** Returns whether the drag `event` carries files. */
const hasFiles = (event) => event.dataTransfer.types.includes("Files");

/** Writes `message` to the live region that screen readers announce. */
function announceStatus(message) {
  document.getElementById("status").textContent = message;
}

/** Writes `text` to the clipboard. */
async function writeClipboard(text) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
    return;
  }
  // `navigator.clipboard` is undefined on a site that is served over plain HTTP.
  const setClipboardData = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", setClipboardData, { once: true });
  document.execCommand("copy");
}

/** Copies `text` to the clipboard, and shows a temporary confirmation on `button`. */
async function copyText(button, text) {
  await writeClipboard(text);
  const label = button.lastChild ?? new Text();
  button.dataset.label ??= label.textContent;
  label.textContent = "Copied";
  button.classList.add("copied");
  announceStatus("Copied");
  setTimeout(() => {
    label.textContent = button.dataset.label;
    button.classList.remove("copied");
    announceStatus("");
  }, COPY_CONFIRMATION_MS);
}

for (const codeBlock of selectAll(".prose pre, pre.block")) {
  const button = createElement("button", { type: "button", className: "small copy", textContent: "Copy" });
  // Remove the trailing newline, which would make a terminal run the pasted command immediately.
  button.dataset.copy = codeBlock.textContent.trimEnd();
  codeBlock.prepend(button);
}
// Inline code gets a copy button only if it looks like a command. A single word is faster to type.
for (const code of selectAll(".fix .prose :not(pre, a) > code").filter((code) => /[ =]/.test(code.textContent))) {
  const button = createElement("button", { type: "button", className: "copy-inline", title: "Copy" });
  button.ariaLabel = `Copy ${code.textContent}`;
  button.dataset.copy = code.textContent;
  code.after(button);
}
for (const button of selectAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", () => copyText(button, button.dataset.copy.trimEnd()));
}
for (const link of selectAll("a[data-share]")) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    copyText(link, link.href);
  });
  link.lastChild.textContent = "Copy link to share";
}
for (const shortcutHint of selectAll(".keys")) shortcutHint.hidden = false;

for (const form of selectAll("form.asking")) {
  const { text: textArea, file: fileInput } = form.elements;
  textArea.addEventListener("keydown", (event) => {
    const enterSubmits = event.ctrlKey || event.metaKey || (textArea.closest(".composer") && !event.shiftKey);
    if (event.key !== "Enter" || !enterSubmits || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  if (!fileInput) continue;
  const dropIndicator = form.querySelector(".box");
  // The whole window is the drop target. Otherwise, a drop outside the form would navigate to the file.
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    dropIndicator.classList.add("dropping");
  });
  addEventListener("dragleave", () => dropIndicator.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    dropIndicator.classList.remove("dropping");
    fileInput.files = event.dataTransfer.files;
    form.requestSubmit();
  });
  form.addEventListener("submit", (event) => {
    const totalBytes = [...fileInput.files].reduce((sum, { size }) => sum + size, new Blob([textArea.value]).size);
    const sizeError = form.querySelector(".too-large");
    sizeError.hidden = totalBytes <= Number(sizeError.dataset.limit);
    if (!sizeError.hidden) event.preventDefault();
  });
}

addEventListener("keydown", (event) => {
  const textArea = document.querySelector("form.asking textarea");
  if (event.key !== "/" || !textArea || event.ctrlKey || event.metaKey || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  textArea.focus();
});

// Submit feedback without a page load, to preserve expanded sections and input text.
for (const form of selectAll("form.vote")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const response = await fetch(form.action, { method: "POST", body, redirect: "manual" }).catch(() => null);
    const isSaved = response?.type === "opaqueredirect";
    for (const button of selectAll("button", form)) button.ariaPressed = isSaved && button === event.submitter;
    form.querySelector("[role=status]").textContent = isSaved ? "Thanks, noted." : "That was not saved. Reload and try again.";
  });
}

/** Appends one summary sentence, with its source links and caution, to `section`, and unhides it. */
function appendSentence(section, { text, caution, links }) {
  section.querySelector("p").append(
    ...text.split("`").map((fragment, index) => (index % 2 ? createElement("code", { textContent: fragment }) : fragment)),
    ...links.map((href) => createElement("a", { href, textContent: "[source]", rel: "noreferrer" })),
    caution ? createElement("strong", { textContent: ` Caution: ${caution} ` }) : " ",
  );
  section.hidden = false;
}

/** Streams the summary into `section`. On failure it stays hidden, since the page already has the answer. */
async function streamSummary(section) {
  const response = await fetch(section.dataset.summary, { method: "POST" });
  if (!response.ok) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let incompleteLine = "";
  while (true) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (incompleteLine + value).split("\n");
    incompleteLine = lines.pop();
    for (const sentence of lines.map((line) => JSON.parse(line))) appendSentence(section, sentence);
  }
}
for (const section of selectAll("[data-summary]")) streamSummary(section).catch(console.warn);

if (document.body.matches(".embedded")) {
  // The embedding page receives only the height, so any target origin is safe.
  new ResizeObserver(() => parent.postMessage({ height: Math.ceil(document.body.offsetHeight) }, "*")).observe(document.body);
}
