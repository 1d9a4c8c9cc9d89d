"use strict";

// The server draws the page; this only fetches it again, and swaps it in when it has changed.
async function follow() {
  const main = document.querySelector("main");
  try {
    if (!document.hidden) {
      const text = await (await fetch(location.href)).text();
      const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("main");
      if (fresh.innerHTML !== main.innerHTML) main.replaceWith(fresh);
    }
  } catch {
    main.querySelector(".verdict").textContent = "The dashboard does not answer, so this page may be out of date.";
  }
  setTimeout(follow, 2000);
}

setTimeout(follow, 2000);
