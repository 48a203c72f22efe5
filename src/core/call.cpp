#include "src/core/call.hpp"

#include <cstdint>
#include <functional>

#include "src/core/backend.hpp"

namespace tallfit {
namespace {

bool is_given(const MatrixView& view) {
  return view.data != nullptr || view.rows != 0 || view.cols != 0;
}

bool overlap(const MatrixView& a, const MatrixView& b) {
  const std::less_equal<> not_after;
  return not_after(a.data, b.at(b.rows - 1, b.cols - 1)) &&
         not_after(b.data, a.at(a.rows - 1, a.cols - 1));
}

}  // namespace

std::string_view to_string(DType type) {
  switch (type) {
    case DType::float64:
      return "float64";
    case DType::float32:
      return "float32";
    case DType::float16:
      return "float16";
    case DType::bfloat16:
      return "bfloat16";
    case DType::int32:
      return "int32";
    default:
      return "int64";
  }
}

MatrixView Call::checked_view(std::string_view name, MatrixView view) const {
  require(view.rows > 0, "{} has no rows", name);
  require(view.cols > 0, "{} has no columns", name);
  require(view.data != nullptr, "{} is a null pointer", name);
  require(reinterpret_cast<std::uintptr_t>(view.data) % size_of(view.type) == 0,
          "{} is not aligned to the size of one {}", name, to_string(view.type));
  const bool by_rows = view.layout == Layout::row_major;
  const Index length = by_rows ? view.cols : view.rows;
  require(view.leading >= length, "{} has {} {} but a leading dimension of {}", name, length,
          by_rows ? "columns" : "rows", view.leading);
  if (by_rows && view.leading == 1) {
    // One dense column: as a single line, it is copied in wide pieces.
    view.layout = Layout::column_major;
    view.leading = view.rows;
  }
  return view;
}

void Call::check_place(Backend& judge, std::string_view name, const MatrixView& view) const {
  if (view.cols == 0) return;
  if (const auto problem = judge.misplaced(view)) {
    throw InvalidInput(message("{} {}", name, *problem));
  }
}

Rows Call::checked_rows(const Rows& given) const {
  Rows rows{.x = checked_view("X", given.x)};
  require(!is_integer(rows.x.type), "X must hold floating-point values, not {}",
          to_string(rows.x.type));

  const auto checked_operand = [&](std::string_view name, const MatrixView& view) {
    if (!is_given(view)) return MatrixView{};
    require(view.rows == rows.count(), "{} has {} rows but X has {}", name, view.rows,
            rows.count());
    require(!view.device.is_cuda() || view.device == rows.x.device, "{} is on {} but X is on {}",
            name, to_string(view.device), to_string(rows.x.device));
    return checked_view(name, view);
  };
  rows.y = checked_operand("y", given.y);
  rows.weights = checked_operand("weights", given.weights);
  rows.labels = checked_operand("labels", given.labels);

  require(rows.weights.cols <= 1, "weights must be one column, not {}", rows.weights.cols);
  require(rows.labels.cols <= 1, "labels must be one column, not {}", rows.labels.cols);
  require(!rows.labelled() || is_integer(rows.labels.type), "labels must be int32 or int64, not {}",
          to_string(rows.labels.type));
  return rows;
}

void Call::check_output(const OutputView& out, const MatrixView& x, Index cols, bool labels) const {
  require(out.rows == x.rows && out.cols == cols, "the output is {} × {} but must be {} × {}",
          out.rows, out.cols, x.rows, cols);
  if (cols == 0) return;
  checked_view("the output", out);
  const bool floats = out.type == DType::float64 || out.type == DType::float32;
  require(labels ? out.type == DType::int64 : floats, "the output must be {}, not {}",
          labels ? "int64" : "float32 or float64", to_string(out.type));
  require(!x.device.is_cuda() || !out.device.is_cuda() || out.device == x.device,
          "the output is on {} but X is on {}", to_string(out.device), to_string(x.device));
  require(!overlap(x, out), "the output overlaps X");
}

}  // namespace tallfit
