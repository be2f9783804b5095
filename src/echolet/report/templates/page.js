// Draws the spec in each .chart. Once all are done, the body's data-drawn holds their number.
(async () => {
  const config = { font: "system-ui, sans-serif", axis: { gridColor: "#ececec", labelColor: "#444444" } };
  const charts = [...document.querySelectorAll(".chart")];

  // A key is a row of entries at fixed places. This lays them out again for another width.
  function wrap(key, width) {
    let [x, y] = [6, 7];
    for (const entry of key.data.values) {
      const length = 30 + 5.8 * entry.text.length;
      if (x > 6 && x + length > width) [x, y] = [6, y + 18];
      Object.assign(entry, { x, y });
      x += length;
    }
    Object.assign(key, { width, height: y + 7 });
  }

  async function draw(chart) {
    const spec = JSON.parse(chart.querySelector("script").textContent);
    const holder = chart.querySelector("div");
    const room = (chart.room = chart.clientWidth);
    // A matrix of trials has too many marks for SVG. It keeps its size, since its brush works in pixels.
    const matrix = spec.vconcat?.at(-1).concat;
    const embed = async () => {
      chart.view?.finalize();
      const options = { actions: false, renderer: matrix ? "canvas" : "svg", config };
      chart.view = (await vegaEmbed(holder, structuredClone(spec), options)).view;
    };
    if (spec.vconcat && !matrix) {
      // Vega-Lite cannot fit stacked views to a width, so draw them once to learn what their axes take.
      const [first, key] = spec.vconcat;
      const panels = first.hconcat ?? [first];
      const across = room < 500 ? 1 : panels.length;
      if (across < panels.length) {
        for (const panel of panels) panel.layer[0].encoding.y = panels[0].layer[0].encoding.y;
        spec.vconcat[0] = { vconcat: panels };
      }
      if (key) wrap(key, 100);
      await embed();
      const spare = (room - holder.querySelector("svg").width.baseVal.value - 2) / across;
      for (const panel of panels) panel.width = Math.max(panel.width + spare, 100);
      if (key) wrap(key, across * panels[0].width);
    } else if (!matrix && spec.width !== spec.height) {
      Object.assign(spec, { width: room, autosize: { type: "fit-x", contains: "padding" } });
    }
    if (!matrix || !chart.view) await embed();
  }

  async function drawAll() {
    for (const chart of charts.filter((each) => each.room !== each.clientWidth)) {
      await draw(chart).catch((error) => {
        chart.querySelector("div").textContent = `This chart could not be drawn: ${error.message}`;
        console.error(error);
      });
      await new Promise((resume) => setTimeout(resume)); // lets the reader scroll in between
    }
    for (const part of document.querySelectorAll(".chart, .scroll")) {
      part.classList.toggle("overflows", part.scrollWidth > part.clientWidth + 8);
    }
    document.body.dataset.drawn = charts.length;
  }

  let drawing = drawAll();
  let timer;
  addEventListener("resize", () => {
    clearTimeout(timer);
    timer = setTimeout(() => (drawing = drawing.then(drawAll)), 300);
  });
})();
