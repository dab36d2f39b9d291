// The tabs beside that of the graph.

function reportCell(view, content, isNumber) {
  if (typeof content !== "string") {
    return element("td", { className: "name" }, element("div", {}, functionLink(view, content.name)), content.remark && element("p", { className: "hint remark" }, content.remark));
  }
  if (content === "hot" || content === "cold") return element("td", { className: "text" }, element("span", { className: `mark ${content}` }, content));
  return cell(content, isNumber ? "" : "text");
}

function reportTable(view, { caption, columns, numbers, rows, more }, matches) {
  const wanted = (row) => !matches || row.every((content) => typeof content === "string") || row.some((content) => typeof content !== "string" && matches(content.name));
  return [
    caption && element("h3", {}, caption),
    element("div", { className: "rows" }, element("table", { className: "figures" },
      element("thead", {}, element("tr", {}, columns.map((label, i) => element("th", { className: i < numbers ? "" : "text", scope: "col" }, label)))),
      element("tbody", {}, rows.filter(wanted).map((row) => element("tr", {}, row.map((content, i) => reportCell(view, content, i < numbers))))))),
    more && element("p", { className: "hint" }, `The list ends after ${number(rows.length)} rows.`),
  ];
}

function drawReport(view, report, matches) {
  byId("report").className = report.id;
  fill(byId("report"), [element("div", {}, report.sections.map((section) => element("section", {},
    element("h2", {}, section.title),
    section.facts && element("dl", {}, facts(section.facts)),
    (section.warnings ?? []).map((text) => element("p", { className: "warning" }, text)),
    (section.text ?? []).map((text) => element("p", {}, text)),
    (section.tables ?? []).flatMap((table) => reportTable(view, table, matches)))))]);
}
