#include "src/cli/npy_array.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <regex>
#include <string>

#include "kernels/common/element.hpp"
#include "src/cli/text.hpp"
#include "src/files/mapped_file.hpp"

namespace tallfit::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxHeaderBytes = 4096;  // A plain array's is about a hundred.

struct NpyHeader {
  char kind = 'f';  ///< f, i, u or b.
  int size = 0;
  bool big_endian = false;
  bool fortran_order = false;
  Index rows = 0;
  Index cols = 0;
  std::string_view data;
};

NpyHeader parse_header(std::string_view bytes, const std::string& name) {
  if (!bytes.starts_with(kMagic) || bytes.size() < 12) refuse("{} is not a .npy file", name);
  const int version = static_cast<unsigned char>(bytes[kMagic.size()]);
  if (version < 1 || version > 3) refuse("{} has the unknown .npy version {}", name, version);
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, bytes.data() + kMagic.size() + 2, length_bytes);
  bytes.remove_prefix(kMagic.size() + 2 + length_bytes);
  if (length > bytes.size()) refuse("{} is cut short", name);

  const std::string text(bytes.substr(0, std::min<std::size_t>(length, kMaxHeaderBytes)));
  std::smatch type;
  std::smatch order;
  std::smatch shape;
  if (!std::regex_search(text, type, std::regex(R"('descr': *'([<>|=])(f[248]|[iu][1248]|b1)')"))) {
    refuse("{} does not hold plain floats, integers or booleans", name);
  }
  if (!std::regex_search(text, order, std::regex("'fortran_order': *(True|False)")) ||
      !std::regex_search(text, shape,
                         std::regex(R"('shape': *\((\d{1,18}), *(\d{1,18})?,? *\))"))) {
    refuse("{} holds neither a vector nor a matrix", name);
  }
  const NpyHeader header{.kind = type.str(2)[0],
                         .size = type.str(2)[1] - '0',
                         .big_endian = type.str(1) == ">",
                         .fortran_order = order.str(1) == "True",
                         .rows = std::stoll(shape.str(1)),
                         .cols = shape[2].matched ? std::stoll(shape.str(2)) : 1,
                         .data = bytes.substr(length)};
  if (header.rows == 0 || header.cols == 0) refuse("{} has no rows of data", name);
  if (std::ssize(header.data) / header.size / header.cols < header.rows) {
    refuse("{} is cut short: its header promises {} × {} values", name, header.rows, header.cols);
  }
  return header;
}

std::optional<DType> library_type(const NpyHeader& header) {
  if (header.kind == 'f') {
    return header.size == 8 ? DType::float64 : header.size == 4 ? DType::float32 : DType::float16;
  }
  if (header.kind != 'i' || header.size < 4) return std::nullopt;
  return header.size == 8 ? DType::int64 : DType::int32;
}

/// An aligned, little-endian copy, with integers widened to int64.
std::shared_ptr<std::vector<std::int64_t>> native_copy(const NpyHeader& header, int target_size,
                                                       const std::string& name) {
  const Index count = header.rows * header.cols;
  auto copy = std::make_shared<std::vector<std::int64_t>>(count * target_size / 8 + 1);
  char* const to = reinterpret_cast<char*>(copy->data());
  for (Index i = 0; i < count; ++i) {
    std::array<char, 8> element{};
    std::memcpy(element.data(), header.data.data() + i * header.size, header.size);
    if (header.big_endian) std::reverse(element.begin(), element.begin() + header.size);
    const bool top_bit = (static_cast<unsigned char>(element[header.size - 1]) & 0x80U) != 0;
    if (top_bit && header.kind == 'i') std::fill(element.begin() + header.size, element.end(), -1);
    if (top_bit && header.kind == 'u' && header.size == 8) {
      refuse("{} holds an integer too large for int64", name);
    }
    std::memcpy(to + i * target_size, element.data(), target_size);
  }
  return copy;
}

}  // namespace

Values read_npy(const std::filesystem::path& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  const NpyHeader header = parse_header(file->bytes(), path.string());
  const std::optional<DType> type = library_type(header);
  Values values{.view = {.data = header.data.data(),
                         .type = type.value_or(DType::int64),
                         .rows = header.rows,
                         .cols = header.cols,
                         .layout = header.fortran_order ? Layout::column_major : Layout::row_major,
                         .leading = header.fortran_order ? header.rows : header.cols},
                .owner = file};
  const bool aligned = (header.data.data() - file->bytes().data()) % header.size == 0;
  if (!type || header.big_endian || !aligned) {
    const auto copy = native_copy(header, size_of(values.view.type), path.string());
    values.view.data = copy->data();
    values.owner = copy;
  }
  return values;
}

}  // namespace tallfit::cli
