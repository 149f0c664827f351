// Keeps the page of a watched job current. A reload would lose the reader's place, and a page on
// disk may not fetch, so it loads a script that calls `refresh` with the newer page.

const REFRESH_MILLISECONDS = 2000;
let shownPage;

// What is the same stays in place, and with it the focus, the scroll position and each zoom.
function patch(old, fresh) {
  if (drawers.has(old)) {
    Object.assign(old.dataset, fresh.dataset);
    patch(old.querySelector("figcaption"), fresh.querySelector("figcaption"));
    return;
  }
  const left = new Set(old.childNodes);
  const wanted = [...fresh.childNodes].map((child) => {
    const twin = [...left].find((each) => (child.id ? each.id === child.id : child instanceof Element && each.isEqualNode(child)));
    if (twin && child.id) patch(twin, child);
    return left.delete(twin) ? twin : child;
  });
  for (const gone of left) gone.remove();
  let next = old.firstChild;
  for (const child of wanted) {
    if (child === next || (child.id && child.parentNode === old)) next = child.nextSibling;
    else old.insertBefore(child, next);
  }
}

function refresh(page) {
  const isSelecting = !getSelection().isCollapsed || main.matches(":active");
  if (page === shownPage || isSelecting) return;
  const fresh = new DOMParser().parseFromString(shownPage = page, "text/html").querySelector("main");
  patch(main, fresh);
  if (!fresh.dataset.live) delete main.dataset.live;
  showJumps();
  drawFigures();
}

setInterval(() => {
  if (!main.dataset.live || document.hidden) return;
  const script = element("script", { src: `${main.dataset.live}?${Date.now()}` });
  script.onload = script.onerror = () => script.remove();
  document.head.append(script);
}, REFRESH_MILLISECONDS);
