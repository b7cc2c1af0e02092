// Draws what maps.py has made. A user's words reach the page only through textContent and asText.

function readData(element) {
  return JSON.parse(element.textContent, (key, value) => {
    if (typeof value?.float32 !== "string") return value;
    const text = atob(value.float32);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return new Float32Array(bytes.buffer);
  });
}

// Plotly would read <b> or <a href> in a label as markup.
function asText(words) {
  return words.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function addElement(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const PLOT_CONFIG = { responsive: true, displaylogo: false, showTips: false, typesetMath: false, doubleClick: false };
const MAP_MARGIN = { l: 22, r: 0, t: 0, b: 22 };
const MOST_MARKS = 500; // Of a layer with no labels, in view at once. Zooming in shows the others.
const PLOT_FONT = { family: "system-ui, sans-serif", size: 11, color: "#57606a" };

function traceOf(layer) {
  const trace = { type: "scatter", mode: "lines", meta: layer.id ?? layer.name, x: layer.x, y: layer.y, hoverinfo: "skip" };
  if (layer.kind === "area") {
    return { ...trace, fill: "toself", fillcolor: layer.colour, line: { color: layer.edge || layer.colour, width: layer.edge ? 0.7 : 0 } };
  }
  if (layer.kind === "lines") {
    return { ...trace, line: { color: layer.colour, width: layer.width, dash: layer.is_dotted ? "dot" : "solid" } };
  }
  return {
    ...trace,
    mode: [layer.symbol && "markers", layer.labels.length && "text"].filter(Boolean).join("+"),
    marker: { color: layer.colour, symbol: layer.symbol || "circle", size: layer.size, maxdisplayed: layer.labels.length ? 0 : MOST_MARKS, line: { color: "white", width: layer.size > 6 ? 1 : 0 } },
    text: layer.labels.map(asText),
    textposition: layer.symbol ? "top right" : "middle center",
    textfont: { color: layer.colour, shadow: "0 0 2px white, 0 0 2px white" },
  };
}

class FarmMap {
  constructor(element, data) {
    this.layers = data.layers;
    this.view = data.view;
    this.plot = addElement(element, "div", { className: "plot" });
    this.addLegend(addElement(element, "div", { className: "key" }));
    this.background = data.background;
  }

  draw() {
    const axis = { showgrid: false, zeroline: false, nticks: 6, ticks: "outside", ticklen: 3, ticksuffix: " m", exponentformat: "none" };
    const [west, south, east, north] = this.view;
    const layout = {
      xaxis: { ...axis, range: [west, east] },
      yaxis: { ...axis, range: [south, north], scaleanchor: "x", tickangle: -90 },
      margin: { ...MAP_MARGIN },
      plot_bgcolor: this.background,
      modebar: { bgcolor: "#ffffffe0", color: "#57606a", activecolor: "#0550ae" },
      font: PLOT_FONT,
      dragmode: "pan",
      hovermode: false,
      showlegend: false,
    };
    const whole = { name: "whole", title: "Show everything", icon: Plotly.Icons.home, click: () => this.show(this.view) };
    const config = { ...PLOT_CONFIG, scrollZoom: true, displayModeBar: true, modeBarButtons: [["zoomIn2d", "zoomOut2d", whole, "toImage"]] };
    return Plotly.newPlot(this.plot, this.layers.map(traceOf), layout, config);
  }

  // One entry for each name. A click hides or shows its layers.
  addLegend(legend) {
    for (const name of new Set(this.layers.map((layer) => layer.name).filter(Boolean))) {
      const numbers = this.layers.flatMap((layer, number) => (layer.name === name ? [number] : []));
      const { kind, colour, symbol } = this.layers[numbers[0]];
      const entry = addElement(legend, "button", { type: "button", ariaPressed: "true" });
      const sample = addElement(entry, "i", { className: kind });
      sample.style.color = colour;
      if (kind === "marks") sample.textContent = { star: "★", x: "✕", square: "■", diamond: "◆", "triangle-down": "▼" }[symbol] ?? "●";
      entry.append(name);
      entry.onclick = () => {
        const visible = entry.ariaPressed === "false";
        entry.ariaPressed = String(visible);
        Plotly.restyle(this.plot, { visible }, numbers);
      };
    }
  }

  get pixels() {
    return [this.plot.clientWidth - MAP_MARGIN.l - MAP_MARGIN.r, this.plot.clientHeight - MAP_MARGIN.t - MAP_MARGIN.b];
  }

  // The metres of a pixel, if the plot is to hold these bounds
  scaleFor([west, south, east, north]) {
    const [width, height] = this.pixels;
    return Math.max((east - west) / width, (north - south) / height);
  }

  // The axes have one scale, so the view is widened to the shape of the plot.
  rangesAbout(middle, scale) {
    const [x, y] = this.pixels.map((pixels, axis) => [-1, 1].map((side) => middle[axis] + (side * scale * pixels) / 2));
    return { "xaxis.range": x, "yaxis.range": y };
  }

  show(bounds) {
    const [west, south, east, north] = bounds;
    return Plotly.relayout(this.plot, this.rangesAbout([(west + east) / 2, (south + north) / 2], this.scaleFor(bounds)));
  }
}
