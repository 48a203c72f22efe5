// The interface of the ways to multiply thin rows. Compiled once for each Highway target.
#if defined(TALLFIT_CPU_THIN_FORM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_THIN_FORM_INL
#undef TALLFIT_CPU_THIN_FORM_INL
#else
#define TALLFIT_CPU_THIN_FORM_INL
#endif

#include <hwy/highway.h>

#include "tallfit/view.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// One slice's products. It is made for some rows and their ClassLines, and adds to those too.
class ThinForm {
 public:
  ThinForm() = default;
  ThinForm(const ThinForm&) = delete;
  ThinForm& operator=(const ThinForm&) = delete;
  virtual ~ThinForm() = default;

  /// The most that add() takes.
  virtual Index block_rows() const = 0;
  virtual void clear() = 0;
  /// Takes whole rounds of rows. `places` has the class of each, or if `uniform`, of the first.
  virtual void add(Index first, Index count, const int* places, bool uniform) = 0;
  /// Adds to the upper triangle of a d × d matrix.
  virtual void fold_into(double* products) const = 0;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
