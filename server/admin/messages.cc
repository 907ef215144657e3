#include "server/admin/messages.h"

#include <google/protobuf/json/json.h>
#include <google/protobuf/util/time_util.h>
#include <utf8_validity.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace seam::api {

std::string Text(std::string_view bytes) {
  std::string text;
  while (true) {
    const size_t valid = utf8_range::SpanStructurallyValid(bytes);
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) return text;
    text += "\uFFFD";
    bytes.remove_prefix(valid + 1);
  }
}

google::protobuf::Timestamp TimestampOf(absl::Time time) {
  return google::protobuf::util::TimeUtil::MillisecondsToTimestamp(absl::ToUnixMillis(time));
}

absl::StatusOr<TableName> TableNamed(std::string_view name) {
  const std::vector<std::string> parts = absl::StrSplit(absl::AsciiStrToLower(name), '.');
  if (parts.size() > 2 || parts.front().empty() || parts.back().empty())
    return absl::InvalidArgumentError(absl::StrCat("'", name, "' is not a table's name, such as sales.ev"));
  return TableName{parts.size() == 2 ? parts.front() : "default", parts.back()};
}

std::string JsonOf(const google::protobuf::Message& message) {
  google::protobuf::json::PrintOptions options;
  options.always_print_fields_with_no_presence = true;
  options.preserve_proto_field_names = true;
  options.unquote_int64_if_possible = true;
  std::string json;
  google::protobuf::json::MessageToJsonString(message, &json, options).IgnoreError();  // All its text is UTF-8.
  return json;
}

admin::v1::Progress LogLine(std::string_view line) {
  admin::v1::Progress progress;
  progress.set_log(Text(line));
  return progress;
}

admin::v1::Progress Outcome(const TableName& table, const absl::StatusOr<std::string>& outcome, size_t done,
                            size_t total) {
  admin::v1::Progress progress;
  progress.set_done(static_cast<int64_t>(done));
  progress.set_total(static_cast<int64_t>(total));
  progress.set_table(Text(table.ToString()));
  progress.set_outcome(Text(outcome.ok() ? *outcome : outcome.status().message()));
  progress.set_failed(!outcome.ok());
  return progress;
}

}  // namespace seam::api
