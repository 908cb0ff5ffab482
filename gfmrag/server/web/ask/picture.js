// The picture that a question comes with, as its `name` and its `image` in Base64.

import { cut, el } from "../dom.js";

const MAX_BYTES = 10 * 2 ** 20;

export async function readPicture(file) {
  if (!file) return undefined;
  if (file.size > MAX_BYTES) throw new Error("That picture is over 10 MB. Choose a smaller one.");
  const reader = new FileReader();
  await new Promise((resolve) => { reader.onloadend = resolve; reader.readAsDataURL(file); });
  if (!reader.result?.split(",")[1]) throw new Error("That picture cannot be read. Choose another.");
  return { name: file.name, image: reader.result.split(",")[1] };
}

export function pictureChip({ name, image }, remove) {
  const src = URL.createObjectURL(new Blob([Uint8Array.from(atob(image), (byte) => byte.charCodeAt(0))]));
  const content = [el("img", { alt: "", src, onload: () => URL.revokeObjectURL(src) }), cut(name, 24)];
  return remove
    ? el("button.chip", { type: "button", "aria-label": `Remove ${name}`, onclick: remove }, content, " ✕")
    : el("span.chip", {}, content);
}
