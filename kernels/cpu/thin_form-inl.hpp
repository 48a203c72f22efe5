// The interface of the ways to multiply thin rows. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_THIN_FORM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_THIN_FORM_INL
#undef TALLFIT_CPU_THIN_FORM_INL
#else
#define TALLFIT_CPU_THIN_FORM_INL
#endif

#include <hwy/highway.h>

#include "kernels/cpu/class_lines-inl.hpp"
#include "kernels/cpu/squares-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// Whether prefetching the view as whole streams fetches little else.
constexpr bool is_dense(const MatrixView& x) {
  return runs_down(x) || x.leading <= round_up(x.cols, kLanes) + kLanes;
}

struct ThinBlock {
  Index first;
  Index count;  ///< Whole rounds of rows.
  RowClasses classes;
};

/// One thread's products. It is made for some rows and their ClassLines, and adds to those too. It
/// prefetches the rows and the labels.
class ThinForm {
 public:
  static constexpr Index kMostBlockRows = 1024;

  ThinForm() = default;
  ThinForm(const ThinForm&) = delete;
  ThinForm& operator=(const ThinForm&) = delete;
  virtual ~ThinForm() = default;

  /// The most that add() takes.
  virtual Index block_rows() const = 0;
  virtual void clear() = 0;
  virtual void add(const ThinBlock& block) = 0;
  /// Moves any class sums that it keeps apart into the ClassLines.
  virtual void settle() {}
  /// Adds to the upper triangle of a d × d matrix.
  virtual void fold_into(double* products) const = 0;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
