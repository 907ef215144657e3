#include "rewriter/guards.h"

#include <algorithm>
#include <span>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace seam {
namespace {

using Tokens = std::span<const Token>;

bool IsAny(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&token](std::string_view word) { return token.Is(word); });
}

// Removes these words from the front of `tokens`, if they stand there.
bool Consume(Tokens& tokens, std::initializer_list<std::string_view> words) {
  const auto matches = [](const Token& token, std::string_view word) { return token.Is(word); };
  if (tokens.size() < words.size() || !std::ranges::equal(tokens.first(words.size()), words, matches)) return false;
  tokens = tokens.subspan(words.size());
  return true;
}

Name ConsumeName(Tokens& tokens) {
  Name name;
  while (!tokens.empty() && tokens.front().IsName()) {
    name.parts.push_back(tokens.front().text);
    tokens = tokens.subspan(1);
    if (!Consume(tokens, {"."})) break;
  }
  return name;
}

// What follows ALTER TABLE name, or nothing.
Tokens Alteration(Tokens tokens) {
  if (!Consume(tokens, {"alter", "table"}) && !Consume(tokens, {"alter", "view"})) return {};
  ConsumeName(tokens);
  return tokens;
}

// The form of the statement, if it starts like one of seam's.
std::string_view SeamUsage(Tokens tokens) {
  if (Consume(tokens, {"show", "physical"})) return "SHOW PHYSICAL PARTITIONS t";
  if (Consume(tokens, {"show", "partition"})) {
    return Consume(tokens, {"stats"}) ? "" : "SHOW PARTITION {POLICIES | JOBS}";
  }
  Tokens rest = Alteration(tokens);
  if (Consume(rest, {"set", "partition", "policy"}))
    return "ALTER TABLE t SET PARTITION POLICY (key = 'value', ...) [DRY RUN]";
  if (Consume(rest, {"unset", "partition"})) return "ALTER TABLE t UNSET PARTITION POLICY [RESTORE] [DRY RUN]";
  if (Consume(rest, {"apply", "partition"})) return "ALTER TABLE t APPLY PARTITION POLICY [DRY RUN]";
  if (Consume(rest, {"verify"})) return "ALTER TABLE t VERIFY PARTITIONS";
  if (Consume(rest, {"merge"}) || Consume(rest, {"split"}) || Consume(rest, {"restore", "partitions"}) ||
      Consume(rest, {"archive", "partitions"})) {
    return "ALTER TABLE t {MERGE | ARCHIVE | SPLIT | RESTORE} PARTITIONS {FOR | BEFORE} '201904' [DRY RUN]";
  }
  if (!Consume(rest, {"drop"})) return "";
  Consume(rest, {"if", "exists"});
  if (!Consume(rest, {"partition"}) || Consume(rest, {"field"})) return "";
  return "ALTER TABLE t DROP [IF EXISTS] PARTITION (spec) [, PARTITION (spec)]... [WITH DATA] [PURGE] [DRY RUN]";
}

// Whether it neither reads rows nor changes what seam has recorded.
bool IsHarmless(Tokens tokens) {
  if (IsAny(tokens.front(),
            {"show", "describe", "desc", "refresh", "invalidate", "grant", "revoke", "deny", "analyze", "compute",
             "msck", "repair", "uncache", "comment", "set", "reset", "use", "lock", "unlock"})) {
    return true;
  }
  Tokens rest = Alteration(tokens);
  if (Consume(rest, {"recover", "partitions"})) return true;
  const auto is_vital = [](const Token& token) {
    const std::string key = absl::AsciiStrToLower(token.text);
    return key == "seam" || key.starts_with("seam.") || key == "transactional" || key.starts_with("discover") ||
           key == "storage_handler";
  };
  return (Consume(rest, {"set", "tblproperties"}) || Consume(rest, {"unset", "tblproperties"})) &&
         std::ranges::none_of(rest, is_vital);
}

const Layout* EnrolledOrOwner(const Name& name, const Context& context) {
  const std::optional<TableName> table = context.Resolve(name);
  if (!table) return nullptr;
  const Layout* layout = context.snapshot.Find(*table);
  return layout != nullptr ? layout : context.snapshot.FindOwner(*table);
}

absl::Status CheckPath(std::string_view path, const Context& context) {
  const auto bare = [](std::string_view uri) {
    const size_t authority = uri.find("//");
    return absl::AsciiStrToLower(
        uri.substr(std::min(uri.find('/', authority == uri.npos ? 0 : authority + 2), uri.size())));
  };
  const size_t glob = path.find_first_of("*?[{");
  const std::string start = bare(path.substr(0, glob)) + (glob == path.npos && !path.ends_with('/') ? "/" : "");
  for (const auto& [name, layout] : context.snapshot.layouts()) {
    const std::string root = bare(layout->location) + "/";
    const bool relative =
        !path.starts_with('/') && !absl::StrContains(path, ":/") && WordSet(path).MayMention(name.table);
    if (layout->NeedsRewrite() && (root.starts_with(start) || start.starts_with(root) || relative)) {
      return Refusal(*layout, "reading its folder by path would miss merged months or count them twice",
                     "Read the table by name");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckTemporary(const std::string& name, const Context& context) {
  const auto temporary = context.temporaries.find(name);
  if (temporary == context.temporaries.end()) return absl::OkStatus();
  const WordSet& words = temporary->second;
  for (const auto& [table, layout] : context.snapshot.layouts()) {
    const auto mentioned = [&words](const TableName& each) { return words.MayMention(each.table); };
    if (layout->NeedsRewrite() && (mentioned(table) || std::ranges::any_of(layout->views, mentioned))) {
      return Refusal(*layout, absl::StrCat("this session's temporary view ", name, " may read or shadow it"),
                     "Drop the view, and use a WITH clause instead");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckIndirectRead(const Name& name, const Context& context) {
  if (name.parts.size() == 1) ABSL_RETURN_IF_ERROR(CheckTemporary(name.parts.front(), context));
  if (name.parts.size() == 2 && absl::StrContains(name.parts.back(), '/')) return CheckPath(name.parts.back(), context);
  const std::optional<TableName> table = context.Resolve(name);
  const Layout* behind = table ? context.snapshot.FindBehindView(*table) : nullptr;
  if (behind != nullptr && behind->NeedsRewrite()) {
    return Refusal(*behind,
                   absl::StrCat("the view ", *table, " reads it as stored, and would be wrong for merged months"),
                   absl::StrCat("Query the table itself, or define the view over ", behind->AllView(),
                                " and run SET PARTITION POLICY again"));
  }
  for (Name prefix = name; context.dialect.reads_collections_as_tables && prefix.parts.size() > 1;) {
    prefix.parts.pop_back();
    const Layout* layout = context.FindEnrolled(prefix);
    if (layout != nullptr && layout->NeedsRewrite() &&
        FindColumn(layout->data_columns, name.parts[prefix.parts.size()])) {
      return Refusal(*layout, "a collection column of an enrolled table cannot be read as a table",
                     "Select the column, and unnest it");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckDropDatabase(Tokens tokens, const Context& context) {
  if (!Consume(tokens, {"drop"}) || tokens.empty() || !IsAny(tokens.front(), {"database", "schema", "namespace"})) {
    return absl::OkStatus();
  }
  tokens = tokens.subspan(1);
  Consume(tokens, {"if", "exists"});
  const Name database = ConsumeName(tokens);
  const auto is_inside = [&database](const TableName& table) {
    return !database.parts.empty() && table.database == database.parts.back();
  };
  for (const auto& [name, layout] : context.snapshot.layouts()) {
    if (is_inside(name) || std::ranges::any_of(layout->tier_tables, is_inside)) {
      return Refusal(*layout, "DROP DATABASE would take an enrolled table or its months with it",
                     "Run UNSET PARTITION POLICY on the table first");
    }
  }
  return absl::OkStatus();
}

// The text of EXECUTE IMMEDIATE is a statement of its own, and a variable may hold any.
absl::Status CheckExecuteImmediate(Tokens tokens, const Context& context) {
  for (; !tokens.empty() && !context.snapshot.layouts().empty(); tokens = tokens.subspan(1)) {
    if (Tokens text = tokens; Consume(text, {"execute", "immediate"})) {
      const bool literal = !text.empty() && text.front().kind == Token::Kind::kString &&
                           (text.size() == 1 || IsAny(text[1], {"using", "into", ";"}));
      const auto is_suspect = [&context](std::string_view word) {
        return context.snapshot.IsKeyWord(word) || context.temporaries.contains(word) || word == "identifier" ||
               word == "immediate";
      };
      if (literal && !AnyWord(text.front().text, is_suspect)) continue;
      return absl::UnimplementedError(
          "seam cannot tell that this EXECUTE IMMEDIATE leaves enrolled tables alone. Send the statement itself.");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckNotIdentifierClause(const Name& table, const Context& context) {
  if (table.parts.back() != "identifier" || context.snapshot.layouts().empty()) return absl::OkStatus();
  return absl::UnimplementedError(
      "seam cannot tell which table this IDENTIFIER clause names. Give it a string literal, or write the name itself.");
}

absl::Status CheckIndirectReads(const Analysis& analysis, const Context& context) {
  for (const TableRead& read : analysis.reads) ABSL_RETURN_IF_ERROR(CheckIndirectRead(read.ref->name, context));
  for (const Name* function : analysis.functions) {
    ABSL_RETURN_IF_ERROR(CheckNotIdentifierClause(*function, context));
    // Hive's t('key' = 'value') looks like a call.
    const Layout* layout = context.FindEnrolled(*function);
    if (layout != nullptr && layout->NeedsRewrite()) {
      return Refusal(*layout, "an enrolled table takes no reader options", "Leave them out");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckUnparsed(const std::vector<Token>& tokens, const absl::Status& syntax_error, const Context& context) {
  if (tokens.empty()) return absl::OkStatus();
  if (const std::string_view usage = SeamUsage(tokens); !usage.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(syntax_error.message(), ". The form is: ", usage));
  }
  ABSL_RETURN_IF_ERROR(CheckDropDatabase(tokens, context));
  ABSL_RETURN_IF_ERROR(CheckExecuteImmediate(tokens, context));
  const bool is_query = IsAny(tokens.front(), {"from", "table", "with", "(", "begin"}) ||
                        std::ranges::any_of(tokens, [](const Token& token) { return token.Is("select"); });
  if (!is_query && IsHarmless(tokens)) return absl::OkStatus();

  // In a query any name may be a table's. Elsewhere only one after these words is, and not a column of that name.
  const Token* previous = &tokens.front();
  for (Tokens rest = Tokens(tokens).subspan(1); !rest.empty();) {
    const bool may_be_table =
        is_query || IsAny(*previous, {"table", "view", "into", "overwrite", "from", "join", "using", "like", "update",
                                      "to", "exists", "truncate", "on", "stats", "file"});
    const bool only_drops = tokens.front().Is("drop");
    const Name name = ConsumeName(rest);
    if (name.parts.empty()) rest = rest.subspan(1);
    previous = rest.data() - 1;
    if (name.parts.empty() || !may_be_table) continue;
    ABSL_RETURN_IF_ERROR(CheckNotIdentifierClause(name, context));
    if (!only_drops) ABSL_RETURN_IF_ERROR(CheckIndirectRead(name, context));
    const Layout* layout = EnrolledOrOwner(name, context);
    if (layout == nullptr || (only_drops && context.temporaries.contains(name.parts.front()))) continue;
    if (is_query) {
      return Refusal(
          *layout, absl::StrCat("seam cannot parse this statement, so it cannot rewrite it: ", syntax_error.message()),
          "If the SQL is valid, put that expression in parentheses, or that name in backticks");
    }
    const auto upper = [](std::string* out, const Token& token) { *out += absl::AsciiStrToUpper(token.text); };
    return Refusal(*layout,
                   absl::StrCat("this ", absl::StrJoin(Tokens(tokens).first(2), " ", upper),
                                " statement is not supported on an enrolled table or its tiers"),
                   absl::StrCat("Run ALTER TABLE ", layout->name, " UNSET PARTITION POLICY RESTORE first"));
  }
  return absl::OkStatus();
}

}  // namespace seam
