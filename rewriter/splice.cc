#include "rewriter/splice.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "rewriter/branches.h"
#include "rewriter/lost_hours.h"
#include "rewriter/projection.h"
#include "rewriter/stand_ins.h"

namespace seam {
namespace {

bool MayJoinOnTime(const Analysis& analysis, const Layout& layout) {
  const auto is_time_column = [&layout](const Expr* reference) {
    return reference->kind == Expr::Kind::kColumn && FindColumn(layout.time.columns(), reference->name.parts.back());
  };
  return analysis.has_joins && (analysis.joins_by_name || std::ranges::any_of(analysis.references, is_time_column));
}

}  // namespace

absl::StatusOr<std::vector<Edit>> SpliceLogicalTables(const Query& query, const Analysis& analysis,
                                                      const Context& context, std::string_view sql) {
  StandIns stand_ins(analysis, context);
  for (const TableRead& read : analysis.reads) {
    if (read.layout == nullptr || !read.layout->NeedsRewrite()) continue;
    const Layout& layout = *read.layout;
    const std::vector<const MergedMonth*> months = ProjectInclusive(read.filter, layout);
    const std::string logical = LogicalTableSql(
        layout, context.dialect, months, read.filter, sql,
        {context.CatalogPrefix(), context.dialect.misplaces_runtime_filters && MayJoinOnTime(analysis, layout)});
    ABSL_RETURN_IF_ERROR(stand_ins.Add(*read.ref, layout.name, logical));
    ABSL_RETURN_IF_ERROR(CheckLostHours(query, layout, months, context.dialect));
  }
  return stand_ins.Finish();
}

absl::StatusOr<std::vector<Edit>> HideOriginalColumns(const Analysis& analysis, const Context& context) {
  StandIns stand_ins(analysis, context);
  for (const TableRead& read : analysis.reads) {
    if (read.layout == nullptr || !read.layout->has_original_column || !analysis.selects_all_columns) continue;
    const Layout& layout = *read.layout;
    ABSL_RETURN_IF_ERROR(stand_ins.Add(*read.ref, layout.name,
                                       absl::StrCat("SELECT ", NameList(layout.Columns()), " FROM ",
                                                    context.CatalogPrefix(), QuoteName(layout.name))));
  }
  return stand_ins.Finish();
}

}  // namespace seam
