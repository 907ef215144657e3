#include "rewriter/text/tokens.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace seam {

std::vector<Token> TokensOf(std::string_view sql, const LexicalRules& rules) {
  return Tokenize(sql, rules).value_or(std::vector<Token>());
}

bool IsAny(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&token](std::string_view word) { return token.Is(word); });
}

bool Consume(Tokens& tokens, std::initializer_list<std::string_view> words) {
  const auto matches = [](const Token& token, std::string_view word) { return token.Is(word); };
  if (tokens.size() < words.size() || !std::ranges::equal(tokens.first(words.size()), words, matches)) return false;
  tokens = tokens.subspan(words.size());
  return true;
}

Name ConsumeName(Tokens& tokens) {
  Name name;
  // Under one setting of each engine, double quotes make a name.
  const auto is_name = [&name](Tokens rest) {
    const bool dotted = !name.parts.empty() || (rest.size() > 1 && rest[1].Is("."));
    return rest.front().IsName() || (dotted && rest.front().kind == Token::Kind::kString);
  };
  while (!tokens.empty() && is_name(tokens)) {
    name.parts.push_back(absl::AsciiStrToLower(tokens.front().text));
    name.spans.push_back(tokens.front().span);
    name.span = {name.spans.front().begin, name.spans.back().end};
    tokens = tokens.subspan(1);
    if (!Consume(tokens, {"."})) break;
  }
  return name;
}

size_t FindOutside(Tokens tokens, std::initializer_list<std::string_view> words) {
  size_t parentheses = 0;
  size_t cases = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (i > 0 && tokens[i - 1].Is(".") && tokens[i].IsName()) continue;
    if (parentheses + cases == 0 && IsAny(tokens[i], words)) return i;
    if (tokens[i].Is("(")) ++parentheses;
    if (tokens[i].Is(")") && parentheses > 0) --parentheses;
    if (tokens[i].Is("case") && parentheses == 0) ++cases;
    if (tokens[i].Is("end") && parentheses == 0 && cases > 0) --cases;
  }
  return tokens.size();
}

Span SpanOf(Tokens tokens) { return {tokens.front().span.begin, tokens.back().span.end}; }

std::vector<Name> LikelyTables(Tokens tokens) {
  std::vector<Name> names;
  std::vector<bool> in_from = {false};  // It has one entry for each depth of parentheses.
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.Is("(")) in_from.push_back(i > 0 && in_from.back() && IsAny(tokens[i - 1], {"from", "join", ",", "("}));
    if (token.Is(")") && in_from.size() > 1) in_from.pop_back();
    if (IsAny(token, {"select", "where", "by", ";"})) in_from.back() = false;
    if (IsAny(token, {"from", "join"})) in_from.back() = true;
    if (!IsAny(token, {"from", "join", "table", "using"}) && !(IsAny(token, {",", "("}) && in_from.back())) continue;
    Tokens rest = tokens.subspan(i + 1);
    if (rest.empty() || IsAny(rest.front(), {"select", "with", "values", "lateral"})) continue;
    if (Name name = ConsumeName(rest); !name.parts.empty()) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace seam
