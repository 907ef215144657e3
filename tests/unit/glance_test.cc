#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/unit/fixtures.h"
#include "tests/unit/shortcuts.h"

namespace seam {
namespace {

using ::testing::UnorderedElementsAre;

std::vector<std::string> NamesIn(std::string_view sql) {
  std::vector<std::string> names;
  const std::vector<Question> questions = Glance(sql, SparkDialect(), "db").value();
  names.reserve(questions.size());
  for (const Question& question : questions) names.push_back(question.name.ToString());
  return names;
}

TEST(Glance, FindsTablesAndFunctions) {
  EXPECT_THAT(NamesIn("WITH c AS (SELECT * FROM c) SELECT mine(x), extract(year FROM d) FROM c, o.`T` t "
                      "JOIN (SELECT 1 FROM u) v ON true WHERE s = 'FROM no' -- FROM none"),
              UnorderedElementsAre("db.c", "o.t", "db.u", ".mine"));
}

TEST(Glance, LeavesAllElseToThePlanner) {
  for (const char* sql : {"INSERT INTO t SELECT 1", "SELECT * FROM IDENTIFIER('t')", "SELECT * FROM ${t}",
                          "SELECT * FROM t LATERAL VIEW f(x) y", "SELECT 1 /* /* */ FROM t", "SELECT db.f(1)"}) {
    EXPECT_FALSE(Glance(sql, SparkDialect(), "db")) << sql;
  }
}

// The twin queries, with a few words swapped or left out at random, on tables that are not enrolled.
TEST(Glance, AsksWhateverThePlannerWould) {
  std::vector<std::vector<std::string>> queries;
  std::ifstream file(SEAM_SOURCE_DIR "/tests/system/twin_queries.sql");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("SELECT") || line.starts_with("WITH")) queries.push_back(absl::StrSplit(line, ' '));
  }
  const Snapshot snapshot(1, {});
  std::mt19937 random(1);
  int glanced = 0;
  for (int i = 0; i < 10'000; ++i) {
    std::vector<std::string> words = queries[i % queries.size()];
    const std::vector<std::string>& other = queries[random() % queries.size()];
    for (size_t edits = random() % 3; edits > 0; --edits)
      words[random() % words.size()] = random() % 3 == 0 ? "" : other[random() % other.size()];
    const std::string sql = absl::StrJoin(words, " ");
    const Dialect& dialect = random() % 2 == 0 ? SparkDialect() : HiveDialect();
    glanced += Glance(sql, dialect, "db") && Parse(sql, dialect.lexical).ok() ? 1 : 0;
    ASSERT_EQ(FaultOfShortcuts(sql, snapshot, dialect), "") << sql;
  }
  EXPECT_GT(glanced, 2'000);
}

}  // namespace
}  // namespace seam
