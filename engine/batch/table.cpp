#include "engine/batch/table.h"

#include <algorithm>
#include <array>

#include "engine/batch/csv.h"
#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/library/input_folder.h"

namespace gesso {
namespace {

using IsColumn = std::function<bool(const std::string&)>;

void addRow(Table& table, TableRow row) {
  if (table.rows.size() == mostBatchJobs)
    throw badInput("{} has more than {} rows. Split it.", table.source, mostBatchJobs);
  table.rows.push_back(std::move(row));
}

void requireFewColumns(const Table& table) {
  if (table.columns.size() > mostTableColumns)
    throw badInput("{} has more than {} columns. Remove some.", table.source, mostTableColumns);
}

Table withRows(Table table, std::string_view remedy) {
  if (table.rows.empty()) throw badInput("{} gives no job. {}", table.source, remedy);
  return table;
}

// Calls `take` with each line that is not blank, and its number.
void forEachLine(std::string_view text,
                 const std::function<void(std::string_view, std::size_t)>& take) {
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    if (const std::string_view line = trimmed(text.substr(0, end)); !line.empty())
      take(line, number);
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
}

struct Header {
  char separator = 0;
  std::size_t rowNumber = 1;
};

Header findHeader(std::string_view text, const IsColumn& isColumn) {
  constexpr std::size_t lastRow = 20;
  constexpr std::size_t searchedBytes = 1 << 20;
  Header best;
  std::pair<std::ptrdiff_t, std::size_t> bestScore;
  // A lone column comes first, so that the commas in its cells are text.
  for (const char separator : {'\0', ',', ';', '\t', '|'}) {
    CsvReader reader(text.substr(0, searchedBytes), separator);
    for (auto cells = reader.next(); cells && reader.rowNumber() <= lastRow;
         cells = reader.next()) {
      cells->resize(std::min(cells->size(), mostTableColumns + 1));
      const auto known = std::ranges::count_if(*cells, isColumn, &CsvCell::text);
      // With no known cell, the widest first row is the one to complain of.
      const bool counts = known > bestScore.first ||
                          (known == bestScore.first && reader.rowNumber() == best.rowNumber);
      if (!counts || std::pair(known, cells->size()) <= bestScore) continue;
      bestScore = {known, cells->size()};
      best = {separator, reader.rowNumber()};
    }
  }
  return best;
}

bool repeatsHeader(const Table& table, const std::vector<CsvCell>& cells) {
  return cells.size() > 1 && cells.size() >= table.columns.size() &&
         std::ranges::equal(table.columns, std::span(cells).first(table.columns.size()), {},
                            lowerAscii, [](const CsvCell& cell) { return lowerAscii(cell.text); });
}

// The end of a table that was copied from a chat or a web page.
bool isCodeFence(const std::vector<CsvCell>& cells) {
  return cells.size() == 1 && cells.front().text == "```";
}

TableRow rowOf(const Table& table, std::vector<CsvCell> cells, std::size_t number) {
  TableRow row{number, std::vector<std::optional<std::string>>(table.columns.size())};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].text.empty()) continue;
    if (i >= table.columns.size() || table.columns[i].empty()) {
      throw badInput(
          "{}, row {}, column {}: {} has no heading. Give it one, or put the cell before it in "
          "double quotes if they belong together.",
          table.source, number, i + 1, inQuotes(cells[i].text));
    }
    row.cells[i] = std::move(cells[i].text);
  }
  return row;
}

Table parseCsv(std::string_view text, const std::string& source, const IsColumn& isColumn) {
  const Header header = findHeader(text, isColumn);
  Table table{source};
  CsvReader reader(text, header.separator);
  while (std::optional<std::vector<CsvCell>> cells = reader.next()) {
    if (reader.leftAQuoteOpen())
      throw badInput("{}, row {}: a double quote is never closed. Close it, or write it twice.",
                     source, reader.rowNumber());
    while (!cells->empty() && cells->back().text.empty()) cells->pop_back();
    if (reader.rowNumber() == header.rowNumber) {
      for (const CsvCell& cell : *cells) table.columns.emplace_back(trimmed(cell.text));
      requireFewColumns(table);
    } else if (reader.rowNumber() > header.rowNumber && !cells->empty() &&
               !repeatsHeader(table, *cells) && !isCodeFence(*cells)) {
      addRow(table, rowOf(table, std::move(*cells), reader.rowNumber()));
    }
  }
  return table;
}

void addObject(Table& table, const Json& object, std::size_t number) {
  if (!object.is_object())
    throw badInput(R"({}, row {} is not a JSON object. Write each job as in {{"seed": 7}}.)",
                   table.source, number);
  TableRow row{number};
  for (const auto& [name, value] : object.items()) {
    const auto column = static_cast<std::size_t>(
        std::ranges::find(table.columns, lowerAscii(trimmed(name)), lowerAscii) -
        table.columns.begin());
    if (column == table.columns.size()) table.columns.emplace_back(trimmed(name));
    requireFewColumns(table);
    if (value.is_structured())
      throw badInput("{}: a list or an object is no value. Write a text or a number.",
                     table.placeOf(row, column));
    row.cells.resize(table.columns.size());
    if (!value.is_null())
      row.cells[column] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  addRow(table, std::move(row));
}

Table parseJsonRows(std::string_view text, const std::string& source) {
  Table table{source};
  if (trimmed(text).starts_with('[')) {
    for (const Json& object : parseJson(text, source))
      addObject(table, object, table.rows.size() + 1);
  } else {
    forEachLine(text, [&](std::string_view line, std::size_t number) {
      addObject(table, parseJson(line, formatted("{}, row {}", source, number)), number);
    });
  }
  for (TableRow& row : table.rows) row.cells.resize(table.columns.size());
  return table;
}

}  // namespace

std::string Table::placeOf(const TableRow& row, std::size_t column) const {
  if (row.number == 0) return source;
  return formatted("{}, row {}, column {}", source, row.number, inQuotes(columns.at(column)));
}

Table parseTable(std::string_view bytes, const std::string& source, const IsColumn& isColumn) {
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0"))
    throw badInput("{} is a workbook. Save its sheet as CSV.", source);
  const std::string text = decodeText(bytes);
  const bool isJson = trimmed(text).starts_with('{') || lowerAscii(source).ends_with(".json");
  return withRows(isJson ? parseJsonRows(text, source) : parseCsv(text, source, isColumn),
                  "Put the names of the columns in one row, and a job in each row under it.");
}

Table parsePromptList(std::string_view bytes, const std::string& source) {
  Table table{source, {"prompt"}};
  forEachLine(decodeText(bytes), [&](std::string_view line, std::size_t number) {
    addRow(table, {number, {std::string(line)}});
  });
  return withRows(std::move(table), "Write one prompt a line.");
}

Table tableOfImages(const Path& folder, const Path& inputFolder) {
  Table table{folder.string(), {"image"}};
  const Path prefix = folder.lexically_relative(inputFolder);
  for (const std::string& name : listImages(folder)) {
    if (!isLatentFile(name)) addRow(table, {0, {(prefix / name).lexically_normal().string()}});
  }
  return withRows(std::move(table), "Name a folder of PNG, JPEG, WebP, TIFF or EXR files.");
}

}  // namespace gesso
