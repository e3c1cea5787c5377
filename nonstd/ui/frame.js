// Browser behaviour that Streamlit's widgets lack. The listeners are installed once per tab.
if (!window.nonstdFrame) {
  window.nonstdFrame = true;

  // Ignore the second click of a double click: another button may now be under the pointer.
  const BUTTON = "[data-testid=stButton] button, [data-testid=stFormSubmitButton] button";
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest(BUTTON)) event.stopPropagation();
  }, true);

  // A live text input is submitted after a debounce and before unload, by simulating Ctrl+Enter.
  const DEBOUNCE_MS = 350;
  let pendingInput = null, lastInput = null, timer;
  const submitInput = () => {
    const keys = { key: "Enter", keyCode: 13, charCode: 13, ctrlKey: true, bubbles: true };
    for (const type of ["keydown", "keypress"]) {
      pendingInput?.dispatchEvent(new KeyboardEvent(type, keys));
    }
    pendingInput = null;
  };
  document.addEventListener("input", (event) => {
    if (!event.target.closest?.("[class*=st-key-live_]") || event.isComposing) return;
    pendingInput = lastInput = event.target;
    clearTimeout(timer);
    timer = setTimeout(submitInput, DEBOUNCE_MS);
  });
  window.addEventListener("beforeunload", submitInput);
  window.addEventListener("pagehide", () => {
    // The server may close the session before that callback runs. See runtime/server.py.
    const container = lastInput?.isConnected && lastInput.closest("[class*=st-key-case_text_]");
    if (!container) return;
    const inputId = container.className.match(/st-key-(case_text_\S+)/)[1];
    navigator.sendBeacon("/unload", JSON.stringify({ input_id: inputId, text: lastInput.value }));
  });

  // Plotly deselects a cell on the second click of a double click.
  for (const type of ["mousedown", "mouseup", "click", "dblclick"]) {
    window.addEventListener(type, (event) => {
      if (event.detail > 1 && event.target.closest?.(".js-plotly-plot")) event.stopPropagation();
    }, true);
  }

  // Every drop is handled here, in the capture phase, while its target is still in the document.
  // Files go to the uploader under the pointer, or else to the page's first one.
  const UPLOADER = "[data-testid=stFileUploader]";
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  const readEntry = async (entry) => {
    if (entry.isFile) {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      return [new File([file], entry.fullPath.slice(1), { type: file.type })];
    }
    const reader = entry.createReader(), files = [];
    // A reader returns a directory's entries in batches, and then an empty one.
    for (;;) {
      const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (!entries.length) return files;
      files.push(...(await Promise.all(entries.map(readEntry))).flat());
    }
  };
  window.addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  window.addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    event.stopPropagation();
    const fileInput = event.target.closest?.(UPLOADER)?.querySelector("input[type=file]")
      ?? document.querySelector("[data-testid=stMain] input[type=file]");
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
    let files = [...event.dataTransfer.files];
    // Ends the uploader's highlighting, which its own handler would have done.
    event.target.dispatchEvent(new DragEvent("dragleave", { bubbles: true }));
    if (entries.some((entry) => entry?.isDirectory)) {
      files = (await Promise.all(entries.filter(Boolean).map(readEntry))).flat();
    }
    if (!fileInput) return;
    const transfer = new DataTransfer();
    for (const file of files) transfer.items.add(file);
    fileInput.files = transfer.files;
    fileInput.dispatchEvent(new Event("change", { bubbles: true }));
  }, true);

  // An error or a confirmation prompt is scrolled into the viewport once, when it appears.
  const MESSAGE = "[data-testid=stAlert]:has([data-testid=stAlertContentError]), [class*=st-key-attention_]";
  const revealedTexts = new WeakMap();
  const revealMessages = () => {
    const newMessages = [...document.querySelectorAll(MESSAGE)].filter((message) => {
      const text = message.querySelector("[data-testid=stAlertContainer]")?.textContent;
      return text && revealedTexts.get(message) !== text && revealedTexts.set(message, text);
    });
    for (const message of newMessages.reverse()) message.scrollIntoView({ block: "nearest" });
  };
  new MutationObserver(revealMessages).observe(document.body, { childList: true, subtree: true });

  // Click each hidden download button once, when its file is ready. See runtime/downloads.py.
  const deliveredKeys = new Set();
  new MutationObserver(() => {
    const button = document.querySelector("[class*=st-key-deliver_] button:enabled");
    const key = button?.closest("[class*=st-key-deliver_]").className.match(/deliver_\d+/)[0];
    if (!key || deliveredKeys.has(key)) return;
    deliveredKeys.add(key);
    button.click();
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["class"] });
}
