"use strict";

// The server draws the page. This fetches it again and changes only what differs, so that the focus, the
// selection and whatever is open stay as they are.
const studies = document.getElementById("studies");
const filter = document.querySelector(".filter");
const state = document.querySelector(".verdict");
const usualState = state.textContent;
const READERS_OWN = ["open", "hidden"];

const isSelected = (node) => !getSelection().isCollapsed && getSelection().containsNode(node, true);
const isAlike = (old, fresh) => old.nodeName === fresh.nodeName && old.dataset?.name === fresh.dataset?.name;

function update(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue && !isSelected(old)) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (READERS_OWN.includes(name) || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const unused = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((each) => isAlike(each, child));
    if (at < 0) return child;
    const [kept] = unused.splice(at, 1);
    update(kept, child);
    return kept;
  });
  unused.forEach((child) => child.remove());
  // Moving a node would take the focus or the selection from it, so the others move around that one.
  const anchor = wanted.findIndex((child) => child.contains(document.activeElement) || (child.parentNode === old && isSelected(child)));
  if (wanted.some((child, at) => old.childNodes[at] !== child)) {
    if (anchor < 0) old.append(...wanted);
    else {
      wanted[anchor].before(...wanted.slice(0, anchor));
      wanted[anchor].after(...wanted.slice(anchor + 1));
    }
  }
}

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const lines = [...studies.querySelectorAll(".study")];
  for (const line of lines) line.hidden = !words.every((word) => line.dataset.words.includes(word));
  document.getElementById("no-match").hidden = !lines.length || lines.some((line) => !line.hidden);
}

async function follow() {
  try {
    if (!document.hidden) {
      const text = await (await fetch(location.href)).text();
      const fresh = new DOMParser().parseFromString(text, "text/html").getElementById("studies");
      if (!fresh) throw new Error(text);
      update(studies, fresh);
      applyFilter();
      if (state.textContent !== usualState) state.textContent = usualState;
    }
  } catch {
    state.textContent = "The dashboard does not answer, so this page may be out of date.";
  }
  setTimeout(follow, 2000);
}

filter.addEventListener("input", applyFilter);
applyFilter();
setTimeout(follow, 2000);
