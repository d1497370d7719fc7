import type { Box, Size } from './layout.js';

export const svg = <Tag extends keyof SVGElementTagNameMap>(tag: Tag): SVGElementTagNameMap[Tag] =>
  document.createElementNS('http://www.w3.org/2000/svg', tag);

export function line(path: string, isDashed: boolean): SVGElement {
  const element = svg('path');
  element.setAttribute('d', path);
  element.classList.toggle('dashed', isDashed);
  return element;
}

export function resize(element: HTMLElement, { width, height }: Size): void {
  Object.assign(element.style, { width: `${width}px`, height: `${height}px` });
}

export function putAt(box: Box, element: HTMLElement): HTMLElement {
  element.style.left = `${box.x - box.width / 2}px`;
  element.style.top = `${box.y - box.height / 2}px`;
  resize(element, box);
  return element;
}
