// Keeps a page up to date while it shows something under way. It changes only the nodes that differ, so that focus,
// selection and what was typed stay as they are.

const leastPauseMs = 2000;

/**
 * @param {Node} shown
 * @param {Node} fresh
 * @returns {boolean}
 */
const isSameThing = (shown, fresh) => shown.nodeName === fresh.nodeName && shown.id === fresh.id;

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function updateAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
function update(shown, fresh) {
  if (shown instanceof HTMLFormElement || shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element)) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  updateAttributes(shown, fresh);
  let next = shown.firstChild;
  for (const child of [...fresh.childNodes]) {
    if (next && isSameThing(next, child)) {
      update(next, child);
      next = next.nextSibling;
    } else {
      shown.insertBefore(child, next);
    }
  }
  while (next) {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  }
}

const main = document.querySelector("main");
let tookMs = 0;
while (main.hasAttribute("data-live")) {
  await new Promise((resolve) => setTimeout(resolve, Math.max(leastPauseMs, 5 * tookMs)));
  if (document.hidden) continue;
  const began = performance.now();
  try {
    const reply = await fetch(location.href, { headers: { Accept: "text/html" } });
    if (reply.ok) update(main, new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main"));
  } catch {
    // The console may be restarting.
  }
  tookMs = performance.now() - began;
}
