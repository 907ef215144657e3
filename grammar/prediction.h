// What ANTLR has learnt from earlier statements. Its own cache grows with every new shape of statement, for ever; this
// one starts afresh at a bound. Internal to grammar/.
#pragma once

#include "Lexer.h"
#include "Parser.h"

namespace seam::grammar {

// How far the parser looks ahead to choose among alternatives. A parse that succeeds is the same with each.
enum class Care : uint8_t {
  kHasty,  // A few tokens, after which the first that is still possible wins. The time is linear.
  kSll,
  kLl,
};

// What the other two may spend on one statement, since on long lists their time is quadratic: about a second.
struct Effort {
  int64_t left = 30'000'000;
  bool cut_short = false;  // kHasty has left a choice open.
};

// Thrown by a parser that has none left.
struct EffortSpent {};

// These have a recogniser use and fill the caches that all threads share. The lexer's is small by nature.
void UseSharedPredictions(antlr4::Parser& parser, Care care, Effort& effort);
void UseSharedPredictions(antlr4::Lexer& lexer);

}  // namespace seam::grammar
