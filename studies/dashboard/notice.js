"use strict";

// Optuna's pages do not show why a request was refused, so the bar at their foot does.
const plainFetch = window.fetch;
window.fetch = async (...request) => {
  const response = await plainFetch(...request);
  if (response.status === 403) {
    document.getElementById("bakeoff-notice").textContent = `Not saved. ${(await response.clone().json()).reason}`;
    document.getElementById("bakeoff-bar").style.background = "#8a4b00";
  }
  return response;
};
