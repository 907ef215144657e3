#include "server/session/reply_edits.h"

#include "rewriter/text/engine_errors.h"
#include "wire/protocol.h"
#include "wire/row_codec.h"

namespace seam {
namespace {

template <typename Response>
std::optional<std::string> TranslateAs(const MessageHeader& call, std::string_view reply, const ReplyEdits& edits) {
  std::optional<Response> response = Decode<Response>(reply);
  if (!response) return std::nullopt;
  bool changed = edits.Apply(response->status);
  if constexpr (std::is_same_v<Response, hs2::OperationStatusResponse>) {
    changed |= !response->error_message.empty();
    response->error_message = edits.Translate(response->error_message);
  }
  return changed ? std::optional(EncodeReply(call, *response)) : std::nullopt;
}

}  // namespace

ReplyEdits::ReplyEdits(const Plan& plan, std::shared_ptr<const Pin> pin)
    : filter_(plan.filter), history_(plan.history) {
  if (filter_) pin_ = std::move(pin);
  for (const Layout* layout : plan.tables) {
    if (layout->ShowsTimeColumns() && !layout->time.nested())
      AddName(layout->policy.original_column, layout->time.columns().front().name);
    if (layout->live_table) AddName(layout->live_table->table, layout->name.table);
  }
}

std::string ReplyEdits::Translate(std::string_view message) const {
  return history_ ? TranslateError(message, *history_, names_) : std::string(message);
}

bool ReplyEdits::Apply(hs2::Status& status) const {
  if (status.code != hs2::kError || !history_) return false;
  status.error_message = Translate(status.error_message);
  for (std::string& line : status.info_messages) {
    // A cause is *class:message:index:count. The lines between are its stack.
    const size_t count = line.rfind(':');
    const size_t index = count == std::string::npos || count == 0 ? std::string::npos : line.rfind(':', count - 1);
    if (line.starts_with('*') && index != std::string::npos)
      line = Translate(line.substr(0, index)) + line.substr(index);
  }
  return true;
}

bool ReplyEdits::Apply(hs2::RowSet& rows) const { return filter_ && FilterRows(rows, filter_); }

std::optional<std::string> TranslateReply(const MessageHeader& call, std::string_view reply, const ReplyEdits& edits) {
  if (!edits.changes_errors()) return std::nullopt;
  if (call.method == "GetOperationStatus") return TranslateAs<hs2::OperationStatusResponse>(call, reply, edits);
  const bool may_fail =
      call.method == "ExecuteStatement" || call.method == "FetchResults" || call.method == "GetResultSetMetadata";
  return may_fail ? TranslateAs<hs2::StatusResponse>(call, reply, edits) : std::nullopt;
}

}  // namespace seam
