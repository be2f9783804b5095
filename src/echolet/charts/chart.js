// Makes each .echolet-chart answer the pointer. Python has drawn it, and embedding.py describes its data.
// A chart of trials sends two events, which bubble:
//   echolet:select  {ranges: [{name, parameter, low, high, choices}], count, trials}; no ranges when it is cleared
//   echolet:pick    {trial}
(() => {
  if (window.echoletCharts) return;
  const charts = (window.echoletCharts = new WeakMap());
  const REACH = 24; // points from the pointer, within which a tooltip shows
  const CLICK = 3; // points that the pointer may move in a click
  const VEIL = 0xd0ffffff; // white, through which the trials that are not selected still show
  const PIXELS = 4e6; // that one frame may paint; the dots shrink to keep within it
  const MOVING_DOTS = 1.5e6; // that are painted during a drag; the rest follow at its end
  const tooltip = document.createElement("table");
  tooltip.className = "echolet-tooltip";
  tooltip.style.cssText = `position:fixed;z-index:1000;pointer-events:none;font:12px/1.3 system-ui,sans-serif;
    background:Canvas;color:CanvasText;border:1px solid #8886;border-radius:4px;border-collapse:separate;padding:4px`;
  let drag = null;

  const decoded = (text) => {
    const letters = atob(text), bytes = new Uint8Array(letters.length);
    for (let k = 0; k < bytes.length; k++) bytes[k] = letters.charCodeAt(k);
    return bytes.buffer;
  };
  const clamped = (value, low, high) => Math.min(Math.max(value, low), high);
  const isWhole = (column) => column.whole || column.texts.length > 0;
  const between = (a, b, share) => a + (b - a) * share;
  const valueAt = ({ start, end, log }, share) =>
    log ? Math.exp(between(Math.log(start), Math.log(end), share)) : between(start, end, share);

  function sharesOf({ column, start, end, log }) {
    const along = log ? Math.log : (value) => value;
    const first = along(start), span = along(end) - first;
    return new Float32Array(column.values.map((value) => (along(value) - first) / span));
  }

  function read(element) {
    const chart = JSON.parse(element.querySelector("script").textContent), known = {};
    for (const column of chart.columns) {
      column.values = new (column.bytes === 4 ? Float32Array : Float64Array)(decoded(column.values));
    }
    for (const panel of chart.panels) {
      panel.tips = panel.tips.map((place) => chart.columns[place]);
      for (const scale of [panel.x, panel.y]) {
        const key = JSON.stringify(scale);
        scale.column = chart.columns[scale.column];
        scale.shares = known[key] ??= sharesOf(scale);
      }
    }
    chart.colours &&= new Uint32Array(decoded(chart.colours));
    return Object.assign(chart, { element, svg: element.querySelector("svg") });
  }

  function chartAt(event) {
    const element = event.target.closest?.(".echolet-chart");
    if (element && !charts.has(element)) charts.set(element, read(element));
    return element && charts.get(element);
  }

  const pointOf = (chart, event) =>
    new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.svg.getScreenCTM().inverse());
  const panelsAt = (chart, { x, y }) =>
    chart.panels.filter(({ box: [left, top, width, height] }) =>
      left <= x && x <= left + width && top <= y && y <= top + height);

  function nearest(chart, point) {
    let found = null, least = REACH ** 2;
    for (const panel of panelsAt(chart, point)) {
      const [left, top, width, height] = panel.box, xs = panel.x.shares, ys = panel.y.shares;
      for (let row = 0; row < xs.length; row++) {
        const distance = (left + xs[row] * width - point.x) ** 2 + (top + (1 - ys[row]) * height - point.y) ** 2;
        if (distance <= least) [found, least] = [{ panel, row }, distance];
      }
    }
    return found;
  }

  function textOf(column, row) {
    const value = column.values[row];
    if (Number.isNaN(value)) return "–";
    if (column.texts.length) return column.texts[Math.round(value)];
    return String(column.whole ? Math.round(value) : Number(value.toPrecision(5)));
  }

  function hover(event) {
    const chart = chartAt(event), found = chart && nearest(chart, pointOf(chart, event));
    if (!found) return tooltip.remove();
    tooltip.replaceChildren();
    for (const column of found.panel.tips) {
      const line = tooltip.insertRow();
      for (const [text, look] of [[column.title, "opacity:.65"], [textOf(column, found.row), "text-align:left"]]) {
        const cell = line.insertCell();
        cell.textContent = text;
        cell.style.cssText = `border:0;padding:1px 4px;font:inherit;white-space:normal;max-width:40vw;${look}`;
      }
    }
    document.body.append(tooltip);
    const beside = (at, size, room) => `${Math.max(at + 14 + size < room ? at + 14 : at - 14 - size, 0)}px`;
    tooltip.style.left = beside(event.clientX, tooltip.offsetWidth, innerWidth);
    tooltip.style.top = beside(event.clientY, tooltip.offsetHeight, innerHeight);
  }

  // What has been dragged over: the shares of the panel, the ranges of its two columns, and the rows within both.
  function selection({ panel, from, to }) {
    const [left, top, width, height] = panel.box;
    const ends = (share) => [from, to].map((point) => clamped(share(point), 0, 1)).sort((a, b) => a - b);
    const shares = [ends(({ x }) => (x - left) / width), ends(({ y }) => 1 - (y - top) / height)];
    const ranges = [panel.x, panel.y].map((scale, k) => {
      const [low, high] = shares[k].map((share) => valueAt(scale, share)).sort((a, b) => a - b);
      return { column: scale.column, whole: isWhole(scale.column), low, high };
    });
    const holds = ({ column, whole, low, high }, row) => {
      const value = whole ? Math.round(column.values[row]) : column.values[row]; // a choice's dots are spread out
      return low <= value && value <= high;
    };
    const rows = [];
    for (let row = 0; row < panel.x.shares.length; row++) {
      if (holds(ranges[0], row) && holds(ranges[1], row)) rows.push(row);
    }
    return { panel, shares, ranges, rows };
  }

  function disc(radius, stride) {
    const offsets = [], reach = Math.floor(radius);
    for (let y = -reach; y <= reach; y++) {
      for (let x = -reach; x <= reach; x++) if (x * x + y * y <= radius ** 2) offsets.push(y * stride + x);
    }
    return Int32Array.from(offsets);
  }

  // Veils every panel, and paints the selected trials over the veil, the best last.
  function paint(chart, { panel: dragged, shares: [across, up], rows }) {
    const view = chart.svg.viewBox.baseVal, density = Math.min(2.4, 1500 / view.width);
    if (!chart.canvas) {
      const size = { width: view.width * density, height: view.height * density };
      chart.canvas = Object.assign(document.createElement("canvas"), size);
      chart.canvas.style.cssText = "position:absolute;inset:0;width:100%;height:100%;pointer-events:none";
      chart.image = new ImageData(chart.canvas.width, chart.canvas.height);
    }
    chart.element.append(chart.canvas);
    const stride = chart.image.width, pixels = new Uint32Array(chart.image.data.buffer).fill(0), colours = chart.colours;
    const boxOf = ({ box: [left, top, width, height] }) =>
      [left, top - view.y, width, height].map((length) => Math.round(length * density));
    const largest = density * clamped(dragged.box[2] / Math.sqrt(rows.length) / 2, 1, 2.8);
    const dot = disc(Math.min(largest, Math.sqrt(PIXELS / Math.PI / rows.length / chart.panels.length)), stride);
    for (const panel of chart.panels) {
      const [left, top, width, height] = boxOf(panel), xs = panel.x.shares, ys = panel.y.shares;
      for (let y = top + 1; y < top + height - 1; y++) {
        pixels.fill(VEIL, y * stride + left + 1, y * stride + left + width - 1);
      }
      for (let k = 0; k < rows.length; k++) {
        const row = rows[k], x = xs[row], y = ys[row];
        if (!(x >= 0 && x <= 1 && y >= 0 && y <= 1)) continue;
        const centre = ((top + (1 - y) * height) | 0) * stride + ((left + x * width) | 0);
        for (let step = 0; step < dot.length; step++) pixels[centre + dot[step]] = colours[row];
      }
    }
    const context = chart.canvas.getContext("2d"), [left, top, width, height] = boxOf(dragged);
    context.putImageData(chart.image, 0, 0);
    context.lineWidth = density;
    context.strokeRect(
      left + across[0] * width, top + (1 - up[1]) * height, (across[1] - across[0]) * width, (up[1] - up[0]) * height);
  }

  function described({ column, whole, low, high }) {
    if (whole) [low, high] = [Math.ceil(low) + 0, Math.floor(high)];
    const choices = column.texts.length ? column.texts.filter((_, place) => low <= place && place <= high) : null;
    return { name: column.title, parameter: column.parameter, ...(choices ? { choices } : { low, high }) };
  }

  function send(chart, name, detail) {
    chart.element.dispatchEvent(new CustomEvent(`echolet:${name}`, { bubbles: true, detail }));
  }

  function trialOf(panel, row) {
    const [trial] = panel.tips;
    return trial.texts.length ? textOf(trial, row) : trial.values[row];
  }

  function clear(chart) {
    if (!chart.canvas?.isConnected) return;
    chart.canvas.remove();
    send(chart, "select", { ranges: [], count: 0, trials: [] });
  }

  addEventListener("pointerdown", (event) => {
    hover(event);
    const chart = chartAt(event);
    if (!chart?.colours || event.button) return;
    const from = pointOf(chart, event), [panel] = panelsAt(chart, from);
    if (panel) drag = { chart, panel, from };
    else clear(chart);
  });

  addEventListener("pointermove", (event) => {
    if (!drag) return hover(event);
    const to = pointOf(drag.chart, event);
    if (!drag.to && Math.hypot(to.x - drag.from.x, to.y - drag.from.y) < CLICK) return;
    drag.to = to;
    tooltip.remove();
    const now = selection(drag), step = Math.ceil((now.rows.length * drag.chart.panels.length) / MOVING_DOTS);
    paint(drag.chart, { ...now, rows: now.rows.filter((_, place) => place % step === 0) });
  });

  addEventListener("pointerup", () => {
    if (drag?.to) {
      const last = selection(drag), { panel, ranges, rows } = last, trials = rows.map((row) => trialOf(panel, row));
      paint(drag.chart, last);
      send(drag.chart, "select", { ranges: ranges.map(described), count: rows.length, trials });
    } else if (drag) {
      const found = nearest(drag.chart, drag.from);
      clear(drag.chart);
      if (found) send(drag.chart, "pick", { trial: trialOf(found.panel, found.row) });
    }
    drag = null;
  });

  addEventListener("pointercancel", () => {
    if (drag?.to) clear(drag.chart);
    drag = null;
  });
  addEventListener("scroll", () => tooltip.remove(), true);
})();
