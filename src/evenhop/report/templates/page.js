"use strict";
{
  const MOST_PRINTED_COLUMNS = 10;
  const SHEET_HEIGHT = 252 * 96 / 25.4; // In pixels: US Letter, which is shorter than A4, less its margins.
  const SHARES = { Verdict: 1.5, Gates: 1.5, "Findings that count": 2, "Main limits": 2 };
  const SPARE = ["note", "also", "minor", "passed"];
  const CHANGES = /^(worse|better|higher|lower)$/;
  const SHORTEST_CUT = 120;
  const NUMBER = /^[+-]?[\d,]*\.?\d+%?$/;
  const FORMULA = /^\s*[=+\-@]|^[\t\r]/;
  const all = (selector) => [...document.querySelectorAll(selector)];
  let openedForPrint = null;

  // A table that is too wide shows each row as a block, so that no column is out of sight.
  function fitTables() {
    const frames = all(".table");
    frames.forEach((frame) => frame.classList.remove("stacked"));
    const isTooWide = openedForPrint
      ? (frame) => frame.querySelector("tr").cells.length > MOST_PRINTED_COLUMNS
      : (frame) => frame.scrollWidth > frame.clientWidth;
    frames.filter(isTooWide).forEach((frame) => frame.classList.add("stacked"));
  }

  const entriesOf = (part) => [...part.querySelectorAll(".entry:not([hidden])")];

  function leaveOut(entry) {
    entry.hidden = true;
    const part = entry.parentElement;
    const tags = [...part.querySelectorAll("[hidden]")].map((each) => each.dataset.tag);
    const kinds = [...new Set(tags)].filter((tag) => !/^(\d*|note|also)$/.test(tag));
    const counts = kinds.map((kind) => `${kind}: ${tags.filter((tag) => tag === kind).length}`).join(", ");
    const line = part.querySelector(".left-out") ?? part.appendChild(document.createElement("div"));
    line.className = "left-out";
    line.textContent = `And ${tags.length} more, on the next sheets${counts && ` (${counts})`}.`;
  }

  // A sentence starts with its subject and ends with its figures, so the middle goes.
  function shorten(text, length) {
    const letters = [...(text.dataset.whole ??= text.textContent)];
    const [start, end] = [letters.slice(0, length / 2), letters.slice(-length / 2)].map((each) => each.join(""));
    text.textContent = `${start} […in full on the next sheets…] ${end}`;
    text.dataset.length = length;
  }

  // Each step takes from the part that is tallest for its share: a spare entry, or any but its first, or else words.
  function makeRoom(sheet) {
    const height = (part) => part.offsetHeight / (SHARES[part.dataset.part] ?? 1);
    const parts = [...sheet.querySelectorAll("dd, .title")].sort((a, b) => height(b) - height(a));
    const lasts = parts.map(entriesOf).filter((entries) => entries.length > 1).map((entries) => entries.at(-1));
    const crowdsOut = (entry) => entry.parentElement.offsetHeight > SHEET_HEIGHT / 3 && CHANGES.test(entry.dataset.tag);
    const spare = lasts.find((entry) => SPARE.includes(entry.dataset.tag) || crowdsOut(entry));
    for (const entry of spare ? [spare] : parts.map((part) => entriesOf(part).at(-1))) {
      const text = entry.lastElementChild;
      const length = Math.floor(0.8 * (text.dataset.length ?? [...text.textContent].length));
      if (lasts.includes(entry)) leaveOut(entry);
      else if (length >= SHORTEST_CUT) shorten(text, length);
      else continue;
      return true;
    }
    return false;
  }

  function fitSheet(sheet) {
    sheet.style.display = "block";
    while (sheet.offsetHeight > SHEET_HEIGHT && makeRoom(sheet));
    sheet.style.display = "";
  }

  function labelCells(table) {
    for (const cell of table.querySelectorAll("td")) {
      cell.dataset.label = table.tHead?.rows[0].cells[cell.cellIndex]?.textContent ?? "";
    }
  }

  function setPrinting(isPrinting) {
    if (isPrinting) openedForPrint ??= all("details:not([open])");
    openedForPrint?.forEach((details) => { details.open = isPrinting; });
    if (!isPrinting) openedForPrint = null;
    fitTables();
  }

  // A spreadsheet would run a cell that starts like a formula. An apostrophe keeps it as text.
  function csvCell(cell) {
    const text = cell.textContent;
    const isFigure = cell.matches("td.figure") && NUMBER.test(text);
    const kept = isFigure ? text.replaceAll(",", "") : FORMULA.test(text) ? `'${text}` : text;
    return `"${kept.replaceAll('"', '""')}"`;
  }

  function save(button, text, type, suffix) {
    const title = button.closest("section, details").querySelector("h2").textContent;
    const words = `${title} ${button.previousElementSibling.textContent}`.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
    const link = document.createElement("a");
    link.download = `${words.slice(0, 10).join("-").slice(0, 80) || "evenhop"}.${suffix}`;
    link.href = URL.createObjectURL(new Blob([text], { type }));
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }

  const actions = {
    saveTable(button) {
      const rows = [...button.closest(".table").querySelector("table").rows];
      const lines = rows.map((row) => `${[...row.cells].map(csvCell).join(",")}\r\n`);
      save(button, `\ufeff${lines.join("")}`, "text/csv", "csv");
    },
    saveFigure(button) {
      const drawing = button.closest("figure").querySelector("svg");
      // XML has no place for control characters, which a name may hold.
      const text = new XMLSerializer().serializeToString(drawing).replace(/[\x00-\x08\x0b\x0c\x0e-\x1f]/g, "\ufffd");
      save(button, text, "image/svg+xml", "svg");
    },
    copy(button) {
      getSelection().selectAllChildren(button.previousElementSibling);
      // Unlike the clipboard's newer interface, this works in a notebook's frame and over plain HTTP.
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    },
    reveal(link) {
      const row = document.getElementById(link.hash.slice(1));
      if (!row) return;
      row.closest("details").open = true;
      fitTables();
      all("tr.sought").forEach((each) => each.classList.remove("sought"));
      row.classList.add("sought");
      row.tabIndex = -1;
      row.focus({ preventScroll: true });
      row.scrollIntoView({ block: "center" });
    },
  };

  function draw(figure) {
    const specification = JSON.parse(figure.querySelector("script").textContent);
    // With `ast`, Vega interprets its expressions, so the page's policy can forbid eval.
    return vegaEmbed(figure.querySelector(".chart"), specification, { renderer: "svg", actions: false, ast: true });
  }

  for (const control of all("[data-action]")) {
    control.addEventListener("click", (event) => {
      event.preventDefault();
      actions[control.dataset.action](control);
    });
  }
  addEventListener("resize", fitTables);
  addEventListener("toggle", fitTables, { capture: true });
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  matchMedia("print").addEventListener("change", (event) => setPrinting(event.matches));
  all(".sheet").forEach(fitSheet);
  all("table").forEach(labelCells);
  fitTables();
  Promise.all(all("figure").map(draw)).then(() => { document.body.dataset.drawn = "true"; });
}
