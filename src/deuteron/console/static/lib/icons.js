// Each state and each kind has a shape of its own, so that nothing is told by colour alone.

import { svg } from "./dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const RING = circle(12, 12, 10);

const PATHS = {
  ok: `${RING}M7.5 12.5l3 3 6-7`,
  warning: "M12 3l10 18H2zM12 10v4M12 17.5v.1",
  broken: "M8 2h8l6 6v8l-6 6H8l-6-6V8zM9 9l6 6M15 9l-6 6",
  skipped: `${RING}M8 12h8`,
  not_reached: "M5 12h.1M12 12h.1M19 12h.1",
  health: "M2 12h5l3-8 4 16 3-8h5",
  boots: "M3 5h9M7 12h11M13 19h8",
  topology: `${circle(5, 12, 3)}${circle(19, 5, 3)}${circle(19, 19, 3)}M8 11l8-5M8 13l8 5`,
  trace: `${circle(5, 19, 2.5)}M8 19h6a3.5 3.5 0 0 0 0-7h-4a3.5 3.5 0 0 1 0-7h11M18 2l3 3-3 3`,
  hosts: "M3 4h18v7H3zM3 13h18v7H3zM7 7.5h.1M7 16.5h.1",
  search: `${circle(10.5, 10.5, 7)}M16 16l5 5`,
  theme: `${circle(12, 12, 9)}M12 3v18M12 8h7M12 12h9M12 16h7`,
  external_network: `${RING}M2 12h20M12 2c-6 6-6 14 0 20c6-6 6-14 0-20`,
  network: "M2 12h20M12 12V7M6 12v5M18 12v5M9 2h6v5H9zM3 17h6v5H3zM15 17h6v5h-6z",
  router: `${RING}M7 9.5h10l-2.5-2.5M17 14.5H7l2.5 2.5`,
  gateway: "M13 3h8v18h-8M3 12h12M11 8l4 4-4 4",
  port: "M3 4h18v12H3zM8 21h8M12 16v5",
  ports: "M3 3h7v7H3zM14 3h7v7h-7zM3 14h7v7H3zM14 14h7v7h-7z",
  balancer: "M2 12h20M9 12l5-7h8M9 12l5 7h8",
  solid: "M1 12h22",
  dashed: "M1 12h5M10 12h4M18 12h5",
  swatch: "M5 5h14v14H5zM8 8h8v8H8zM11 11h2v2h-2z",
};

export const icon = (name, attributes = {}) =>
  svg(
    "svg",
    {
      class: "icon",
      viewBox: "0 0 24 24",
      "aria-hidden": !attributes["aria-label"] && "true",
      ...attributes,
    },
    svg("path", { d: PATHS[name] }),
  );
