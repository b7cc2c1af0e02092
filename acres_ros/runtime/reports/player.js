// One time for the slider, the map and the charts.

const CLOSE_UP_LENGTHS = 5; // A jump shows so many lengths of the machine on each side,
const CLOSE_UP_S = 60; // and so much time before and after.
const WHOLE_PLAY_S = 40; // At first, playing the whole mission takes no less than this, if 1× allows it.
const GESTURE_MS = 250;

const byId = (id) => document.getElementById(id);

class Player {
  constructor(data) {
    this.data = data;
    this.step = data.end;
    this.machine = data.machines[0];
    this.quietFrom = 0;
    data.map.layers.push(...data.machines.flatMap((machine) => this.layersOf(machine)));
    this.timed = data.map.layers.flatMap((layer, number) => {
      const linesAt = this.linesOf(layer);
      return linesAt ? [{ number, linesAt }] : [];
    });
    this.map = new FarmMap(document.querySelector(".map"), data.map);
    const scale = this.map.scaleFor(data.map.view);
    for (const { number, linesAt } of this.timed) Object.assign(data.map.layers[number], linesAt(this.step, scale));
    this.charts = new Charts(document.querySelector(".charts"), data, this.map.plot.clientHeight, (step) => this.moveTo(step));
    this.chooseRate();
    Promise.all([this.map.draw(), this.charts.drawn]).then(() => {
      this.listen();
      this.showTime();
      byId("explorer").dataset.step = this.step;
    });
  }

  layersOf(machine) {
    const area = { kind: "area", name: "", edge: "#ffffff" };
    const label = { kind: "marks", name: "", symbol: "", colour: machine.colour, labels: [machine.name] };
    return [
      { ...area, colour: `${machine.colour}99`, edge: machine.colour, id: `outline ${machine.name}`.trim(), at: (step) => outlinesOf(machine, step) },
      { ...area, colour: machine.colour, at: (step, scale) => [arrowOf(machine, step, scale)] },
      ...(machine.name ? [{ ...label, at: (step, scale) => [[placeOfName(machine, step, scale)]] }] : []),
    ];
  }

  // For a layer that changes with time, the function that gives its x and y.
  linesOf(layer) {
    if (layer.at) return (step, scale) => joined(layer.at(step, scale));
    if (layer.spans) {
      const parts = (step) => posesIn(this.data.machines[layer.machine], layer.spans, step);
      return (step) => joined(layer.bar ? parts(step).map((poses) => swathOf(poses, layer.bar)) : parts(step));
    }
    const { x, y } = layer;
    return layer.is_final && ((step) => (step < this.data.end ? joined([]) : { x, y }));
  }

  chooseRate() {
    const rates = [...byId("rate").options].map((option) => Number(option.value));
    byId("rate").value = rates.findLast((rate) => rate * WHOLE_PLAY_S <= this.data.end * this.data.step_s) ?? 1;
  }

  listen() {
    byId("time").oninput = (event) => this.moveTo(Number(event.target.value));
    byId("play").onclick = () => (this.frame ? this.pause() : this.play());
    byId("machine").onchange = (event) => this.select(event.target.selectedIndex);
    byId("follow").onchange = () => this.redraw();
    byId("whole").onclick = () => this.showAll();
    for (const button of document.querySelectorAll(".jump")) button.onclick = () => this.jump(button.dataset);
    this.map.plot.on("plotly_relayout", () => this.redraw());
    // Drawing the map again would undo a drag or a turn of the wheel that is under way.
    this.map.plot.addEventListener("wheel", () => (this.quietFrom = performance.now() + GESTURE_MS), { capture: true, passive: true });
    this.map.plot.addEventListener("pointerdown", () => (this.quietFrom = Infinity), true);
    for (const kind of ["pointerup", "pointercancel"]) {
      addEventListener(kind, () => (this.quietFrom = Math.min(this.quietFrom, performance.now() + 50)), true);
    }
    this.map.plot.on("plotly_relayouting", () => this.quietFrom === Infinity && (byId("follow").checked = false));
  }

  moveTo(step) {
    this.step = Math.min(Math.max(step, 0), this.data.end);
    this.showTime();
    this.redraw();
  }

  showTime() {
    byId("time").value = this.step;
    byId("clock").value = clockText(Math.round(this.step) * this.data.step_s, 1);
    this.charts.moveTo(Math.round(this.step));
  }

  // However often it is called, the map is drawn once a frame.
  redraw() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      if (performance.now() < this.quietFrom) this.redraw();
      else this.draw();
    });
  }

  draw() {
    const [west, east] = this.map.plot.layout.xaxis.range;
    const scale = (east - west) / this.map.pixels[0];
    const view = byId("follow").checked ? this.map.rangesAbout(poseAt(this.machine, this.step), scale) : {};
    const lines = this.timed.map(({ linesAt }) => linesAt(this.step, scale));
    const change = { x: lines.map((each) => each.x), y: lines.map((each) => each.y) };
    Plotly.update(this.map.plot, change, view, this.timed.map(({ number }) => number));
    byId("explorer").dataset.step = Math.round(this.step);
  }

  play() {
    if (this.step >= this.data.end) this.moveTo(this.charts.range[0]);
    let before = null;
    const advance = (now) => {
      const passed_s = Math.min(now - (before ?? now), 1000) / 1000;
      before = now;
      this.moveTo(this.step + (passed_s * byId("rate").value) / this.data.step_s);
      if (this.step >= this.data.end) this.pause();
      else this.frame = requestAnimationFrame(advance);
    };
    this.frame = requestAnimationFrame(advance);
    byId("play").textContent = "Pause";
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.frame = null;
    byId("play").textContent = "Play";
  }

  select(number) {
    this.machine = this.data.machines[number];
    byId("machine").selectedIndex = number;
    this.charts.select(this.machine);
    this.moveTo(this.step);
  }

  jump(to) {
    const [step, x, y] = [to.step, to.x, to.y].map(Number);
    this.pause();
    this.step = step;
    this.select(Number(to.machine));
    const [[front], [rear]] = this.machine.shape.body;
    const [reach, steps] = [Math.max(CLOSE_UP_LENGTHS * (front - rear), 10), CLOSE_UP_S / this.data.step_s];
    const [ownX, ownY] = poseAt(this.machine, step);
    byId("follow").checked = Math.hypot(ownX - x, ownY - y) < reach / 2;
    byId("rate").value = 5;
    this.charts.show([step - steps, Math.min(step + steps, this.data.end)]);
    this.map.show([x - reach, y - reach, x + reach, y + reach]);
    byId("explorer").scrollIntoView();
  }

  showAll() {
    byId("follow").checked = false;
    this.chooseRate();
    this.charts.show(this.charts.whole);
    this.map.show(this.map.view);
  }
}

new Player(readData(byId("data")));
