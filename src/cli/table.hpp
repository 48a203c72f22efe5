// A data file as named columns, whatever its format.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "src/cli/labels.hpp"
#include "tallfit/view.hpp"

namespace tallfit::cli {

/// A view, with whatever keeps its memory alive.
struct Values {
  MatrixView view;
  std::shared_ptr<const void> owner;
};

Values row_major_values(std::vector<double> values, Index rows, Index cols);

/// Which of a file's columns to read, and as what.
struct Selection {
  std::vector<Index> features = {};
  std::vector<Index> targets = {};
  std::optional<Index> weights = {};
  std::optional<Index> labels = {};
};

struct Columns {
  Values features;
  Values targets;
  Values weights;
  Labels labels;
};

enum class Header { automatic, yes, no };

class Table {
 public:
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  virtual ~Table() = default;

  const std::string& file_name() const { return file_name_; }
  /// x0, x1, … if the file has no names of its own.
  const std::vector<std::string>& names() const { return names_; }
  bool has_own_names() const { return has_own_names_; }
  Index width() const { return std::ssize(names_); }

  /// The column with this name. Throws if there are several.
  std::optional<Index> find_name(std::string_view name) const;
  /// The column with this name or else this 0-based index. Throws if there is none.
  Index find(std::string_view name_or_index) const;

  virtual Columns read(const Selection& selection) const = 0;

 protected:
  explicit Table(const std::filesystem::path& path) : file_name_(path.string()) {}
  void set_names(std::vector<std::string> names);
  void number_columns(Index count);

 private:
  std::string file_name_;
  std::vector<std::string> names_;
  bool has_own_names_ = false;
};

bool is_npy(const std::filesystem::path& path);
std::unique_ptr<Table> open_table(const std::filesystem::path& path, Header header);
std::unique_ptr<Table> open_csv(const std::filesystem::path& path, Header header);
std::unique_ptr<Table> open_npy(const std::filesystem::path& path);

}  // namespace tallfit::cli
