// The pages of a PDF as its author made them, with the quotation marked, to leaf through and zoom.

import { amend, state } from "../address.js";
import * as api from "../api.js";
import { el, load } from "../dom.js";
import { image } from "../evidence.js";

const ZOOMS = [1, 1.5, 2, 3, 4];
const SIDE = 1600, ENLARGED_SIDE = 3200;
/** On a narrower screen, a whole page is too small to read. */
const READABLE_WIDTH = 600;

const box = ({ left, top, right, bottom, strong }) =>
  el(strong ? "span.mark.strong" : "span.mark", { "--left": left, "--top": top, "--width": right - left, "--height": bottom - top });

export async function pages(hit, { quote, words, context }, signal) {
  const { pages: count, page: home, marks } = await api.json("marks", { body: { document: hit.reference, quote, words, context }, signal });
  const bounded = (number) => Math.min(Math.max(Math.round(number) || home, 1), count);
  let page = bounded(Number(state.page)), zoom = marks.length && innerWidth < READABLE_WIDTH ? 2 : 1;

  const sheet = el("div.leaf"), frame = el("div.frame", { tabindex: 0, role: "group", "aria-label": "The page" }, sheet);
  const number = el("input", { type: "number", min: 1, max: count, "aria-label": "Page", onchange: () => turn(Number(number.value)) });
  const control = (label, sign, onclick) => el("button", { "aria-label": label, onclick }, sign);
  const previous = control("Previous page", "‹", () => turn(Math.max(page - 1, 1))), next = control("Next page", "›", () => turn(page + 1));
  const smaller = control("Zoom out", "−", () => scale(-1)), larger = control("Zoom in", "+", () => scale(1));
  const back = el("button.link", { onclick: () => { turn(home); frame.focus(); } }, marks.length ? "Back to the quotation" : `Back to page ${home}`);
  const side = () => zoom * devicePixelRatio > 1.5 ? ENLARGED_SIDE : SIDE;

  function settle() {
    number.value = page;
    back.hidden = page === home;
    sheet.style.setProperty("--zoom", zoom);
    const ends = [[previous, page === 1], [next, page === count], [smaller, zoom === ZOOMS[0]], [larger, zoom === ZOOMS.at(-1)]];
    for (const [button, isAtEnd] of ends) button.ariaDisabled = isAtEnd;
  }

  /** Put a point of the page, given in fractions, in the middle of the frame. */
  const centre = (x, y) => frame.scrollTo(x * sheet.offsetWidth - frame.clientWidth / 2, y * sheet.offsetHeight - frame.clientHeight / 2);

  function draw() {
    const own = page;
    sheet.ariaBusy = true;
    return load(sheet, sheet.children.length ? null : "Drawing the page", async (drawing) => [
      await image(api.route("pages", hit.reference, { page: own, side: side() }), `Page ${own} of ${hit.source}`, drawing),
      marks.filter((mark) => mark.page === own).map(box),
    ]).then(() => { sheet.ariaBusy = own !== page; });
  }

  async function open() {
    settle();
    await draw();
    const own = marks.filter((mark) => mark.page === page), mark = own.find(({ strong }) => strong) ?? own[0];
    if (mark) centre((mark.left + mark.right) / 2, (mark.top + mark.bottom) / 2);
    else frame.scrollTo(frame.scrollLeft, 0);
  }

  function turn(to) {
    if (page === (page = bounded(to))) return settle();
    amend({ page: page === home ? undefined : page });
    open();
  }

  function scale(step) {
    const x = (frame.scrollLeft + frame.clientWidth / 2) / sheet.offsetWidth, y = (frame.scrollTop + frame.clientHeight / 2) / sheet.offsetHeight;
    const drawn = side();
    zoom = ZOOMS[ZOOMS.indexOf(zoom) + step] ?? zoom;
    settle();
    centre(x, y);
    if (side() > drawn) draw();
  }

  open();
  const toolbar = el("div.toolbar", {}, previous, el("span", {}, number, ` of ${count}`), next, back, el("span.gap"), smaller, larger);
  return { node: el("div.pages", {}, toolbar, frame), isMarked: marks.length > 0 };
}
