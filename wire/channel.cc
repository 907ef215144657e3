#include "wire/channel.h"

#include <array>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/write.hpp>
#include <boost/endian/conversion.hpp>

#include "absl/strings/str_cat.h"
#include "wire/wire_error.h"

namespace seam {
namespace {

namespace asio = boost::asio;

constexpr size_t kIdleBuffer = size_t{4} << 10;
constexpr size_t kBusyBuffer = size_t{256} << 10;
// A bare message does not say its length, so towards a SASL peer it goes in frames of this size. Some clients need a
// message in one frame, and Thrift's libraries refuse frames of 16 MB.
constexpr size_t kLargestOwnFrame = size_t{8} << 20;

}  // namespace

Channel::Channel(asio::ip::tcp::socket socket, std::string peer)
    : socket_(std::move(socket)), peer_(std::move(peer)), buffer_(kIdleBuffer) {
  boost::system::error_code ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  std::ignore = socket_.set_option(asio::socket_base::keep_alive(true), ignored);
}

Async<bool> Channel::TryFill() {
  if (filled_buffer_) buffer_.resize(kBusyBuffer);
  const auto [error, size] = co_await socket_.async_read_some(asio::buffer(buffer_), asio::as_tuple);
  if (error == asio::error::operation_aborted) throw WireError(absl::StrCat(peer_, " did not answer in time"));
  unread_ = {buffer_.data(), size};
  filled_buffer_ = size == buffer_.size();
  co_return !error;
}

Async<void> Channel::Fill() {
  const bool open = co_await TryFill();
  if (!open) throw WireError(absl::StrCat(peer_, " closed the connection"));
}

void Channel::ShrinkBuffer() {
  if (!unread_.empty() || buffer_.size() == kIdleBuffer) return;
  buffer_ = std::vector<char>(kIdleBuffer);
  filled_buffer_ = false;
}

Async<std::optional<uint8_t>> Channel::PeekByte() {
  if (unread_.empty()) co_await TryFill();
  if (unread_.empty()) co_return std::nullopt;
  co_return static_cast<uint8_t>(unread_.front());
}

Async<std::string> Channel::ReadRaw(size_t count) {
  std::string bytes;
  while (bytes.size() < count) {
    if (unread_.empty()) co_await Fill();
    const std::string_view piece = unread_.substr(0, count - bytes.size());
    bytes += piece;
    unread_.remove_prefix(piece.size());
  }
  co_return bytes;
}

Async<std::string_view> Channel::ReadPiece(MessageScanner& scanner) {
  while (framed_ && frame_left_ == 0) {
    const std::string size = co_await ReadRaw(4);
    frame_left_ = boost::endian::load_big_u32(reinterpret_cast<const uint8_t*>(size.data()));
    if (frame_left_ > scanner.max_bytes()) {
      throw WireError(absl::StrCat("the frame is longer than the limit of ", scanner.max_bytes(), " bytes"));
    }
  }
  if (unread_.empty()) co_await Fill();
  const std::string_view piece = unread_.substr(0, scanner.Feed(framed_ ? unread_.substr(0, frame_left_) : unread_));
  unread_.remove_prefix(piece.size());
  if (framed_) frame_left_ -= piece.size();
  co_return piece;
}

Async<std::string> Channel::ReadMessage(size_t max_bytes) {
  MessageScanner scanner(max_bytes);
  std::string message;
  while (!scanner.done()) message += co_await ReadPiece(scanner);
  ShrinkBuffer();
  co_return message;
}

Async<MessageHead> Channel::ReadHead(size_t enough) {
  MessageHead head;
  while (!head.whole() && head.bytes.size() < enough) head.bytes += co_await ReadPiece(head.scanner);
  co_return head;
}

Async<void> Channel::Relay(MessageHead head, Channel& to) {
  MessageScanner& scanner = head.scanner;
  if (to.framed_ && !framed_) {
    for (std::string frame = std::move(head.bytes); !frame.empty() || !scanner.done(); frame.clear()) {
      while (!scanner.done() && frame.size() < kLargestOwnFrame) frame += co_await ReadPiece(scanner);
      co_await to.WriteMessage(frame);
    }
  } else {
    bool starts_frame = true;
    for (std::string_view piece = head.bytes;; piece = co_await ReadPiece(scanner)) {
      if (scanner.done() && frame_left_ > 0) throw WireError(absl::StrCat(peer_, " sent more than was asked for"));
      std::optional<size_t> frame_size;
      if (to.framed_ && starts_frame) frame_size = piece.size() + frame_left_;
      co_await to.Write(frame_size, piece);
      starts_frame = frame_left_ == 0;
      if (scanner.done()) break;
    }
  }
  ShrinkBuffer();
}

Async<void> Channel::WriteRaw(std::string_view bytes) { return Write(std::nullopt, bytes); }

Async<void> Channel::WriteMessage(std::string_view message) {
  return Write(framed_ ? std::optional(message.size()) : std::nullopt, message);
}

Async<void> Channel::Write(std::optional<size_t> frame_size, std::string_view bytes) {
  std::array<uint8_t, 4> size = {};
  boost::endian::store_big_u32(size.data(), static_cast<uint32_t>(frame_size.value_or(0)));
  const std::array<asio::const_buffer, 2> buffers = {asio::buffer(size, frame_size ? size.size() : 0),
                                                     asio::buffer(bytes)};
  const auto [error, written] = co_await asio::async_write(socket_, buffers, asio::as_tuple);
  if (error) throw WireError(absl::StrCat(peer_, " closed the connection"));
}

}  // namespace seam
