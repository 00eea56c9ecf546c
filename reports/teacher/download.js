// Saving a table as CSV. Cells are guarded as in schemas/readers/spreadsheet_text.py.

const AT_RISK = /^'*[-=+@ \t\r\n\u00a0]|[ \t\r\n\u00a0]$/;

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${(AT_RISK.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
}

function download(name, rows) {
  const lines = rows.map((row) => row.map(csvCell).join(",") + "\r\n");
  // Without the byte-order mark, Excel would not read the file as UTF-8.
  const url = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  const safeName = name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 100);
  h("a", { href: url, download: `${safeName}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
