// The views describe elements with h, and patch brings the document in line with a description. It keeps
// the elements that stay, so that no click, focus or selection is lost. Text is only ever set as text.

// h takes a tag with its classes, such as "p.quiet". Among the attributes, `key` identifies an element
// among its siblings. Attributes and children that are null or false are left out.
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const { key, ...rest } = attributes ?? {};
  return { tag, key, attributes: { ...rest, class: [...classes, rest.class].filter(Boolean).join(" ") || null }, children };
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;
const isText = (description) => typeof description !== "object";
const svgTags = new Set(["svg", "polyline"]);

// drawn holds the identity and the attributes with which each node was last drawn.
const drawn = new WeakMap();

function create(description) {
  if (isText(description)) return document.createTextNode("");
  return svgTags.has(description.tag) ? document.createElementNS("http://www.w3.org/2000/svg", description.tag) : document.createElement(description.tag);
}

function setAttribute(element, name, value) {
  if (name === "style") element.style.cssText = value ?? ""; // The Content-Security-Policy forbids the attribute.
  else if (isPresent(value)) element.setAttribute(name, value);
  else element.removeAttribute(name);
}

function update(node, description, identity) {
  const before = drawn.get(node)?.attributes ?? {};
  drawn.set(node, { identity, attributes: description.attributes });
  if (isText(description)) {
    if (node.data !== String(description)) node.data = description;
    return;
  }
  for (const name of Object.keys({ ...before, ...description.attributes })) {
    if (before[name] !== description.attributes[name]) setAttribute(node, name, description.attributes[name]);
  }
  patch(node, description.children);
}

// arrange never moves the node that has the focus, because that would take the focus away.
function arrange(parent, nodes) {
  nodes.forEach((node, place) => {
    if (parent.childNodes[place] === node) return;
    if (!node.contains(document.activeElement)) parent.insertBefore(node, parent.childNodes[place] ?? null);
    while (parent.childNodes[place] !== node) parent.append(parent.childNodes[place]);
  });
}

// slide lets elements glide from their old places to their new ones.
function slide(elements, rearrange) {
  const tops = new Map(elements.filter((element) => element.isConnected).map((element) => [element, element.offsetTop]));
  rearrange();
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const shifts = [...tops].map(([element, top]) => [element, top - element.offsetTop]);
  for (const [element, shift] of shifts) {
    if (shift !== 0) element.animate({ transform: [`translateY(${shift}px)`, "none"] }, { duration: 400, easing: "ease" });
  }
}

export function patch(parent, children) {
  const unused = new Map(Array.from(parent.childNodes, (node) => [drawn.get(node)?.identity ?? node, node]));
  const nodes = [children].flat(Infinity).flatMap((description, place) => {
    if (!isPresent(description)) return [];
    const identity = isPresent(description.key) ? `${description.tag} key ${description.key}` : `${description.tag} at ${place}`;
    const node = unused.get(identity) ?? create(description);
    unused.delete(identity);
    update(node, description, identity);
    return [node];
  });
  if (unused.size === 0 && nodes.every((node, place) => parent.childNodes[place] === node)) return;
  const rearrange = () => {
    for (const node of unused.values()) node.remove();
    arrange(parent, nodes);
  };
  if (parent.hasAttribute("data-slides")) slide(nodes, rearrange);
  else rearrange();
}
