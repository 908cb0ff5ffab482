// Files that are dropped anywhere on the page, or chosen, as a `name` with its folders and a `file`.

import { ASK_VIEW, NO_PANEL, go } from "../address.js";
import { byId } from "../dom.js";
import { onAbout } from "../server.js";
import { send } from "./uploads.js";

/** What a system or an editor leaves in a folder. Such a file that is given by itself is still sent, and told why not. */
const LITTER = /^(\.|~\$|thumbs\.db$|desktop\.ini$|__macosx$)/i;
const zone = byId("dropping");

async function* walk(entry) {
  const name = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return yield { name, file: await new Promise((...settle) => entry.file(...settle)) };
    const reader = entry.createReader();
    for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
      for (const inner of batch.filter((each) => !LITTER.test(each.name))) yield* walk(inner);
    }
  } catch {
    yield { name };
  }
}

async function dropped({ items }) {
  const given = [...items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]), files = [];
  for (const [entry, file] of given) {
    if (entry) for await (const each of walk(entry)) files.push(each);
    else files.push({ name: file.name, file });
  }
  return files;
}

for (const kind of ["files", "folder"]) {
  const input = byId(`chosen-${kind}`);
  byId(`choose-${kind}`).onclick = () => input.click();
  input.onchange = () => {
    const files = [...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));
    send(files.filter(({ name }) => !name.split("/").slice(1).some((part) => LITTER.test(part))));
    input.value = "";
  };
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");

// Left to itself, the browser would leave the page to show a dropped file.
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = zone.hidden ? "none" : "copy";
  document.body.classList.toggle("dragging", !zone.hidden);
});
addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (zone.hidden) return;
  dropped(event.dataTransfer).then(send);
  go({ ...NO_PANEL, ...ASK_VIEW, library: "" });
});
onAbout(({ writable }) => { zone.hidden = !writable; });
