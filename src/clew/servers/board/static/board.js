// Keeps a page up to date, and sends its forms without leaving it. Every page also works without this.

const main = document.querySelector("main");
const toast = document.querySelector("#toast");
const SETTLE_MS = 1000;
let lastPage, latestRequest = 0, pollTimer, toastTimer, settleTimer;

const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// Change `node` to match `fresh` in place, so that focus, half-written text and open sections stay as they are.
// `sent` is the form that has just been sent, if any.
function morph(node, fresh, sent) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  // What a person is about to approve, or has begun to answer, must not change as they read it. The server refuses
  // the old terms.
  if (!node.contains(sent) && node.dataset.terms !== fresh.dataset.terms && isInUse(node)) {
    node.dataset.stale = "";
    return;
  }
  const setInBrowser = (name) => ["open", "style", "aria-busy", "tabindex"].includes(name);
  for (const { name } of [...node.attributes]) {
    if (!setInBrowser(name) && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!setInBrowser(name) && node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  morphChildren(node, fresh, sent);
}

const hasDraft = (node) => [...node.querySelectorAll("textarea")].some((box) => box.value);
const isInUse = (card) => card.querySelector("[action=approve]") || hasDraft(card);

function morphChildren(node, fresh, sent) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const keyed = new Map();
  for (const child of [...node.children].filter((child) => child.id)) {
    if (wanted.has(child.id)) keyed.set(child.id, child);
    else child.remove();
  }
  let at = node.firstChild;
  for (const child of [...fresh.childNodes]) {
    const alike = child.id ? keyed.get(child.id) : at && !at.id && at.nodeName === child.nodeName && at;
    if (!alike) {
      node.insertBefore(child, at);
      continue;
    }
    // Moving an element would take the focus from it, so the filler before it is removed instead.
    while (at && at !== alike && !at.id) at = drop(at);
    if (at === alike) at = at.nextSibling;
    else node.insertBefore(alike, at);
    morph(alike, child, sent);
  }
  while (at) at = drop(at);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// If a question goes while its answer is half written, the words move to the box for notes, and are not lost.
function keepingDrafts(change) {
  const drafts = [...main.querySelectorAll("[data-terms] textarea")].filter((box) => box.value);
  change();
  const [lost, notes] = [drafts.filter((box) => !box.isConnected), main.querySelector("#note textarea")];
  if (!lost.length || !notes) return;
  notes.value = [notes.value, ...lost.map((box) => box.value)].filter(Boolean).join("\n");
  showToast("What you were answering is no longer waiting. Your words are in the box for notes, and are not sent.", false);
}

// When a button that decides something has just appeared or moved, a click that was meant for another must not land
// on it.
function guardingDecisions(change) {
  const place = (form) => `${form.elements.digest.value} ${form.getBoundingClientRect().top + scrollY}`;
  const places = () => [...main.querySelectorAll("[data-decides]")].map(place);
  const before = places();
  change();
  if (places().every((place) => before.includes(place))) return;
  document.body.classList.add("settling");
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => document.body.classList.remove("settling"), SETTLE_MS);
}

async function refresh(sent = null) {
  const request = ++latestRequest;
  clearTimeout(pollTimer);
  const html = await fetch(location.href).then((response) => (response.ok ? response.text() : null)).catch(() => null);
  if (request !== latestRequest) return;
  document.querySelector("#offline").hidden = html !== null;
  if (html !== null && (sent || html !== lastPage)) {
    const page = parse((lastPage = html));
    document.title = page.title;
    guardingDecisions(() => keepingDrafts(() => morph(main, page.querySelector("main"), sent)));
  }
  schedule();
}

function schedule() {
  const seconds = Number(main.dataset.refresh);
  // A hidden tab still asks now and then, since its title counts what waits for a person.
  if (seconds) pollTimer = setTimeout(() => refresh(), document.hidden ? 30_000 : seconds * 1000);
}

function showToast(text, ok) {
  toast.textContent = text;
  toast.className = ok ? "" : "failed";
  clearTimeout(toastTimer);
  if (ok) toastTimer = setTimeout(dismiss, 8000);
}

const dismiss = () => toast.replaceChildren();

async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  const around = [form.closest("[id]"), form.closest("section"), main];
  form.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(form.action, { method: "POST", body });
    const html = await response.text();
    showToast(parse(html).querySelector("#message")?.textContent ?? html, response.ok);
    if (response.ok) form.reset();
  } catch {
    showToast("The board did not answer, so this may not have been sent.", false);
  }
  await refresh(form);
  form.removeAttribute("aria-busy");
  if (document.activeElement === document.body) focusOn(around.find((node) => node?.isConnected));
}

// The control that had the focus is gone. Tab goes on from where it was, and not from the top of the page.
function focusOn(node) {
  node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  if (form.matches(".settling [data-decides]")) showToast("Not sent: the page had just changed. Try again.", false);
  else send(form, event.submitter);
});

// By the second click of a double one, the next row may have taken the place of the one that was decided.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form button")) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") dismiss();
  const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea");
  if (sends) event.target.form.requestSubmit();
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && Number(main.dataset.refresh)) refresh();
});

toast.addEventListener("click", dismiss);
schedule();
