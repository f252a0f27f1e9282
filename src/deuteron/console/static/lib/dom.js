// Builds elements. Strings only ever become text nodes, and the page's policy forbids the rest.

const SVG = "http://www.w3.org/2000/svg";
const isGiven = (value) => value !== null && value !== undefined && value !== false;

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isGiven));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes).filter(([, each]) => isGiven(each))) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, Array.isArray(value) ? value.filter(Boolean).join(" ") : value);
  }
  return fill(element, children);
}

export const h = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS(SVG, tag), attributes, children);
