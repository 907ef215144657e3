#include "rewriter/glance.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "grammar/parser.h"
#include "rewriter/functions.h"

namespace seam {
namespace {

constexpr size_t kLongestGlanced = size_t{64} << 10;

enum class Role : uint8_t {
  kName,
  kQuotedName,
  kSyntax,  // A word after which a parenthesis is no call.
  kAs,
  kSelect,
  kWith,
  kFrom,
  kJoin,
  kEndsFrom,
  kOrdering,
  kBy,
  kTakesFrom,  // A function with FROM among its arguments.
  kSetOperator,
  kAll,
  kOver,
  kUsing,
  kOpen,
  kClose,
  kComma,
  kDot,
  kOther,
  kEnd,
  kUnusual,
};

Role RoleOfWord(std::string_view lower) {
  using enum Role;
  static const auto* const kRoles = new absl::flat_hash_map<std::string_view, Role>{
      {"and", kSyntax},        {"or", kSyntax},          {"not", kSyntax},
      {"in", kSyntax},         {"on", kSyntax},          {"case", kSyntax},
      {"when", kSyntax},       {"then", kSyntax},        {"else", kSyntax},
      {"between", kSyntax},    {"distinct", kSyntax},    {"as", kAs},
      {"select", kSelect},     {"with", kWith},          {"from", kFrom},
      {"join", kJoin},         {"where", kEndsFrom},     {"having", kEndsFrom},
      {"group", kOrdering},    {"order", kOrdering},     {"by", kBy},
      {"extract", kTakesFrom}, {"union", kSetOperator},  {"intersect", kSetOperator},
      {"all", kAll},           {"over", kOver},          {"using", kUsing},
      {"insert", kUnusual},    {"table", kUnusual},      {"lateral", kUnusual},
      {"values", kUnusual},    {"identifier", kUnusual}, {"recursive", kUnusual},
      {"merge", kUnusual},     {"update", kUnusual},     {"delete", kUnusual}};
  const auto found = kRoles->find(lower);
  return found == kRoles->end() ? kName : found->second;
}

struct Piece {
  Role role = Role::kOther;
  std::string_view text;
};

// Cuts only what every dialect cuts alike. `sql` is in lower case.
class Cutter {
 public:
  explicit Cutter(std::string_view sql) : rest_(sql) {}

  Piece Next() {
    while (true) {
      rest_ = absl::StripLeadingAsciiWhitespace(rest_);
      if (!rest_.starts_with("--") && !rest_.starts_with("/*")) break;
      if (!SkipComment()) return {Role::kUnusual};
    }
    if (rest_.empty() || rest_ == ";") return {Role::kEnd};
    const char first = rest_.front();
    if (absl::ascii_isalnum(first) || first == '_') return Word();
    if (first == '\'' || first == '"') return String(first);
    if (first == '`') return QuotedName();
    const bool is_usual = absl::StrContains("(),.*+-/%=<>!|&^~?", first) && !rest_.starts_with("|>");
    rest_.remove_prefix(1);
    if (first == '(' || first == ')') return {first == '(' ? Role::kOpen : Role::kClose};
    if (first == ',' || first == '.') return {first == ',' ? Role::kComma : Role::kDot};
    return {is_usual ? Role::kOther : Role::kUnusual};
  }

 private:
  bool SkipComment() {
    const bool is_line = rest_.front() == '-';
    const size_t end = is_line ? std::min(rest_.find_first_of("\r\n"), rest_.size()) : rest_.find("*/", 2);
    if (end == std::string_view::npos || absl::StrContains(rest_.substr(1, end), is_line ? "\\" : "/*")) return false;
    rest_.remove_prefix(is_line ? end : end + 2);
    return true;
  }

  Piece Word() {
    const auto* end = std::ranges::find_if(rest_, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; });
    const std::string_view word(rest_.begin(), end);
    rest_.remove_prefix(word.size());
    // 1.from and r'raw' are cut in several ways.
    if (!absl::ascii_isdigit(word.front()))
      return {word == "r" && rest_.find_first_of("'\"") == 0 ? Role::kUnusual : RoleOfWord(word), word};
    if (rest_.size() > 1 && rest_[0] == '.' && absl::ascii_isdigit(rest_[1])) rest_.remove_prefix(1);
    return {std::ranges::all_of(word, absl::ascii_isdigit) && !rest_.starts_with('.') ? Role::kOther : Role::kUnusual};
  }

  Piece String(char quote) {
    for (size_t i = 1; i < rest_.size(); i += rest_[i] == '\\' ? 2 : 1) {
      if (rest_[i] != quote) continue;
      rest_.remove_prefix(i + 1);
      return {Role::kOther};
    }
    return {Role::kUnusual};
  }

  Piece QuotedName() {
    const size_t end = rest_.find('`', 1);
    if (end == std::string_view::npos || rest_.substr(end + 1).starts_with('`')) return {Role::kUnusual};
    const std::string_view name = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return {name == "identifier" ? Role::kUnusual : Role::kQuotedName, name};
  }

  std::string_view rest_;
};

class Glancer {
 public:
  Glancer(std::string_view sql, const Dialect& dialect, std::string_view database)
      : cutter_(sql),
        has_sql_functions_(!dialect.describe_function.empty()),
        database_(database),
        next_(cutter_.Next()) {}

  std::optional<std::vector<Question>> Run() {
    in_leading_with_ = next_.role == Role::kWith;
    if (!in_leading_with_ && next_.role != Role::kSelect && next_.role != Role::kOpen) return std::nullopt;
    while (next_.role != Role::kEnd) {
      Advance();
      if (!(expects_table_ ? TakeSource() : Take())) return std::nullopt;
    }
    return std::move(questions_);
  }

 private:
  struct Level {
    bool in_from = false;
    bool takes_from = false;
  };

  void Advance() {
    previous_ = at_.role;
    at_ = std::exchange(next_, cutter_.Next());
  }
  bool AtWord() const { return !at_.text.empty(); }

  bool Take() {
    using enum Role;
    Level& level = levels_.back();
    if (at_.role == kUnusual || (at_.role == kDot && previous_ == kOther) ||
        (previous_ == kDot && !AtWord() && next_.role == kOpen))
      return false;
    // Beside a dot, or after AS, a keyword may be a name.
    const bool may_be_name = previous_ == kDot || previous_ == kAs || next_.role == kDot;
    const bool starts_query = at_.role == kSelect && previous_ == kAs;
    if (AtWord() && at_.role != kName && at_.role != kQuotedName && may_be_name)
      return !starts_query && at_.role != kFrom && at_.role != kJoin && next_.role != kOpen;
    if (in_leading_with_ && levels_.size() == 1) FollowLeadingWith();
    switch (at_.role) {
      case kOpen:
        levels_.push_back({.takes_from = previous_ == kTakesFrom});
        return levels_.size() < kMaxNesting;
      case kClose:
        levels_.pop_back();
        return !levels_.empty();
      case kFrom:
      case kJoin:
        expects_table_ = level.in_from = !level.takes_from || at_.role == kJoin;
        return true;
      case kComma:
        expects_table_ = level.in_from;
        return true;
      case kSelect:
      case kEndsFrom:
        level = {};
        return true;
      case kBy:
        if (previous_ == kOrdering) level = {};
        return previous_ == kOrdering || NoteIfCall();
      case kUsing:
        return next_.role == kOpen;
      case kAll:
        return previous_ == kSetOperator || NoteIfCall();
      case kOver:
        return previous_ == kClose || NoteIfCall();
      case kName:
      case kQuotedName:
        return previous_ == kAs || NoteIfCall();
      case kTakesFrom:
        return NoteIfCall();
      default:
        return true;
    }
  }

  bool NoteIfCall() {
    if (next_.role != Role::kOpen) return true;
    if (has_sql_functions_ && !IsBuiltIn(at_.text)) Note({Question::Kind::kFunction, {"", std::string(at_.text)}});
    return previous_ != Role::kDot;
  }

  // A name of the statement's own WITH clause hides a table from the end of its query on.
  void FollowLeadingWith() {
    if (previous_ == Role::kClose && at_.role != Role::kAs) {
      defined_.push_back(defining_);
      in_leading_with_ = at_.role == Role::kComma && has_query_;
      if (!std::exchange(has_query_, false)) defined_.pop_back();
    }
    if (previous_ == Role::kWith || previous_ == Role::kComma) defining_ = at_.text;
    has_query_ |= previous_ == Role::kAs && at_.role == Role::kOpen;
  }

  bool TakeSource() {
    if (at_.role == Role::kOpen) {
      levels_.push_back({.in_from = true});
      return levels_.size() < kMaxNesting;
    }
    expects_table_ = false;
    if ((at_.role == Role::kSelect || at_.role == Role::kWith) && previous_ == Role::kOpen &&
        next_.role != Role::kDot) {
      levels_.back() = {};
      return true;
    }
    const auto is_plain_name = [this] {
      return (at_.role == Role::kName || at_.role == Role::kQuotedName) && AtWord() &&
             at_.text.find_first_of("./") == std::string_view::npos;
    };
    if (!is_plain_name()) return false;
    std::string_view database = database_;
    const bool is_qualified = next_.role == Role::kDot;
    if (is_qualified) {
      database = at_.text;
      Advance();
      Advance();
    }
    if (!is_plain_name() || next_.role == Role::kDot || next_.role == Role::kOpen || database == "global_temp")
      return false;
    if (is_qualified || std::ranges::count(defined_, at_.text) == 0)
      Note({Question::Kind::kRelation, {std::string(database), std::string(at_.text)}});
    return true;
  }

  void Note(Question question) {
    if (std::ranges::count(questions_, question) == 0) questions_.push_back(std::move(question));
  }

  Cutter cutter_;
  const bool has_sql_functions_;
  const std::string_view database_;
  Role previous_ = Role::kOther;
  Piece at_;
  Piece next_;
  absl::InlinedVector<Level, 8> levels_ = {Level()};
  bool expects_table_ = false;
  bool in_leading_with_ = false;
  bool has_query_ = false;
  std::string_view defining_;
  absl::InlinedVector<std::string_view, 8> defined_;
  std::vector<Question> questions_;
};

}  // namespace

std::optional<std::vector<Question>> Glance(std::string_view sql, const Dialect& dialect, std::string_view database) {
  if (sql.size() > kLongestGlanced || absl::StrContains(sql, "${")) return std::nullopt;
  const std::string lower = absl::AsciiStrToLower(absl::StripTrailingAsciiWhitespace(sql));
  return Glancer(lower, dialect, database).Run();
}

}  // namespace seam
