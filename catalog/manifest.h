// What a merged month holds. It is stored beside the layout and read on demand, since it grows with the hours.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "catalog/statistics.h"
#include "catalog/table.h"

namespace seam {

struct Tally {
  int64_t rows = 0;
  std::string checksum;

  friend bool operator==(const Tally&, const Tally&) = default;
};

// By logical partition.
using Tallies = std::map<Partition, Tally>;

struct Manifest {
  Tallies partitions;           // Masked and empty ones included.
  std::vector<Column> columns;  // Those that the checksums cover. None for a month merged by hand.
  // The rest is 0 unless a job of seam's wrote the month.
  int64_t copied_us = 0;  // When that job began, since the epoch.
  int64_t files = 0;
  int64_t bytes = 0;

  std::vector<FileStatistics> statistics;  // Of every data file, or of none.
};

}  // namespace seam
