#include "lifecycle/storage/footers.h"

#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include <array>
#include <boost/endian/conversion.hpp>
#include <orc/OrcFile.hh>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "parquet_footer_types.h"

namespace seam {
namespace {

namespace thrift = apache::thrift;

constexpr int64_t kParquetTail = 8;  // The footer's length, and "PAR1".

absl::StatusOr<FileFacts> ReadParquet(Storage& storage, const Location& file, int64_t size) {
  ABSL_ASSIGN_OR_RETURN(const std::string tail, storage.Read(file, size - kParquetTail, kParquetTail));
  const int64_t length = boost::endian::load_little_u32(reinterpret_cast<const uint8_t*>(tail.data()));
  if (!tail.ends_with("PAR1") || length > size - kParquetTail) throw std::runtime_error("it has no Parquet footer");
  ABSL_ASSIGN_OR_RETURN(std::string bytes, storage.Read(file, size - kParquetTail - length, length));
  const auto limit = static_cast<int32_t>(bytes.size());
  thrift::protocol::TCompactProtocol protocol(
      std::make_shared<thrift::transport::TMemoryBuffer>(reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()), limit,
      limit);
  parquet::Footer footer;
  footer.read(&protocol);
  if (footer.row_groups.empty() || footer.row_groups.front().chunks.empty()) return FileFacts{footer.rows, ""};
  static constexpr std::array<const char*, 7> kCodecs = {"none", "snappy", "gzip", "other", "other", "other", "zstd"};
  const auto codec = static_cast<size_t>(footer.row_groups.front().chunks.front().details.codec);
  return FileFacts{footer.rows, codec < kCodecs.size() ? kCodecs.at(codec) : "other"};
}

class OrcInput : public orc::InputStream {
 public:
  OrcInput(Storage& storage, const Location& file, int64_t size) : storage_(storage), file_(file), size_(size) {}

  uint64_t getLength() const override { return size_; }
  uint64_t getNaturalReadSize() const override { return uint64_t{128} << 10; }
  const std::string& getName() const override { return file_.path(); }
  void read(void* buffer, uint64_t length, uint64_t offset) override {
    const absl::StatusOr<std::string> bytes = storage_.Read(file_, static_cast<int64_t>(offset), length);
    if (!bytes.ok()) throw std::runtime_error(std::string(bytes.status().message()));
    bytes->copy(static_cast<char*>(buffer), length);
  }

 private:
  Storage& storage_;
  const Location& file_;
  int64_t size_;
};

FileFacts ReadOrc(Storage& storage, const Location& file, int64_t size) {
  const auto reader = orc::createReader(std::make_unique<OrcInput>(storage, file, size), orc::ReaderOptions());
  static constexpr std::array<const char*, 6> kCodecs = {"none", "gzip", "snappy", "other", "other", "zstd"};
  const auto codec = static_cast<size_t>(reader->getCompression());
  return {static_cast<int64_t>(reader->getNumberOfRows()), codec < kCodecs.size() ? kCodecs.at(codec) : "other"};
}

std::string CodecByName(std::string_view path) {
  if (path.ends_with(".gz")) return "gzip";
  if (path.ends_with(".zst")) return "zstd";
  return path.ends_with(".snappy") ? "snappy" : "none";
}

}  // namespace

absl::StatusOr<FileFacts> ReadFileFacts(Storage& storage, const Location& file, int64_t size, bool is_text) {
  if (size == 0) return FileFacts{0, ""};
  std::string magic;
  if (!is_text && size > kParquetTail) {
    ABSL_ASSIGN_OR_RETURN(magic, storage.Read(file, 0, 4));
  }
  try {
    if (magic == "PAR1") return ReadParquet(storage, file, size);
    if (magic.starts_with("ORC")) return ReadOrc(storage, file, size);
  } catch (const std::exception& error) {
    return absl::DataLossError(absl::StrCat("cannot read the footer of ", file, ": ", error.what()));
  }
  return FileFacts{std::nullopt, CodecByName(file.path())};
}

}  // namespace seam
