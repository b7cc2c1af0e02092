// The charts of one machine, under each other on one axis of steps. The cursor and the captions are plain HTML, so
// that moving the slider does not draw the charts again.

const CAPTION_PX = 22, STATES_PX = 14, GAP_PX = 6, LEAST_CURVE_PX = 64, MOST_CURVE_PX = 130;
const MARGIN = { l: 38, r: 14, t: 0, b: 22 };
const TICKS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400];

function clockText(time_s, decimals = 0) {
  const rounded = Number(time_s.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const seconds = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
}

function stateTraces(chart, end) {
  const boxes = new Map(chart.states.map(({ colour }) => [colour, []]));
  chart.values.forEach((state, i) => {
    const [first, next] = [chart.steps[i], chart.steps[i + 1] ?? end];
    boxes.get(chart.states[state].colour).push(closed([[first, 0], [first, 1], [next, 1], [next, 0]]));
  });
  return [...boxes].map(([colour, own]) => traceOf({ kind: "area", colour, edge: colour, ...joined(own) }));
}

function curveTraces(chart, colour, end) {
  const limits = joined([1, -1].map((side) => [[0, side * chart.limit], [end, side * chart.limit]]));
  return [
    ...(chart.limit ? [traceOf({ kind: "lines", colour: "#d1242f", width: 1, is_dotted: true, ...limits })] : []),
    traceOf({ kind: "lines", name: chart.title, colour, width: 1, x: chart.steps, y: chart.values }),
  ];
}

class Charts {
  // They try to fill `height` pixels. `onPick` gets the step at which the user clicks.
  constructor(element, data, height, onPick) {
    this.height = height;
    this.data = data;
    this.whole = this.range = [0, Math.max(data.end, 1)];
    this.plot = addElement(element, "div", { className: "plot" });
    this.captions = addElement(element, "div");
    this.cursor = addElement(element, "div", { className: "cursor" });
    this.drawn = this.select(data.machines[0]).then(() => {
      this.plot.on("plotly_relayout", (change) => {
        if ("xaxis.range[0]" in change) this.show([...this.plot.layout.xaxis.range]);
      });
    });
    // Plotly covers the page while a button is down, so the release is heard on the window.
    this.plot.addEventListener("pointerdown", (down) => {
      const pick = (up) => Math.abs(up.clientX - down.clientX) < 4 && onPick(this.stepAt(up.clientX));
      const done = new AbortController();
      addEventListener("pointerup", (up) => (done.abort(), pick(up)), { signal: done.signal });
      addEventListener("pointercancel", () => done.abort(), { signal: done.signal });
    });
  }

  stepAt(clientX) {
    const { left, width } = this.plot.getBoundingClientRect();
    const share = (clientX - left - MARGIN.l) / (width - MARGIN.l - MARGIN.r);
    return Math.round(this.range[0] + share * (this.range[1] - this.range[0]));
  }

  timeAxis() {
    const [from_s, to_s] = this.range.map((step) => step * this.data.step_s);
    const every_s = TICKS_S.find((each) => to_s - from_s <= 5 * each) ?? TICKS_S.at(-1);
    const times_s = [];
    for (let time_s = Math.ceil(from_s / every_s) * every_s; time_s <= to_s; time_s += every_s) times_s.push(time_s);
    return { range: [...this.range], tickvals: times_s.map((each) => each / this.data.step_s), ticktext: times_s.map((each) => clockText(each)) };
  }

  addCaption(chart, top) {
    const caption = addElement(this.captions, "div", { className: "caption", textContent: chart.title });
    caption.style.top = `${top}px`;
    const reading = addElement(caption, "b");
    if (chart.states?.length > 1) {
      const key = addElement(caption, "small");
      const names = new Map(chart.states.map(({ name, colour }) => [colour, name.split(" ")[0]])); // As "stopped" for any cause
      for (const [colour, name] of names) {
        addElement(key, "i").style.background = colour;
        key.append(name);
      }
    }
    return reading;
  }

  select(machine) {
    const curves = machine.charts.filter((chart) => !chart.states).length;
    const room = this.height - machine.charts.length * (CAPTION_PX + GAP_PX + STATES_PX);
    const curveHeight = Math.min(Math.max(Math.round(room / curves), LEAST_CURVE_PX), MOST_CURVE_PX);
    const heights = machine.charts.map((chart) => (chart.states ? STATES_PX : curveHeight));
    const total = heights.reduce((sum, height) => sum + CAPTION_PX + height + GAP_PX, -GAP_PX);
    const xaxis = { ...this.timeAxis(), anchor: "free", position: 0, showgrid: false, zeroline: false, ticks: "outside", ticklen: 3 };
    const layout = { xaxis, margin: MARGIN, font: PLOT_FONT, showlegend: false, hovermode: false };
    // A finger on the charts scrolls the page.
    layout.dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
    const traces = [];
    let top = 0;
    this.captions.replaceChildren();
    this.readings = machine.charts.map((chart, number) => {
      const reading = this.addCaption(chart, top);
      const [suffix, upper] = [number ? number + 1 : "", top + CAPTION_PX];
      const domain = [upper + heights[number], upper].map((pixels) => 1 - pixels / total);
      const scale = chart.states ? { range: [0, 1], visible: false } : { nticks: 4, zerolinecolor: "#c5ccd3", gridcolor: "#eef0f2" };
      layout[`yaxis${suffix}`] = { domain, fixedrange: true, ...scale };
      const own = chart.states ? stateTraces(chart, this.data.end) : curveTraces(chart, machine.colour, this.data.end);
      // The first chart is the speed. That of the other machines shows who waits for whom.
      const others = number ? [] : this.data.machines.filter((other) => other !== machine);
      const behind = others.flatMap((other) => curveTraces(other.charts[0], `${other.colour}55`, this.data.end));
      traces.push(...[...behind, ...own].map((trace) => ({ ...trace, yaxis: `y${suffix}` })));
      top = upper + heights[number] + GAP_PX;
      return [chart, reading];
    });
    this.plot.style.height = `${(layout.height = total + MARGIN.b)}px`;
    return Plotly.react(this.plot, traces, layout, { ...PLOT_CONFIG, displayModeBar: false, showAxisDragHandles: false });
  }

  // It is moved, if need be, to lie within the mission.
  show([first, last]) {
    const steps = Math.min(Math.max(last - first, 20), this.whole[1]);
    const from = Math.min(Math.max(first, 0), this.whole[1] - steps);
    this.range = [from, from + steps];
    const change = Object.entries(this.timeAxis()).map(([name, value]) => [`xaxis.${name}`, value]);
    this.placeCursor();
    return Plotly.relayout(this.plot, Object.fromEntries(change));
  }

  placeCursor() {
    const share = (this.step - this.range[0]) / (this.range[1] - this.range[0]);
    this.cursor.hidden = share < 0 || share > 1;
    this.cursor.style.left = `calc(${MARGIN.l}px + ${share} * (100% - ${MARGIN.l + MARGIN.r}px))`;
  }

  moveTo(step) {
    const [first, last] = this.range;
    const hasLeft = step !== this.step && (step < first || step > last);
    this.step = step;
    if (hasLeft) this.show([step - (last - first) / 4, step + (3 * (last - first)) / 4]);
    this.placeCursor();
    for (const [chart, reading] of this.readings) {
      if (chart.states) reading.textContent = chart.states[chart.values[indexAt(chart.steps, step)]].name;
      else {
        const value = Number(valueAt(chart.steps, chart.values, step).toFixed(chart.decimals));
        reading.textContent = Number.isFinite(value) ? `${value.toFixed(chart.decimals)} ${chart.unit}` : "unknown";
      }
    }
  }
}
