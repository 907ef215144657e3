#include "rewriter/splice.h"

#include <algorithm>
#include <map>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "rewriter/branches.h"
#include "rewriter/lost_hours.h"
#include "rewriter/projection.h"

namespace seam {
namespace {

// How many parts of a column or star name the table with its database: 2 for db.t.col, 3 for catalog.db.t.col, or 0.
size_t QualifierLength(const Expr& reference, const Layout& layout, const Dialect& dialect) {
  const std::vector<std::string>& parts = reference.name.parts;
  const size_t usable = parts.size() - (reference.kind == Expr::Kind::kColumn ? 1 : 0);
  const size_t database = usable >= 3 && parts.front() == dialect.default_catalog ? 1 : 0;
  const bool names_table =
      usable >= database + 2 && parts[database] == layout.name.database && parts[database + 1] == layout.name.table;
  return names_table ? database + 2 : 0;
}

// A subquery has no database, so db.t.col must lose it. Where t is also the name of something else in the statement,
// the table gets a name of its own, which this returns.
absl::StatusOr<std::string> Requalify(const Layout& layout, const Analysis& analysis, const Context& context,
                                      std::vector<Edit>& edits) {
  const auto [first, last] = analysis.relation_names.equal_range(layout.name.table);
  const auto is_this_table = [&](const auto& entry) {
    return entry.second != nullptr && context.FindEnrolled(entry.second->name) == &layout;
  };
  const auto qualifier_length = [&](const Expr* each) { return QualifierLength(*each, layout, context.dialect); };
  if (std::none_of(first, last, is_this_table) || std::ranges::none_of(analysis.references, qualifier_length))
    return "";

  const bool shared = !std::all_of(first, last, is_this_table);
  const std::string alias =
      QuoteName(shared ? absl::StrCat(layout.name.database, "__", layout.name.table) : layout.name.table);
  for (const Expr* reference : analysis.references) {
    const Name& name = reference->name;
    if (const size_t length = qualifier_length(reference); length > 0) {
      edits.push_back({{name.spans.front().begin, name.spans[length - 1].end}, alias});
    } else if (shared && name.parts.size() > (reference->kind == Expr::Kind::kColumn ? 1 : 0) &&
               name.parts.front() == layout.name.table) {
      return Refusal(layout,
                     absl::StrCat("this statement calls it both ", layout.name, " and ", layout.name.table,
                                  ", and has another relation of that name"),
                     "Give the table an alias");
    }
  }
  return shared ? alias : "";
}

absl::Status CheckSpliceable(const TableRead& read, const Analysis& analysis, const Dialect& dialect) {
  const Layout& layout = *read.layout;
  constexpr std::string_view kUseSubquery = "Use a subquery that selects from the table in its place";
  if (read.ref->position == TableRef::Position::kArgument) {
    return Refusal(layout, "an enrolled table cannot be the argument of a table function", kUseSubquery);
  }
  if (read.ref->has_options) {
    return Refusal(layout, "an enrolled table takes no reader options and no time travel", "Leave the clause out");
  }
  if (!read.ref->sample.empty() && !dialect.samples_subqueries) {
    return Refusal(layout, "this engine cannot apply TABLESAMPLE to an enrolled table", "Filter on rand() instead");
  }
  for (const Expr* reference : analysis.references) {
    for (const std::string& part : reference->name.parts) {
      if (part != "_metadata" && part != "input__file__name" && part != "block__offset__inside__file") continue;
      return Refusal(layout, absl::StrCat("the virtual column ", part, " is not available on an enrolled table"),
                     "Use input_file_name() where the engine has it, or ask the engine directly");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Edit>> SpliceLogicalTables(const Query& query, const Analysis& analysis,
                                                      const Context& context, std::string_view sql) {
  std::vector<Edit> edits;
  std::map<const Layout*, std::string> own_aliases;
  for (const TableRead& read : analysis.reads) {
    if (read.layout == nullptr || !read.layout->NeedsRewrite()) continue;
    const Layout& layout = *read.layout;
    const TableRef& ref = *read.ref;
    ABSL_RETURN_IF_ERROR(CheckSpliceable(read, analysis, context.dialect));
    const std::vector<const MergedMonth*> months = ProjectInclusive(read.filter, layout);
    ABSL_RETURN_IF_ERROR(CheckLostHours(query, layout, months, context.dialect));
    if (!own_aliases.contains(&layout)) {
      ABSL_ASSIGN_OR_RETURN(own_aliases[&layout], Requalify(layout, analysis, context, edits));
    }

    const bool is_term = ref.position == TableRef::Position::kTableTerm;
    edits.push_back({ref.span, absl::StrCat(is_term ? "SELECT * FROM (" : "(",
                                            LogicalTableSql(layout, context.dialect, months, read.filter, sql), ")")});
    if (ref.has_alias) continue;
    const std::string& own = own_aliases[&layout];
    const uint32_t end = std::max(ref.span.end, ref.sample.end);
    edits.push_back({{end, end}, absl::StrCat(" ", own.empty() ? QuoteName(layout.name.table) : own, " ")});
  }
  return edits;
}

}  // namespace seam
