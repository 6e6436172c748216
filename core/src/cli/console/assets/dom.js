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

const scrolledUp = new WeakSet();
const scrollers = document.querySelectorAll('.scroller');

for (const scroller of scrollers) {
  let top = 0;
  // Only going up lets go of the end: content that grows moves the end away too.
  scroller.onscroll = () => {
    if (scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40) scrolledUp.delete(scroller);
    else if (scroller.scrollTop < top) scrolledUp.add(scroller);
    top = scroller.scrollTop;
  };
}

/** Follows new content, unless the reader has scrolled up. */
export function keepToTheEnd() {
  for (const scroller of scrollers) if (!scrolledUp.has(scroller)) scroller.scrollTop = scroller.scrollHeight;
}

export function goToTheEnd() {
  scrollers.forEach((scroller) => scrolledUp.delete(scroller));
  keepToTheEnd();
}
