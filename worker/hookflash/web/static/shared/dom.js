// DOM builders. A string child always becomes a text node, so caller input is never parsed as markup.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  return populateElement(document.createElement(name), classes, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  return populateElement(
    document.createElementNS("http://www.w3.org/2000/svg", name),
    classes,
    attributes,
    children,
  );
}

function populateElement(element, classes, { class: extraClass, style = {}, ...attributes }, children) {
  element.classList.add(...[...classes, extraClass].filter(Boolean));
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(element, children);
}

/** Like `replaceChildren`, but flattens lists and skips `null`, `false` and "". */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Runs `update`, then scrolls `container` to the bottom if it was at the bottom before. */
export function updateWithAutoScroll(container, update) {
  const wasAtBottom = container.scrollHeight - container.scrollTop - container.clientHeight < 60;
  update();
  if (wasAtBottom) container.scrollTop = container.scrollHeight;
}
