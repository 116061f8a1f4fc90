const stops = JSON.parse(document.getElementById("stops").textContent);
const slider = document.getElementById("slider");
const marker = document.querySelector("#threshold .marker");

function show() {
  const stop = stops[slider.value];
  for (const cell of document.querySelectorAll("[data-figure]")) {
    cell.textContent = stop.text[cell.dataset.figure];
  }
  marker.setAttribute("cx", stop.point[0]);
  marker.setAttribute("cy", stop.point[1]);
  document.getElementById("own").hidden = !stop.own;
  document.getElementById("other").hidden = stop.own;
}

slider.addEventListener("input", show);
show();
