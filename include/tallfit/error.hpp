// What tallfit throws. After any of these the context is still usable and nothing has leaked.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace tallfit {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The arguments are wrong: shapes, types, options or values.
class InvalidInput : public Error {
 public:
  using Error::Error;
};

enum class Operand { features, targets, weights };

/// One element is NaN or infinite, or is a negative weight. Rows and columns count from 0.
class InvalidValue : public InvalidInput {
 public:
  InvalidValue(const std::string& message, Operand operand, std::int64_t row, std::int64_t column)
      : InvalidInput(message), operand_(operand), row_(row), column_(column) {}

  Operand operand() const { return operand_; }
  std::int64_t row() const { return row_; }
  std::int64_t column() const { return column_; }

 private:
  Operand operand_;
  std::int64_t row_;
  std::int64_t column_;
};

/// The data are valid, but float64 cannot give a trustworthy answer for them.
class NumericalError : public Error {
 public:
  explicit NumericalError(const std::string& message, std::optional<std::int64_t> feature = {})
      : Error(message), feature_(feature) {}

  /// The column of X to blame, if there is one.
  std::optional<std::int64_t> feature() const { return feature_; }

 private:
  std::optional<std::int64_t> feature_;
};

/// No usable GPU, or a CUDA call failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

class OutOfDeviceMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A file cannot be read or written, or does not hold what it should.
class FileError : public Error {
 public:
  using Error::Error;
};

}  // namespace tallfit
