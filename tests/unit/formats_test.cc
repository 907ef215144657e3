// Records as earlier releases wrote them. Each line of a fixture is a collection, a key and a value.
#include <gtest/gtest.h>

#include <fstream>

#include "absl/strings/str_split.h"
#include "lifecycle/months/move_plan.h"
#include "tests/unit/fixtures.h"

namespace seam {
namespace {

TEST(Formats, TheFirstOpensWhole) {
  const std::map<std::string, Collection> collections = {{"layouts", Collection::kLayouts},
                                                         {"manifests", Collection::kManifests},
                                                         {"jobs", Collection::kJobs},
                                                         {"plans", Collection::kPlans}};
  MemoryStore::Disk disk;
  std::ifstream file(SEAM_SOURCE_DIR "/tests/unit/catalog_v1.tsv");
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, '\t');
    disk.records[{collections.at(fields[0]), fields[1]}] = fields[2];
  }
  const auto catalog = Catalog::Open(std::make_unique<MemoryStore>(disk)).value();
  const Layout& layout = *catalog->snapshot()->layouts().at({"db1", "t0"});
  EXPECT_EQ(layout.months.at(Month(2018, 4)).table.table, "t0_merged");
  EXPECT_TRUE(layout.IsOf({.created = "whenever", .is_marked = true}));
  EXPECT_EQ(catalog->ManifestOf(layout.name, Month(2018, 4)).value().partitions.at({"2018042007"}).rows, 2);

  const auto journal = Journal::Open(*catalog, nullptr).value();
  const std::vector<Job> kept = journal->Jobs([](const Job& job) { return job.quarantined.has_value(); });
  const MovePlan plan = LoadMovePlan(*journal, kept.at(0)).value();
  EXPECT_EQ(plan.outgoing.size(), 2);
  EXPECT_EQ(plan.erasure, Erasure::kQuarantine);
  EXPECT_FALSE(plan.only_masks);
}

}  // namespace
}  // namespace seam
