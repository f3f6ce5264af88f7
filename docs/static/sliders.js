// Turns the pages that scripts/website/sliders.py made. No mathematics is done here.
for (const widget of document.querySelectorAll(".lmlib-widget")) {
  const { start, labels, frames, folder } = JSON.parse(widget.querySelector("script").textContent);
  const inputs = [...widget.querySelectorAll("input, select")];
  const picture = widget.querySelector(".lmlib-picture");
  const address = (frame) => `${folder}/${frame.at}.png`;
  const loaded = new Map();
  let state = start;

  // The frame after one control has moved. If that combination was not made, the others go back to the start.
  const frameAfter = (index, stop) =>
    frames[state.with(index, stop).join("-")] ?? frames[start.with(index, stop).join("-")];

  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

  function show(frame) {
    state = frame.at.split("-").map(Number);
    inputs.forEach((input, index) => {
      input.value = state[index];
      if (input.type !== "range") return;
      input.nextElementSibling.textContent = labels[index][state[index]];
      input.setAttribute("aria-valuetext", labels[index][state[index]]);
    });
    const tiles = Object.entries(frame.numbers).map(([name, value]) => {
      const tile = element("div", "");
      tile.append(element("dt", name), element("dd", value));
      return tile;
    });
    widget.querySelector(".lmlib-numbers").replaceChildren(...tiles);
    widget.querySelector(".lmlib-notice").textContent = frame.notes.join(" ");
    if (picture) for (const half of picture.children) picture.href = half.src = address(frame);
    else widget.querySelector(".lmlib-view").innerHTML = frame.html;
  }

  // Only the frames along the slider that the reader is reaching for.
  function preload(index) {
    for (const stop of picture ? labels[index].keys() : []) {
      const src = address(frameAfter(index, stop));
      if (!loaded.has(src)) loaded.set(src, Object.assign(new Image(), { src }));
    }
  }

  inputs.forEach((input, index) => {
    input.addEventListener("input", () => show(frameAfter(index, Number(input.value))));
    for (const event of ["pointerenter", "focus"]) input.addEventListener(event, () => preload(index));
  });
  show(frames[start.join("-")]);
}
