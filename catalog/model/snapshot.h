// Holds the layouts of all enrolled tables at one moment. It is immutable, so readers share it without locks.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "catalog/model/layout.h"

namespace seam {

// Returns whether the table's name starts with seam_stage_ or seam_scratch_.
bool IsScratchTable(const TableName& table);

class Snapshot {
 public:
  using Layouts = std::map<TableName, std::shared_ptr<const Layout>>;

  Snapshot(int64_t version, Layouts layouts);

  int64_t version() const { return version_; }
  const Layouts& layouts() const { return layouts_; }

  // These return null if there is none.
  const Layout* Find(const TableName& table) const;
  // Returns an enrolled table that the stored view reads, preferring one that needs rewriting.
  const Layout* FindBehindView(const TableName& view) const;
  // Returns the layout whose companion, archive, later member, live table or epoch table this is.
  const Layout* FindOwner(const TableName& tier_table) const;
  // Returns the name under which the engine knows the table, which differs only under the view layout.
  const TableName& StoredName(const TableName& table) const;
  // Returns the table that users know this one's rows by: itself, unless it has an owner.
  const TableName& RootOf(const TableName& table) const;
  // Fails if the catalog lacks one.
  absl::StatusOr<std::vector<const Layout*>> MembersOf(const Layout& root) const;

  // Returns whether it is a tier, a view over all tiers, or a scratch table.
  bool IsSeamsOwn(const TableName& table) const;

  // Returns whether a statement with this word (see word_set.h) may name any table that the three Find methods know.
  bool IsKeyWord(std::string_view word) const { return key_words_.contains(word) || key_words_.contains(""); }

 private:
  int64_t version_;
  Layouts layouts_;
  std::map<TableName, const Layout*> views_;
  std::map<TableName, const Layout*> owners_;
  absl::flat_hash_set<std::string> key_words_;
};

}  // namespace seam
