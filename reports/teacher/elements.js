// Making and updating elements. Text only ever becomes a text node, and never markup.

const SHAPES = new Set(["svg", "path", "line", "circle", "text"]);

/** Make an element. An attribute or a child that is false or null is left out. */
function h(tag, attributes, ...children) {
  const element = SHAPES.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) element.append(child);
  }
  return element;
}

/** Give `shown` these children by changing its own, which keeps the focus and the scrolling. */
function show(shown, ...children) {
  patchChildren(shown, h("div", null, children));
}

function patchChildren(shown, wanted) {
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  fresh.forEach((node, at) => (at < old.length ? patch(old[at], node) : shown.append(node)));
  old.slice(fresh.length).forEach((node) => node.remove());
}

function patch(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
    return;
  }
  const value = wanted.value;
  for (const { name } of [...shown.attributes]) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  patchChildren(shown, wanted);
  const typing = shown.matches("input:focus");
  if (shown.matches("input, select") && !typing && shown.value !== value) shown.value = value;
}
