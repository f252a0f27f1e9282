// The rates of a resource's traffic over its latest intervals.

import { h, svg } from "./dom.js";
import { bytes, clock } from "./format.js";
import { icon } from "./icons.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [520, 170, 74, 504, 16, 146];
const SERIES = [
  ["ingress", "In", "solid"],
  ["egress", "Out", "dashed"],
];

/** The API leaves out the intervals without traffic, so each gap gets a zero at both ends. */
function withGaps({ recent, interval }) {
  const step = interval * 1000;
  const quiet = (time) => ({ time, ingress: 0, egress: 0 });
  return recent.flatMap((each, at) => {
    const [time, before] = [each, recent[at - 1]].map((item) => Date.parse(item?.until));
    const point = {
      time,
      ingress: each.ingress_bytes / interval,
      egress: each.egress_bytes / interval,
    };
    if (!at) return [quiet(time - step), point];
    return time - before > 1.5 * step ? [quiet(before + step), quiet(time - step), point] : [point];
  });
}

export function trafficPlot(traffic) {
  const points = withGaps(traffic);
  const [start, end] = [points[0].time, points.at(-1).time];
  const peak = Math.max(1, ...points.flatMap((point) => [point.ingress, point.egress]));
  const unit = 10 ** Math.floor(Math.log10(peak));
  const most = Math.ceil(peak / unit) * unit;
  const x = (time) => LEFT + ((time - start) / (end - start)) * (RIGHT - LEFT);
  const y = (rate) => BOTTOM - (rate / most) * (BOTTOM - TOP);
  const grid = [0, most / 2, most].map((rate) => [
    svg("line", { x1: LEFT, x2: RIGHT, y1: y(rate), y2: y(rate) }),
    svg("text", { x: LEFT - 8, y: y(rate) + 4, "text-anchor": "end" }, `${bytes(rate)}/s`),
  ]);
  const lines = SERIES.map(([key, title], at) => {
    const line = points.map((point) => `${x(point.time)},${y(point[key])}`).join(" ");
    const dot = (point) =>
      svg(
        "circle",
        { cx: x(point.time), cy: y(point[key]), r: 2 },
        svg("title", {}, `${title} at ${clock(point.time)}: ${bytes(point[key])}/s`),
      );
    return svg(
      "g",
      { class: `series-${at}` },
      svg("polygon", { class: "area", points: `${line} ${RIGHT},${BOTTOM}` }),
      svg("polyline", { class: "line", points: line }),
      points.map(dot),
    );
  });
  const label = `Traffic, with a peak of ${bytes(peak)} a second`;
  const totals = SERIES.map(([key, title, stroke], at) =>
    h(
      "li",
      { class: `series-${at}` },
      icon(stroke),
      `${title}: ${bytes(traffic[`${key}_bytes`])} in all`,
    ),
  );
  return [
    svg(
      "svg",
      { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
      grid,
      lines,
      svg("text", { x: LEFT, y: HEIGHT - 6 }, clock(start)),
      svg("text", { x: RIGHT, y: HEIGHT - 6, "text-anchor": "end" }, `${clock(end)} UTC`),
    ),
    h("ul", { class: "legend" }, totals),
  ];
}
