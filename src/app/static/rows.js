// The lists of files. Rows are changed in place, so that the keyboard's focus outlives each refresh.

const template = document.getElementById("row").content.firstElementChild;

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// `share` is from 0 to 1, null if it is not known, and undefined for no bar.
export function setProgress(bar, share) {
  bar.hidden = share === undefined;
  if (typeof share === "number") bar.value = share;
  else bar.removeAttribute("value");
}

function setAttribute(element, name, value) {
  if (!value) element.removeAttribute(name);
  else if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

function fill(item, row) {
  const [link, retry, stop] = item.children;
  const badge = link.querySelector(".badge");
  item.classList.toggle("refused", Boolean(row.refused));
  setAttribute(link, "href", row.href);
  setAttribute(link, "aria-current", row.current && "true");
  setAttribute(link, "title", row.name);
  setText(link.querySelector(".name"), row.name);
  setText(link.querySelector(".faint"), row.detail);
  setText(badge, row.badge ?? "");
  badge.className = `badge ${row.tone ?? ""}`;
  badge.hidden = !row.badge;
  setProgress(link.querySelector("progress"), row.progress);
  setText(stop, row.refused ? "Dismiss" : "Cancel");
  for (const [button, action] of [[retry, row.retry], [stop, row.stop]]) {
    button.hidden = !action;
    button.onclick = action;
    setAttribute(button, "aria-label", `${button.textContent}: ${row.name}`);
  }
}

// If the row with the focus goes, the next one takes it, or else `fallback`.
export function showRows(list, rows, fallback) {
  const wanted = new Set(rows.map((row) => row.key));
  const items = new Map();
  let lostAt = -1;
  for (const [at, item] of [...list.children].entries()) {
    if (wanted.has(item.dataset.key)) {
      items.set(item.dataset.key, item);
      continue;
    }
    if (item.contains(document.activeElement)) lostAt = at;
    item.remove();
  }
  let next = list.firstElementChild;
  for (const row of rows) {
    const item = items.get(row.key) ?? template.cloneNode(true);
    item.dataset.key = row.key;
    fill(item, row);
    if (item === next) next = next.nextElementSibling;
    else list.insertBefore(item, next);
  }
  if (lostAt < 0) return;
  const heir = list.children[lostAt] ?? list.lastElementChild;
  (heir?.querySelector("a[href], button:not([hidden])") ?? fallback).focus({ preventScroll: true });
}
