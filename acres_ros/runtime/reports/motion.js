// Where a machine is at a step, and the shapes on the map that follow from that. Points are [x, y].

// The index of the last of these steps that is not after this one.
function indexAt(steps, step) {
  let [low, high] = [0, steps.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (steps[middle] <= step) low = middle;
    else high = middle - 1;
  }
  return low;
}

function valueAt(steps, values, step) {
  const i = indexAt(steps, step);
  if (i === steps.length - 1 || steps[i] >= step) return values[i];
  return values[i] + ((values[i + 1] - values[i]) * (step - steps[i])) / (steps[i + 1] - steps[i]);
}

function poseAt(machine, step) {
  return [machine.x, machine.y, machine.yaw].map((values) => valueAt(machine.steps, values, step));
}

function placed([x, y, yaw], [ahead, left]) {
  const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
  return [x + ahead * cos - left * sin, y + ahead * sin + left * cos];
}

// The poses of each span, as far as this step. `spans` holds a first and a last step for each.
function posesIn(machine, spans, step) {
  const parts = [];
  for (let span = 0; span < spans.length && spans[span] < step; span += 2) {
    const [first, last] = [spans[span], Math.min(spans[span + 1], step)];
    const poses = [poseAt(machine, first)];
    for (let i = indexAt(machine.steps, first) + 1; machine.steps[i] < last; i++) {
      poses.push([machine.x[i], machine.y[i], machine.yaw[i]]);
    }
    parts.push([...poses, poseAt(machine, last)]);
  }
  return parts;
}

// The ground that a bar across the machine has passed over.
function swathOf(poses, { ahead_m, width_m }) {
  const side = (left) => poses.map((pose) => placed(pose, [ahead_m, left]));
  return closed([...side(width_m / 2), ...side(-width_m / 2).reverse()]);
}

function closed(points) {
  return [...points, points[0]];
}

function outlinesOf(machine, step) {
  const { body, header, cart, hitch_m } = machine.shape;
  const pose = poseAt(machine, step);
  const outlines = [body, header].filter((part) => part.length).map((part) => part.map((point) => placed(pose, point)));
  if (cart) {
    const hitch = [...placed(pose, [-hitch_m, 0]), valueAt(machine.steps, machine.cart_yaw, step)];
    const drawbar = [[0, 0], [cart[0][0], cart[0][1] / 3], [cart[0][0], -cart[0][1] / 3]];
    outlines.push(...[cart, drawbar].map((part) => part.map((point) => placed(hitch, point))));
  }
  return outlines.map(closed);
}

// It shows the heading. It lies within the body, unless the body is too small to see at this scale.
function arrowOf(machine, step, metresPerPixel) {
  const [[front, left], [rear]] = machine.shape.body;
  const length = Math.max(Math.min(0.35 * (front - rear), 1.2 * left), 9 * metresPerPixel);
  const [middle, pose] = [(front + rear) / 2, poseAt(machine, step)];
  const corners = [[1, 0], [-1, 0.65], [-0.5, 0], [-1, -0.65]];
  return closed(corners.map(([ahead, aside]) => placed(pose, [middle + ahead * length, aside * length])));
}

// Just north of its body
function placeOfName(machine, step, metresPerPixel) {
  const corners = outlinesOf(machine, step)[0].slice(1);
  const middle = corners.reduce((sum, [x]) => sum + x, 0) / corners.length;
  return [middle, Math.max(...corners.map(([, y]) => y)) + 14 * metresPerPixel];
}

// As plotly takes several lines in one trace.
function joined(lines) {
  const points = lines.flatMap((line) => [...line, [NaN, NaN]]);
  return { x: Float32Array.from(points, (point) => point[0]), y: Float32Array.from(points, (point) => point[1]) };
}
