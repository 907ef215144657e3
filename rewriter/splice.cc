#include "rewriter/splice.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "rewriter/branches.h"
#include "rewriter/lost_hours.h"
#include "rewriter/projection.h"
#include "rewriter/stand_ins.h"

namespace seam {

absl::StatusOr<std::vector<Edit>> SpliceLogicalTables(const Query& query, const Analysis& analysis,
                                                      const Context& context, std::string_view sql) {
  StandIns stand_ins(analysis, context);
  for (const TableRead& read : analysis.reads) {
    if (read.layout == nullptr || !read.layout->NeedsRewrite()) continue;
    const Layout& layout = *read.layout;
    const std::vector<const MergedMonth*> months = ProjectInclusive(read.filter, layout);
    const std::string logical =
        LogicalTableSql(layout, context.dialect, months, read.filter, sql, context.CatalogPrefix());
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
