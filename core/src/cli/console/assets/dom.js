// The only way into the page. Strings become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

/** `element('p.note', { onclick }, 'text', child)`. Children that are false or absent are left out. */
export function element(selector, ...contents) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const content of contents.flat(Infinity)) {
    if (content instanceof Node || typeof content === 'string') node.append(content);
    else if (content) Object.assign(node, content);
  }
  return node;
}

export const pretty = (value) => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));
export const disclosure = (summary, text) => element('details', element('summary', summary), element('pre', text));

const shown = new WeakMap();

/** Redraws only the items that changed, so the others keep their focus, selection and open details. */
export function reconcile(parent, items, draw) {
  items.forEach((item, index) => {
    const [old, source] = [parent.children[index], JSON.stringify(item)];
    if (old && shown.get(old) === source) return;
    const node = draw(item);
    shown.set(node, source);
    const details = [...node.querySelectorAll('details')];
    old?.querySelectorAll('details').forEach(({ open }, position) => details[position]?.toggleAttribute('open', open));
    old ? old.replaceWith(node) : parent.append(node);
  });
  while (parent.children.length > items.length) parent.lastChild.remove();
}

/** Follows new content, unless the reader has scrolled up. */
export function keepingToTheEnd(content, change) {
  const scroller = content.closest('.scroller');
  const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  change();
  if (isAtEnd) scroller.scrollTop = scroller.scrollHeight;
}
