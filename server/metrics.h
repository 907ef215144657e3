// Prometheus metrics. docs/operations.md lists them.
#pragma once

#include <memory>
#include <string>

#include "absl/time/time.h"
#include "server/statement_log.h"

namespace seam {

struct Proxy;
struct Site;

class Metrics {
 public:
  Metrics();
  ~Metrics();

  // Thread-safe. `added` runs from reading a statement to passing it on.
  void NoteStatement(Action action, absl::Duration added);
  void NoteShadowed(Action action);

  // In the text format. For the I/O thread only.
  std::string Render(const Proxy& proxy) const;

 private:
  struct Totals;
  const std::unique_ptr<Totals> totals_;
};

// The jobs that should have finished their clean-up, or emptied their quarantine, `grace` ago.
int CountOverdue(const Site& site, absl::Duration grace);

}  // namespace seam
