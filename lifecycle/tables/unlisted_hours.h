// Notices a writer that has not followed a table's name to its live table, and does not fail. Kafka Connect's HDFS sink
// is one: it writes its files, and only logs that it cannot add their partition to a view.
#pragma once

#include "absl/status/status.h"
#include "lifecycle/jobs/job_context.h"

namespace seam {

// Under the view layout, this fails if the table's folder has files for an hour that has ended, that is later than all
// of the table's partitions, and that seam has not dropped. Earlier folders may be those of partitions that others have
// dropped.
absl::Status CheckNoUnlistedHours(const JobContext& context, const Layout& layout);

}  // namespace seam
