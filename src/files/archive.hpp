// Named fields to and from a safetensors file. A writer and a reader take the same calls, so that
// one list of fields describes both directions. Arrays become tensors; all else, JSON in the
// metadata.
#pragma once

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <concepts>
#include <cstdint>
#include <cstring>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "src/core/matrix_ops.hpp"
#include "src/files/safetensors.hpp"
#include "tallfit/error.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

template <class T>
concept TensorElement = std::same_as<T, double> || std::same_as<T, std::int64_t>;

/// Borrows the arrays that it is given.
class ArchiveWriter {
 public:
  const TensorFile& file() const { return file_; }
  void set_text(const std::string& key, std::string text) { file_.metadata[key] = std::move(text); }

  template <TensorElement T>
  void field(const std::string& name, const std::vector<T>& values) {
    add(name, std::span(values), {std::ssize(values)});
  }

  void field(const std::string& name, const Matrix& matrix) {
    add(name, matrix.values(), {matrix.rows(), matrix.cols()});
  }

  void field_if_any(const std::string& name, const Matrix& matrix) {
    if (!matrix.empty()) field(name, matrix);
  }

  void field(const std::string& name, const std::vector<Matrix>& matrices) {
    if (matrices.empty()) return;
    std::vector<double>& stacked = stacks_.emplace_back();
    for (const Matrix& matrix : matrices) {
      stacked.insert(stacked.end(), matrix.values().begin(), matrix.values().end());
    }
    add(name, std::span<const double>(stacked),
        {std::ssize(matrices), matrices.front().rows(), matrices.front().cols()});
  }

  template <class T>
  void field(const std::string& name, const std::optional<T>& value) {
    if (value) field(name, *value);
  }

  template <class T>
  void field(const std::string& name, const T& value) {
    if constexpr (requires { visit_fields(*this, name, value); }) {
      visit_fields(*this, name, value);
    } else {
      set_text(name, nlohmann::json(value).dump());
    }
  }

 private:
  template <class T>
  void add(const std::string& name, std::span<const T> values, std::vector<Index> shape) {
    if constexpr (std::same_as<T, double>) {
      if (!all_finite(values)) throw InvalidInput("save: the model's " + name + " is not finite");
    }
    const auto* const bytes = reinterpret_cast<const char*>(values.data());
    file_.tensors[name] = {dtype_of<T>(), std::move(shape), {bytes, values.size_bytes()}};
  }

  TensorFile file_;
  std::list<std::vector<double>> stacks_;
};

/// Throws FileError with the reason alone, or a JSON exception.
class ArchiveReader {
 public:
  explicit ArchiveReader(TensorFile file) : file_(std::move(file)) {}

  const std::string& text(const std::string& key) const { return find(file_.metadata, key); }

  template <TensorElement T>
  void field(const std::string& name, std::vector<T>& values) const {
    const Tensor& source = tensor<T>(name, 1);
    values.resize(source.shape[0]);
    copy(name, source, 0, std::span(values));
  }

  void field(const std::string& name, Matrix& matrix) const {
    const Tensor& source = tensor<double>(name, 2);
    matrix = Matrix(source.shape[0], source.shape[1]);
    copy(name, source, 0, matrix.values());
  }

  void field_if_any(const std::string& name, Matrix& matrix) const {
    if (has(name)) field(name, matrix);
  }

  void field(const std::string& name, std::vector<Matrix>& matrices) const {
    if (!has(name)) return;
    const Tensor& source = tensor<double>(name, 3);
    for (Index i = 0; i < source.shape[0]; ++i) {
      const auto values = matrices.emplace_back(source.shape[1], source.shape[2]).values();
      copy(name, source, i * values.size(), values);
    }
  }

  template <class T>
  void field(const std::string& name, std::optional<T>& value) const {
    if (has(name)) field(name, value.emplace());
  }

  template <class T>
  void field(const std::string& name, T& value) const {
    if constexpr (requires { visit_fields(*this, name, value); }) {
      visit_fields(*this, name, value);
    } else {
      nlohmann::json::parse(text(name)).get_to(value);
    }
  }

 private:
  template <class Map>
  static const Map::mapped_type& find(const Map& entries, const std::string& name) {
    const auto found = entries.find(name);
    if (found == entries.end()) throw FileError(fmt::format("it has no {}", name));
    return found->second;
  }

  /// Whether there is such a field, or a group of fields called `name.…`.
  bool has(const std::string& name) const {
    const auto holds = [&](const auto& entries) {
      const auto next = entries.lower_bound(name);
      return next != entries.end() && (next->first == name || next->first.starts_with(name + "."));
    };
    return holds(file_.metadata) || holds(file_.tensors);
  }

  template <class T>
  const Tensor& tensor(const std::string& name, std::size_t axes) const {
    const Tensor& found = find(file_.tensors, name);
    if (found.type != dtype_of<T>() || found.shape.size() != axes) {
      throw FileError(fmt::format("tensor {} has the wrong type or shape", name));
    }
    return found;
  }

  template <class T>
  static void copy(const std::string& name, const Tensor& source, std::size_t first,
                   std::span<T> values) {
    if (values.empty()) return;
    std::memcpy(values.data(), source.bytes.data() + first * sizeof(T), values.size_bytes());
    if constexpr (std::same_as<T, double>) {
      if (!all_finite(values)) throw FileError(fmt::format("tensor {} is not finite", name));
    }
  }

  TensorFile file_;
};

}  // namespace tallfit
