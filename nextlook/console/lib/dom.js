// Builds elements. A string only ever becomes a text node or an attribute's value, so no data can turn into markup.

/** `el("a.button", { href, onclick }, "text", child, [more])`. Null and false children and attributes are left out. */
export function el(spec, ...parts) {
  return build((tag) => document.createElement(tag), spec, parts);
}

export function svg(spec, ...parts) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), spec, parts);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
  return parent;
}

/** A link within the console that opens in a new tab, so that work in hand on this page is not lost. */
export const sideLink = (address, ...children) => el("a", { href: address, target: "_blank" }, children);

export function externalLink(address, ...children) {
  if (!/^https?:\/\//i.test(address)) return el("span", children);
  return el("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, children);
}

/** Sets attributes, `on…` listeners and `--…` properties. */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

function build(create, spec, parts) {
  const [tag, ...classes] = spec.split(".");
  const element = set(create(tag), parts[0]?.constructor === Object ? parts.shift() : {});
  if (classes.length) element.classList.add(...classes);
  return parts.length ? fill(element, parts) : element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child !== null && child !== undefined && child !== false);
}
