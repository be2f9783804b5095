// What the pages do beyond plain forms and links. The server draws everything; this fetches parts of it again.
//   main[data-watch]    the address that says whether its [data-live] parts have changed
//   form[data-follows]  the ids of the parts that are drawn again when one of its fields changes
//   form[data-draft]    holds entries that a redraw must not lose
//   a[data-fetches]     the id of a slow part, which is fetched once the page shows
"use strict";

const POLL = 1000; // milliseconds between two looks at the version
const BEST_LINKS = 8; // trials of a selection that get a link
const FOCUSABLE = "a, button, input, select, textarea, summary, [tabindex]";
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const toast = (...content) => one("#toast").replaceChildren(...content);
const withQuery = (address, pairs) => `${address}&${new URLSearchParams(pairs)}`;

// Drawing parts again

async function fetched(address) {
  const response = await fetch(address);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Puts the page's parts in the place of ours, and keeps the focus, the ticks and what is unfolded.
function swap(page, ids) {
  const isAlike = ids.every((id) => page.getElementById(id) && document.getElementById(id));
  for (const id of isAlike ? ids : ["main"]) {
    const old = document.getElementById(id), fresh = page.getElementById(id);
    if (!fresh) continue;
    const focused = all(FOCUSABLE, old).indexOf(document.activeElement);
    const ticked = all("[type=checkbox]:checked", old).map((box) => box.value);
    for (const box of all("[type=checkbox]", fresh)) box.checked = ticked.includes(box.value);
    for (const details of all("details[id][open]", old)) page.getElementById(details.id)?.setAttribute("open", "");
    old.replaceWith(fresh);
    all(FOCUSABLE, fresh)[focused]?.focus({ preventScroll: true });
  }
}

let latestRequest = 0;
async function redraw(address, ids) {
  const request = ++latestRequest;
  for (const id of ids) document.getElementById(id)?.setAttribute("aria-busy", "true");
  const page = await fetched(address);
  if (request !== latestRequest) return;
  swap(page, ids);
  if (ids.includes("plot")) show();
}

function follow(form) {
  const address = `${location.pathname}?${new URLSearchParams(new FormData(form))}`;
  history.replaceState(null, "", address);
  redraw(address, form.dataset.follows.split(" "));
}

// Watching

let isPressed = false;
addEventListener("pointerdown", () => (isPressed = true));
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => (isPressed = false));
const isInUse = () => one("form[data-edited], .echolet-chart canvas");

// A redraw takes the processor from the search, so the next waits in proportion. A search's end shows at once.
let restUntil = 0;
async function look() {
  const main = one("main"), shown = main.dataset, response = await fetch(shown.watch);
  if (response.status === 403) return toast("The studio has been started again. Open the address that it printed.");
  if (!response.ok) return toast("This run is no longer there. ", make("a", { href: "/" }, "Back to the runs"));
  const now = await response.json();
  if (now.version === shown.version) return toast();
  if (isInUse()) return toast("The run has moved on while you work. ", make("a", { href: location.href }, "Show it"));
  toast();
  if (now.phase === shown.phase && performance.now() < restUntil) return;
  const start = performance.now(), address = location.href, page = await fetched(address), fresh = one("main", page);
  if (isPressed || isInUse() || address !== location.href || !fresh?.dataset.watch) return;
  const parts = (within) => all("[data-live]", within).map((part) => part.id);
  const isAlike = fresh.dataset.phase === shown.phase && parts(fresh).join() === parts(main).join();
  shown.version = fresh.dataset.version;
  swap(page, isAlike ? parts(main) : ["main"]);
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  restUntil = performance.now() + (performance.now() - start) * document.body.dataset.patience;
}

async function watch() {
  try {
    if (!document.hidden && !isPressed && one("main[data-watch]")) await look();
  } catch {
    toast("The studio does not answer. Searches go on without it. Start it again with: echolet studio");
  }
  setTimeout(watch, POLL);
}

// The selection

const show = (...content) => one("#selection .found")?.replaceChildren(...content);

function showSelection({ ranges, count, trials }) {
  const box = one("#selection").dataset, pairs = [], list = make("dl", { className: "values" });
  ranges.forEach(({ name, parameter, low, high, choices }, place) => {
    const words = choices ? choices.join(", ") : Object.values(ends(low, high)).join(" to ");
    list.append(make("div", {}, make("dt", {}, name), make("dd", {}, words)));
    pairs.push([`name-${place}`, parameter ? name : "loss"]);
    if (choices) pairs.push(...choices.map((choice) => [`choice-${place}`, choice]));
    else pairs.push([`low-${place}`, low], [`high-${place}`, high]);
  });
  const best = trials.slice(-BEST_LINKS).reverse(); // the best are drawn last
  const links = best.map((number) => make("a", { href: withQuery(box.trial, { number }) }, number));
  const actions = make("div", { className: "actions" });
  if (count) actions.append(make("a", { className: "button", href: withQuery(box.trials, pairs) }, "List them"));
  if (!one("#space")) {
    const steer = withQuery(box.trials.replace("/trials?", "/steer?"), { ranges: JSON.stringify(ranges) });
    actions.append(make("a", { className: "button primary", href: steer }, "Search here"));
  }
  const heading = make("h2", {}, `${count.toLocaleString("en")} trial${count === 1 ? "" : "s"} selected`);
  show(heading, list, count ? make("p", {}, "The best: ", ...links.flatMap((link) => [link, " "])) : "", actions);
}

addEventListener("echolet:select", ({ detail }) => {
  if (!one("#selection")) return;
  if (!detail.ranges.length) return show();
  showSelection(detail);
  takeRanges(detail.ranges);
});

addEventListener("echolet:pick", async ({ detail }) => {
  if (!one("#selection")) return;
  const address = withQuery(one("#selection").dataset.trial, { number: detail.trial });
  const card = one("#trial", await fetched(address));
  if (card) show(card, make("a", { className: "button", href: address }, `Open trial ${detail.trial}`));
});

// Steering

const fieldOf = (row, key) => one(`[name^="${key}-"]`, row);

function edited(field) {
  field.closest("form[data-draft]")?.setAttribute("data-edited", "");
  field.closest(".parameter")?.classList.add("changed");
}

function setFields(row, values) {
  for (const [key, value] of Object.entries(values)) fieldOf(row, key).value = value;
  edited(row);
}

function takeRanges(ranges) {
  for (const { name, parameter, low, high, choices } of ranges) {
    const row = parameter && all(".parameter").find((each) => each.dataset.name === name);
    if (!row) continue;
    if (choices) {
      if (choices.length) setFields(row, { mode: "choices", values: choices.join(", ") });
      continue;
    }
    const from = Math.max(low, row.dataset.low), to = Math.min(high, row.dataset.high);
    if (from === to) setFields(row, { mode: "frozen", value: from });
    else if (from < to) setFields(row, { mode: "range", ...ends(from, to) });
  }
}

// With a thousandth of the range's width, on its own scale, as the finest step.
function ends(low, high) {
  const digits = Math.min(Math.max(Math.ceil(Math.log10(Math.max(-low, high) / (high - low))) + 3, 3), 15);
  const text = (value) => (Number.isInteger(value) ? value : Number(value.toPrecision(digits)));
  return { low: text(low), high: text(high) };
}

// By half of the range's width, as the rules do.
function reach(row, side) {
  const [scale, back] = row.dataset.log ? [Math.log, Math.exp] : [Number, Number];
  const low = Number(fieldOf(row, "low").value), high = Number(fieldOf(row, "high").value);
  const step = (scale(high) - scale(low)) / 2;
  if (!(step > 0 && step < Infinity)) return;
  if (side < 0) setFields(row, { low: ends(back(scale(low) - step), high).low });
  else setFields(row, { high: ends(low, Math.min(back(scale(high) + step), row.dataset.most ?? Infinity)).high });
}

// Files

function upload(form) {
  const [file] = form.elements.file.files;
  if (!file) return;
  if (file.size <= form.dataset.most) return form.submit();
  one(".notice", form)?.remove();
  const words = `${file.name} is larger than ${form.dataset.mostWords}. Split it, or leave out columns.`;
  form.prepend(make("p", { className: "notice bad", role: "alert" }, words));
}

for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    const form = one("form.drop");
    if (!form) return;
    event.preventDefault();
    form.classList.toggle("over", name === "dragover");
    if (name !== "drop") return;
    form.elements.file.files = event.dataTransfer.files;
    upload(form);
  });
}

// The page's own events

addEventListener("input", ({ target }) => edited(target));

addEventListener("change", ({ target: { form } }) => {
  if (form?.matches(".drop")) upload(form);
  else if (form?.dataset.follows) follow(form);
});

addEventListener("reset", ({ target }) => {
  target.removeAttribute("data-edited");
  for (const row of all(".changed", target)) row.classList.remove("changed");
  one(".echolet-chart canvas")?.remove();
  show();
});

addEventListener("click", async ({ target }) => {
  if (target.dataset.reach) reach(target.closest(".parameter"), Number(target.dataset.reach));
  if (target.dataset.copy) {
    await navigator.clipboard.writeText(document.getElementById(target.dataset.copy).textContent);
    target.textContent = "Copied";
  }
});

const opened = new URL(location.href);
if (opened.searchParams.has("ranges")) takeRanges(JSON.parse(opened.searchParams.get("ranges")));
opened.searchParams.delete("token"); // the cookie has it now
history.replaceState(null, "", opened);
for (const link of all("a[data-fetches]")) {
  link.textContent = "Fitting this trial…";
  redraw(link.href, [link.dataset.fetches]);
}
setTimeout(watch, POLL);
