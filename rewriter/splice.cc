#include "rewriter/splice.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "rewriter/branches.h"
#include "rewriter/lost_hours.h"
#include "rewriter/projection.h"
#include "rewriter/pruning.h"
#include "rewriter/skipping.h"
#include "rewriter/stand_ins.h"

namespace seam {
namespace {

bool MayJoinOnTime(const Analysis& analysis, const Layout& layout) {
  const auto is_time_column = [&layout](const Expr* reference) {
    return reference->kind == Expr::Kind::kColumn && FindColumn(layout.time.columns(), reference->name.parts.back());
  };
  return analysis.has_joins && (analysis.joins_by_name || std::ranges::any_of(analysis.references, is_time_column));
}

// A table that is right as it stands is spliced only to prune it, and only where that cannot get the statement refused.
bool IsWorthSplicing(const TableRead& read, const Restriction& restriction, const Analysis& analysis,
                     const Context& context) {
  const auto may_name_database = [](const Expr* reference) {
    return reference->name.parts.size() > (reference->kind == Expr::Kind::kColumn ? 2 : 1);
  };
  return !PruningSql(restriction, *read.layout, context.dialect, Level::kPartitions, /*follows_time_column=*/true)
              .empty() &&
         std::ranges::none_of(analysis.references, may_name_database) &&
         StandIns(analysis, context).Add(*read.ref, read.layout->name, "").ok();
}

}  // namespace

absl::StatusOr<std::vector<Edit>> SpliceLogicalTables(const Query& query, const Analysis& analysis,
                                                      const Context& context, std::string_view sql) {
  StandIns stand_ins(analysis, context);
  for (const TableRead& read : analysis.reads) {
    if (read.layout == nullptr) continue;
    const Layout& root = *read.layout;
    const Restriction restriction = Restrict(read.full_filter, root, context.dialect, sql);
    if (!root.NeedsRewrite() && !IsWorthSplicing(read, restriction, analysis, context)) continue;
    ABSL_ASSIGN_OR_RETURN(const std::vector<const Layout*> members, context.snapshot.MembersOf(root));
    std::vector<std::string> parts;
    absl::Status is_exact;
    for (const Layout* member : members) {
      if (context.clearance.only_member && context.clearance.only_member != member->name) continue;
      const Filter filter = member->ShowsTimeColumns() ? read.filter : Filter();
      std::vector<const MergedMonth*> months = ProjectInclusive(filter, *member);
      SkipMonths(restriction, *member, context, months);
      const Surroundings surroundings{context.CatalogPrefix(), context.dialect.misplaces_runtime_filters &&
                                                                   member->ShowsTimeColumns() &&
                                                                   MayJoinOnTime(analysis, *member)};
      parts.push_back(VisibleRowsSql(
          root, *member, LogicalTableSql(*member, context.dialect, months, filter, restriction, sql, surroundings)));
      is_exact.Update(CheckLostHours(query, *member, months, context.dialect));
    }
    ABSL_RETURN_IF_ERROR(stand_ins.Add(*read.ref, root.name, absl::StrJoin(parts, " UNION ALL ")));
    ABSL_RETURN_IF_ERROR(is_exact);
  }
  return stand_ins.Finish();
}

absl::StatusOr<std::vector<Edit>> HideOwnColumns(const Analysis& analysis, const Context& context) {
  StandIns stand_ins(analysis, context);
  for (const TableRead& read : analysis.reads) {
    if (read.layout == nullptr) continue;
    const Layout& layout = *read.layout;
    const std::vector<Column> stored = layout.Columns();
    const std::vector<Column> visible = layout.VisibleColumns();
    // The engine takes an identity field's name for its partition column, which may have another type.
    const auto type_at_engine = [&stored](const Column& column) {
      return stored[*FindColumn(stored, column.name)].type;
    };
    const bool has_more = layout.has_original_column || stored != visible;
    if (!(has_more && analysis.selects_all_columns) &&
        std::ranges::equal(visible, visible, {}, &Column::type, type_at_engine))
      continue;
    const auto add = [&](std::string* out, const Column& column) {
      const std::string name = QuoteName(column.name);
      *out += type_at_engine(column) == column.type ? name : absl::StrCat(Cast(name, "", column.type), " AS ", name);
    };
    ABSL_RETURN_IF_ERROR(stand_ins.Add(*read.ref, layout.name,
                                       absl::StrCat("SELECT ", absl::StrJoin(visible, ", ", add), " FROM ",
                                                    context.CatalogPrefix(), QuoteName(layout.name))));
  }
  return stand_ins.Finish();
}

}  // namespace seam
