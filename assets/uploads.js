// Uploaded files stay in this browser, in IndexedDB. A request names one by its hash, and carries
// the file itself only when the server says that it lacks it.
(() => {
  const MOST_KEPT = 20;
  const lab = ((window.dash_clientside ??= {}).filterlab ??= {});
  const held = new Map();
  const done = (request) => new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = () => reject(request.error);
  });
  let database;

  async function shelf() {
    if (!database) {
      const opening = indexedDB.open("filterlab-uploads");
      opening.onupgradeneeded = () => opening.result.createObjectStore("files", { keyPath: "id" });
      database = done(opening);
    }
    return (await database).transaction("files", "readwrite").objectStore("files");
  }

  async function keep(upload) {
    held.set(upload.id, upload);
    const files = await shelf();
    files.put({ ...upload, used: Date.now() });
    const all = (await done(files.getAll())).sort((a, b) => b.used - a.used);
    for (const { id } of all.slice(MOST_KEPT)) files.delete(id);
    await done(files.transaction);
  }

  async function named(query) {
    const id = new URLSearchParams(query).get("data.upload");
    if (id && !held.has(id)) {
      const found = await shelf().then((files) => done(files.get(id))).catch(() => null);
      if (found) await keep(found).catch(() => {});
    }
    return held.get(id);
  }

  // Sends a request, and again with its upload if need be. `files` go with it in any case.
  async function send(address, request, signal, files = {}) {
    const upload = await named(request.query);
    const attempt = (parts) => {
      let body = JSON.stringify(request);
      if (Object.keys(parts).length) {
        const form = new FormData();
        for (const [name, part] of Object.entries({ request: new Blob([body]), ...parts })) form.append(name, part);
        body = form;
      }
      return fetch(address, { method: "POST", headers: { "Upload-Key": upload?.key ?? "" }, body, signal });
    };
    const response = await attempt(files);
    return response.headers.has("Upload-Wanted") && upload ? attempt({ ...files, upload: upload.blob }) : response;
  }

  async function open(kind, file) {
    document.body.dataset.opening = "";
    try {
      // A copy, since the file on disk may change.
      const copy = new File([await file.arrayBuffer()], file.name);
      const response = await lab.session.post(`/_open/${kind}`, { query: lab.session.query() }, { file: copy });
      const { query, upload, content } = await response.json();
      const kept = !upload || await keep({ ...upload, blob: content ? new Blob([content]) : copy }).then(() => true, () => false);
      const onData = kind === "data" || /(^|&)data\.upload=(%22%22)?(&|$)/.test(query);
      lab.session.follow(onData ? "/data" : location.pathname, query);
      if (!kept) alert("This browser has not let FilterLab store the file, so a reload will lose it.");
    } catch (error) {
      lab.page.say(error.message);
    } finally {
      delete document.body.dataset.opening;
    }
  }

  function choose(kind) {
    const input = Object.assign(document.createElement("input"), { type: "file" });
    if (kind === "experiment") input.accept = ".toml,.txt";
    input.onchange = () => input.files[0] && open(kind, input.files[0]);
    input.click();
  }

  const paste = (text) => text.trim() && open("data", new File([text], "pasted table"));

  addEventListener("click", ({ target }) => {
    const kind = target.closest?.("[data-open]")?.dataset.open;
    if (kind === "pasted") paste(document.getElementById("pasted").value);
    else if (kind) choose(kind);
  });
  addEventListener("paste", (event) => {
    if (location.pathname !== "/data" || event.target.closest?.("input, textarea")) return;
    const text = event.clipboardData.getData("text/plain"), [file] = event.clipboardData.files;
    if (text) paste(text);
    else if (file) open("data", file);
  });
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", (event) => {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault();
    open(/\.toml$/i.test(file.name) ? "experiment" : "data", file);
  });

  lab.uploads = { send };
})();
