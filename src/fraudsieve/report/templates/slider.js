const positions = JSON.parse(document.getElementById("positions").textContent);
const slider = document.getElementById("slider");
const marker = document.querySelector("#threshold .marker");

function show() {
  const position = positions[slider.value];
  for (const cell of document.querySelectorAll("[data-figure]")) {
    cell.textContent = position.text[cell.dataset.figure];
  }
  marker.setAttribute("cx", position.point[0]);
  marker.setAttribute("cy", position.point[1]);
  document.getElementById("current").hidden = !position.is_current;
  document.getElementById("other").hidden = position.is_current;
}

slider.addEventListener("input", show);
show();
