// The server renders every page. This uploads files and keeps pages current; each part is switched on by a
// data- attribute. Text from a file only ever reaches the page through the server's templates or textContent.

const REFRESH_MS = 3000;
const RETRY_MS = 3000;

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/** Makes `old` like `fresh` and keeps the nodes that it can, so that focus and scrolling survive. */
function morph(old, fresh) {
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  olds.slice(freshes.length).forEach((node) => node.remove());
  freshes.forEach((next, index) => {
    const node = olds[index];
    if (!node) old.append(next);
    else if (node.isEqualNode(next)) return;
    else if (node.nodeName !== next.nodeName || !node.attributes) node.replaceWith(next);
    else {
      node.getAttributeNames().filter((name) => !next.hasAttribute(name)).forEach((name) => node.removeAttribute(name));
      for (const { name, value } of next.attributes) node.setAttribute(name, value);
      morph(node, next);
    }
  });
}

/** The element of the page at `url` that has this one's id. */
async function counterpart(element, url) {
  const reply = await fetch(url).catch(() => null);
  if (reply?.redirected) location.reload();
  return reply?.ok ? parse(await reply.text()).getElementById(element.id) : null;
}

async function update(element, url) {
  const fresh = await counterpart(element, url);
  if (fresh) morph(element, fresh);
}

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

function uploads(form) {
  const [input, zone, sending, notice] = ["[type=file]", ".drop", ".sending", ".notice.bad"].map((it) => form.querySelector(it));
  const [bar, status] = ["progress", "[role=status]"].map((it) => sending.querySelector(it));
  let request = null;

  function rest(complaint = "") {
    [request, input.value, zone.hidden, sending.hidden, notice.hidden] = [null, "", false, true, !complaint];
    notice.querySelector("p").textContent = complaint;
  }

  function send(file) {
    if (!file || request) return;
    if (!form.reportValidity()) return rest("Choose the values above first, then the file.");
    if (file.size > form.dataset.limit) return rest(`The file has ${size(file.size)}, and the limit is ${size(form.dataset.limit)}. Split it into smaller files.`);
    const query = new URLSearchParams({ target: form.dataset.upload, file_name: file.name });
    for (const [name, value] of new FormData(form)) if (value) query.append("set", `${name.slice("set.".length)}=${value}`);

    // fetch does not report an upload's progress.
    request = new XMLHttpRequest();
    request.open("POST", `/new?${query}`);
    request.responseType = "document";
    request.upload.onprogress = ({ loaded, total }) => {
      [bar.max, bar.value] = [total, loaded];
      status.textContent = loaded < total ? `${size(loaded)} of ${size(total)}` : "Reading the first rows…";
    };
    request.onabort = () => rest();
    request.onerror = () => rest("The upload broke off. Check your connection, and try again.");
    request.onload = ({ target: { status, response } }) => {
      if (status === 201) location.assign(request.getResponseHeader("Location"));
      // The session has ended, and the answer is the page to sign in.
      else if (status < 300) location.reload();
      else rest(`${file.name} was not taken. ${response?.querySelector("main p")?.textContent ?? `The server answered ${status}.`}`);
    };
    [zone.hidden, sending.hidden, notice.hidden] = [true, false, true];
    [sending.querySelector("strong").textContent, status.textContent] = [file.name, "Uploading…"];
    bar.removeAttribute("value");
    sending.querySelector("button").focus();
    request.send(file);
  }

  input.addEventListener("change", () => send(input.files[0]));
  form.addEventListener("submit", (event) => event.preventDefault());
  sending.querySelector("button").addEventListener("click", () => request?.abort());
  form.querySelector("[data-example]")?.addEventListener("click", async (event) => {
    event.preventDefault();
    const { href, download } = event.currentTarget;
    send(new File([await (await fetch(href)).blob()], download));
  });
  // The whole window takes the drop: beside the zone, the browser would leave the page and open the file.
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("dragging", name === "dragover");
      if (name === "drop") send(event.dataTransfer.files[0]);
    });
  }
}

/** One menu's entries may depend on another's value. */
function dependentMenus(menus) {
  menus.addEventListener("change", async ({ target: changed }) => {
    const controls = all("[name]", menus);
    const query = new URLSearchParams(controls.map(({ name, value }) => [name, value]));
    const fresh = controls.length > 1 && (await counterpart(menus, `${menus.dataset.menus}?${query}`));
    for (const [index, next] of fresh ? all("[name]", fresh).entries() : []) {
      const control = all("[name]", menus)[index];
      if (control !== changed && control.textContent !== next.textContent) control.replaceWith(next);
    }
  });
}

function matching(form) {
  const menus = all(".matching select", form);
  // The columns shown are those of the old reading, so a new one comes first.
  form.addEventListener("submit", (event) => {
    const reading = document.querySelector("#reading");
    const isNew = (menu) => form.elements[menu.name] && form.elements[menu.name].value !== menu.value;
    if (event.submitter?.hasAttribute("formaction") || !all("select", reading).some(isNew)) return;
    event.preventDefault();
    reading.requestSubmit();
  });
  function showColumn(menu) {
    const head = menu.closest("th");
    for (const row of head.closest("table").rows) row.cells[head.cellIndex].classList.toggle("left-out", !menu.value);
    const [textContent, className] = menu.value ? ["Matched", "good"] : ["Not imported", "calm"];
    Object.assign(head.querySelector("small"), { textContent, className });
  }
  function showFields() {
    for (const chip of all("[data-field]", form)) {
      const isMatched = menus.some((menu) => menu.value === chip.dataset.field);
      chip.className = isMatched ? "good" : "required" in chip.dataset ? "bad" : "calm";
      chip.lastElementChild.textContent = isMatched ? " is matched" : " has no column";
    }
  }
  for (const menu of menus) {
    menu.addEventListener("change", () => {
      showColumn(menu);
      showFields();
    });
  }
  showFields();
}

/** Replacements that are typed but not applied would be lost by starting the import. */
function mending(form) {
  function showButtons() {
    const isMending = all("input", form).some((input) => (input.type === "checkbox" ? input.checked : input.value));
    all("[data-if-mending]").forEach((button) => (button.hidden = !isMending));
    all("[data-unless-mending]").forEach((button) => (button.hidden = isMending));
  }
  form.addEventListener("input", showButtons);
  for (const button of all("[data-suggest]", form)) {
    button.addEventListener("click", () => {
      Object.assign(button.nextElementSibling, { value: button.dataset.suggest }).focus();
      showButtons();
    });
  }
}

function follow(meter) {
  const offline = document.getElementById("offline");
  let events = null;
  // A browser opens only six connections to a server, so a tab that nobody sees gives its one back.
  function connect() {
    events?.close();
    if (document.hidden) return;
    events = new EventSource(meter.dataset.events);
    events.onmessage = ({ data }) => {
      offline.hidden = true;
      morph(meter, parse(data).body);
    };
    events.addEventListener("ended", () => {
      events.close();
      location.reload();
    });
    events.onerror = () => {
      offline.hidden = false;
      // It tries again by itself, unless the server refused it; then the page will say why.
      if (events.readyState === EventSource.CLOSED) setTimeout(() => location.reload(), RETRY_MS);
    };
  }
  document.addEventListener("visibilitychange", connect);
  connect();
}

function loadLater(section) {
  update(section, section.dataset.load);
  section.addEventListener("click", (event) => {
    const link = event.target.closest(".pager a");
    if (!link) return;
    event.preventDefault();
    section.dataset.load = link.href;
    update(section, link.href);
  });
}

function refresh(section) {
  setTimeout(async () => {
    if (!document.hidden) await update(section, section.dataset.load ?? location.href);
    refresh(section);
  }, REFRESH_MS);
}

function filters(form) {
  form.addEventListener("change", () => {
    history.replaceState(null, "", `/?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
    update(document.getElementById("imports"), location.href);
  });
}

all("[data-upload]").forEach(uploads);
all("[data-menus]").forEach(dependentMenus);
all("[data-matching]").forEach(matching);
all("#problems").forEach(mending);
all("[data-events]").forEach(follow);
all("[data-load]").forEach(loadLater);
all("[data-refresh]").forEach(refresh);
all("[data-filters]").forEach(filters);

// A pressed button shows that it works, and is not pressed twice.
addEventListener("submit", (event) => {
  if (event.submitter?.ariaBusy) event.preventDefault();
  if (!event.defaultPrevented) event.submitter?.setAttribute("aria-busy", "true");
});
all("[data-slow]").forEach((link) => link.addEventListener("click", () => link.setAttribute("aria-busy", "true")));
// A page that Back brings out of the browser's memory shows a state that has passed.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
