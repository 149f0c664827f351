// Starts a run's page: its jump links and its figures.

const FEWEST_JUMPS = 3, main = document.querySelector("main"), drawers = new WeakMap();

function showJumps() {
  const headings = [...main.querySelectorAll("h2[id]")].filter((_, at, all) => all.length >= FEWEST_JUMPS);
  const links = headings.map(({ id, dataset, textContent }) => element("a", { href: `#${id}` }, shorten(dataset.jump ?? textContent, 30)));
  if (links.map((link) => link.text).join("") !== byId("jumps").textContent) byId("jumps").replaceChildren(...links);
}

const darkness = matchMedia("(prefers-color-scheme: dark)");
let isDrawing = false, isStale = false, drawnWidth = main.clientWidth;

// One at a time, so that a page with many stays usable meanwhile.
async function drawFigures() {
  isStale = true;
  if (isDrawing) return;
  main.ariaBusy = isDrawing = true;
  try {
    while (isStale) {
      [isStale, drawnWidth] = [false, main.clientWidth];
      for (const holder of main.querySelectorAll("[data-chart], [data-flame]")) {
        if (!drawers.has(holder)) drawers.set(holder, holder.dataset.chart ? chartIn(holder) : flameIn(holder));
        const state = [drawnWidth, darkness.matches, holder.dataset.chart ?? holder.dataset.flame].join();
        if (holder.drawnAs !== state) await drawers.get(holder)();
        holder.drawnAs = state;
        await new Promise((next) => setTimeout(next));
      }
    }
  } finally {
    main.ariaBusy = isDrawing = false;
  }
}

addEventListener("resize", () => main.clientWidth !== drawnWidth && drawFigures());
darkness.onchange = drawFigures;
showJumps();
drawFigures();
