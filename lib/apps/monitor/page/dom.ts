export type Child = Node | string;

/** Makes an element from a tag and classes, as in `p.muted`. A string is always put in as text. */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  selector: Tag | `${Tag}.${string}`,
  ...children: readonly Child[]
): HTMLElementTagNameMap[Tag] {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag as Tag);
  element.classList.add(...classes);
  element.append(...children);
  return element;
}

export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

/** Leaves equal text alone, so that a selection survives and a screen reader does not repeat it. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Makes `parent` look as if it held `children`, and keeps what it can of its present ones, with
 * their focus and selection. Rows that may move need a `data-key`. No child may have a listener.
 */
export function setChildren(parent: Element, children: readonly Child[]): void {
  const wanted = children.map((child) => (typeof child === 'string' ? new Text(child) : child));
  const keys = new Set(wanted.map(keyOf));
  for (const old of [...parent.childNodes]) if (!keys.has(keyOf(old))) old.remove();
  let old = parent.firstChild;
  for (const child of wanted) {
    if (old && keyOf(old) === keyOf(child)) {
      if (!old.isEqualNode(child)) imitate(old, child);
      old = old.nextSibling;
    } else parent.insertBefore(child, old);
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

const keyOf = (node: Node): string =>
  `${node.nodeName} ${node instanceof HTMLElement ? (node.dataset.key ?? '') : ''}`;

function imitate(old: Node, model: Node): void {
  if (!(old instanceof HTMLElement && model instanceof HTMLElement)) {
    old.nodeValue = model.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!model.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of [...model.attributes]) {
    // The content security policy forbids setting the attribute.
    if (name === 'style') old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  setChildren(old, [...model.childNodes]);
}

/** Sets properties, as in `set(el('a'), { href })`. */
export const set = <Target extends object>(target: Target, values: Partial<Target>): Target =>
  Object.assign(target, values);

export function withData<Target extends HTMLElement>(element: Target, data: DOMStringMap): Target {
  Object.assign(element.dataset, data);
  return element;
}

export const card = (title: Child, ...children: readonly Child[]): HTMLElement =>
  el('section.card', el('h2', title), ...children);

export const fact = (name: string, value: Child): HTMLElement =>
  el('div', el('dt', name), el('dd', value));
