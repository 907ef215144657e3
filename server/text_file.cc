#include "server/text_file.h"

#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace seam {
namespace {

std::string FromUtf16(std::string_view bytes, bool big_endian) {
  std::u16string units;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto byte = [&](bool high) { return static_cast<unsigned char>(bytes[i + (high == big_endian ? 0 : 1)]); };
    units += static_cast<char16_t>(byte(true) << 8 | byte(false));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  std::string text;
  std::array<char, 65536> block{};
  while (file.read(block.data(), block.size()) || file.gcount() > 0) text.append(block.data(), file.gcount());
  if (!file.eof())
    return absl::InvalidArgumentError(absl::StrCat("cannot read ", path, ": ", std::generic_category().message(errno)));

  // Without a mark, the first character gives it away: SQL and TOML start with an ASCII one.
  const bool big_endian = text.starts_with("\xFE\xFF") || (text.size() > 1 && text[0] == '\0');
  if (big_endian || text.starts_with("\xFF\xFE") || (text.size() > 1 && text[1] == '\0'))
    text = FromUtf16(text, big_endian);
  if (absl::StrContains(text, '\0'))
    return absl::InvalidArgumentError(absl::StrCat(path, " is not text in UTF-8 or UTF-16"));
  // A byte order mark also stands wherever two such files were joined.
  return absl::StrReplaceAll(absl::StripPrefix(text, "\xEF\xBB\xBF"),
                             {{"\r\n", "\n"}, {"\r", "\n"}, {"\n\xEF\xBB\xBF", "\n"}});
}

}  // namespace seam
