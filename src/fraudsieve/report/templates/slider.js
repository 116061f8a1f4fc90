const sliders = JSON.parse(document.getElementById("sliders").textContent);
const review = document.getElementById("review");
const block = document.getElementById("block");
const marker = document.querySelector("#threshold .marker");

function label(slider, stop, isOwn) {
  const output = document.getElementById(`${slider.id}-label`);
  output.textContent = (isOwn && output.dataset.own) || stop.label;
  slider.setAttribute("aria-valuetext", output.textContent);
}

function show() {
  const reviewStop = sliders.review_stops[review.value];
  const blockStop = sliders.block_stops[block.value];
  const isOwn = review.valueAsNumber === sliders.start[0] && block.valueAsNumber === sliders.start[1];
  const values = sliders.positions[review.value][block.value];
  const position = Object.fromEntries(sliders.names.map((name, index) => [name, values[index]]));
  for (const cell of document.querySelectorAll("[data-figure]")) {
    cell.textContent = position[cell.dataset.figure];
  }
  marker.setAttribute("cx", position.marker_x);
  marker.setAttribute("cy", position.marker_y);
  label(review, reviewStop, isOwn);
  label(block, blockStop, isOwn);
  document.getElementById("instruction").textContent = reviewStop.instruction + blockStop.instruction;
  document.getElementById("current").hidden = !isOwn;
  document.getElementById("other").hidden = isOwn;
}

review.addEventListener("input", show);
block.addEventListener("input", show);
window.addEventListener("pageshow", show); // a browser may restore the thumbs on going back
