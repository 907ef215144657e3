// Writes the text of the view over all tiers, for readers that bypass seam. It keeps to what Spark, Hive, Impala and
// Trino's translation of Hive views all read.
//
//   SELECT id, dt FROM db.ev_live WHERE <as in a rewrite>
//   UNION ALL SELECT id, dt FROM db.ev_epoch_<time>
//   UNION ALL SELECT id, original_dt AS dt FROM db.ev_merged WHERE dt = '201801' AND original_dt BETWEEN <its bounds>
//   UNION ALL ...
#pragma once

#include <string>
#include <vector>

#include "catalog/model/layout.h"
#include "rewriter/dialect/dialect.h"

namespace seam {

// Returns the whole table as users see it. Each month has a branch of its own while that fits. Otherwise neighbours
// share one, and readers open them together.
std::string ReaderViewSql(const std::vector<const Layout*>& members, const Dialect& dialect);

// Returns whether the text fits the smallest column that a metastore has for it, in the form that the engine stores.
bool FitsEveryMetastore(const std::string& text, const Layout& root, const Dialect& dialect);

}  // namespace seam
