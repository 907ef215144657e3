#include "server/variables.h"

#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "grammar/parser.h"

namespace seam {
namespace {

constexpr size_t kMostVariables = 200;

// The innermost references, with their braces.
std::set<std::string> ReferencesIn(std::string_view sql) {
  std::set<std::string> references;
  for (size_t begin = sql.find("${"); begin != std::string_view::npos; begin = sql.find("${", begin + 2)) {
    const size_t end = sql.find_first_of("}$ \t\r\n", begin + 2);
    if (end != std::string_view::npos && sql[end] == '}' && end > begin + 2)
      references.emplace(sql.substr(begin, end + 1 - begin));
  }
  return references;
}

// The brackets keep the value's own spaces.
Async<absl::StatusOr<std::string>> ValueOf(EngineLink& engine, const hs2::ExecuteRequest& request,
                                           std::string reference) {
  const std::string name = reference.substr(2, reference.size() - 3);
  for (const std::string& key : {name, name.substr(name.find(':') + 1)}) {
    if (request.overlay.contains(key)) co_return request.overlay.at(key);
  }
  absl::StatusOr<ResultSet> result =
      co_await engine.Execute(request.session, "SET hivevar:seam_value=[" + reference + "]");
  // Spark answers with the value; Hive has to be asked.
  if (result.ok() && result->rows.empty()) result = co_await engine.Execute(request.session, "SET hivevar:seam_value");
  if (absl::IsUnauthenticated(result.status())) co_return result.status();
  const std::string line = result.ok() && !result->rows.empty() ? result->rows.front().back().value_or("") : "";
  const size_t open = line.find('[');
  if (open != std::string::npos && line.ends_with(']')) co_return line.substr(open + 1, line.size() - open - 2);
  co_return absl::UnimplementedError(absl::StrCat("the engine will not tell seam the value of ", reference,
                                                  ", which may name an enrolled table. Write the value itself."));
}

}  // namespace

Async<absl::StatusOr<std::string>> SubstituteVariables(EngineLink& engine, const hs2::ExecuteRequest& request) {
  std::string sql = request.statement;
  std::set<std::string> asked;
  while (true) {
    std::map<std::string, std::string> values;
    for (const std::string& reference : ReferencesIn(sql)) {
      if (!asked.insert(reference).second) continue;  // The engine leaves it as it is.
      if (asked.size() > kMostVariables || sql.size() > kMaxStatementBytes) {
        co_return absl::ResourceExhaustedError(
            absl::StrCat("the statement is too long, or has more than ", kMostVariables, " variables"));
      }
      absl::StatusOr<std::string> value = co_await ValueOf(engine, request, reference);
      if (!value.ok()) co_return value;
      values[reference] = *std::move(value);
    }
    if (values.empty()) co_return sql;
    absl::StrReplaceAll(values, &sql);
  }
}

}  // namespace seam
