"use strict";

// The colours of text and grid lines are in style.css, so that they follow dark mode and print.
const axis = {
  automargin: true, zeroline: false, exponentformat: "e", ticklabelstandoff: 3, ticks: "",
  minexponent: 6, separatethousands: true, title: { standoff: 12, font: { size: 12 } },
};
const template = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12 },
    margin: { l: 10, r: 12, t: 8, b: 10 }, showlegend: false, hovermode: "closest", bargap: 0.12,
    hoverlabel: { namelength: -1 }, paper_bgcolor: "transparent", plot_bgcolor: "transparent",
    xaxis: { ...axis, showline: true }, yaxis: axis,
    // On a phone, a finger on a plot must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  },
};
// Plots are drawn again at the width of A4 or Letter, since scaling them would shrink their type.
const PAPER_WIDTH = 680, PAPER_HALF = 326;
const contentOf = (element) => JSON.parse(element.nextElementSibling.textContent);
const plots = [...document.querySelectorAll(".plot")];
const onPaper = matchMedia("print");
let turn;

function paint(canvas) {
  const rows = contentOf(canvas);
  if (!rows[0]?.length) return;
  const pixels = Uint8ClampedArray.from(rows.flat().flatMap((level) => [level, level, level, 255]));
  [canvas.width, canvas.height] = [rows[0].length, rows.length];
  canvas.getContext("2d").putImageData(new ImageData(pixels, canvas.width), 0, 0);
}

function draw(plot, width = plot.clientWidth) {
  const { data, layout } = contentOf(plot);
  const hidden = hiddenIn(plot.closest("figure"));
  data.forEach((trace) => (trace.visible = !hidden.includes(trace.legendgroup)));
  Plotly.newPlot(plot, data, { ...layout, width, height: plot.clientHeight, template }, { displayModeBar: false });
}

function hiddenIn(figure) {
  return [...figure.querySelectorAll(".key [aria-pressed='false']")].map((button) => button.dataset.series);
}

function toggle({ currentTarget: button }) {
  const figure = button.closest("figure");
  button.ariaPressed = button.ariaPressed !== "true";
  for (const plot of figure.querySelectorAll(".plot")) {
    // Drawing it again would throw away the zoom.
    const visible = plot.data?.map((trace) => !hiddenIn(figure).includes(trace.legendgroup));
    if (visible) Plotly.restyle(plot, { visible });
  }
  for (const mark of figure.querySelectorAll(".ranked [data-series]")) {
    mark.style.visibility = hiddenIn(figure).includes(mark.dataset.series) ? "hidden" : "";
  }
}

// One plot at a time, those in sight first, so that the page answers while the rest are drawn.
function drawNext() {
  clearTimeout(turn);
  const stale = onPaper.matches ? [] : plots.filter((plot) => plot.layout?.width !== plot.clientWidth);
  document.body.toggleAttribute("data-drawn", !stale.length);
  if (!stale.length) return;
  turn = setTimeout(drawNext);
  draw(stale.find((plot) => plot.getBoundingClientRect().bottom > 0) ?? stale[0]);
}

function drawForPaper() {
  clearTimeout(turn);
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  for (const plot of plots) {
    const width = plot.closest(".third") ? PAPER_HALF : PAPER_WIDTH;
    if (plot.layout?.width !== width) draw(plot, width);
  }
}

document.querySelectorAll(".picture").forEach(paint);
document.querySelectorAll(".key button").forEach((button) => button.addEventListener("click", toggle));
onPaper.addEventListener("change", () => (onPaper.matches ? drawForPaper() : drawNext()));
addEventListener("beforeprint", drawForPaper);
addEventListener("afterprint", drawNext);
addEventListener("resize", drawNext);
turn = setTimeout(onPaper.matches ? drawForPaper : drawNext);
