// The moments of thin rows of few classes with no weights. Compiled once for each Highway
// target.
#if defined(TALLFIT_CPU_THIN_SUMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TALLFIT_CPU_THIN_SUMS_INL
#undef TALLFIT_CPU_THIN_SUMS_INL
#else
#define TALLFIT_CPU_THIN_SUMS_INL
#endif

#include <hwy/highway.h>

#include <omp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "kernels/cpu/block_classes-inl.hpp"
#include "kernels/cpu/dot_form-inl.hpp"
#include "kernels/cpu/pair_form-inl.hpp"
#include "kernels/cpu/ring_forms-inl.hpp"
#include "kernels/cpu/strips-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tallfit::cpu::HWY_NAMESPACE {

/// One thread's.
class ThinSums {
 public:
  /// How many of the first rows it can sum: none, or all but a few.
  static Index rows_taken(const Rows& rows, const ShiftedSums& totals) {
    if (!suits(rows, totals)) return 0;
    Index count = rows_in_squares(rows.x, 0, rows.count());
    if (rows.y.cols > 0) count = rows_in_squares(rows.y, 0, count);
    return count - count % kThinRoundRows;
  }

  /// Whether each row is turned into a vector to meet its class's pilot, and back.
  static bool turns_twice(const Rows& rows, Index classes) {
    return classes > 1 && classes <= kFewClasses && !rows.weighted() && runs_down(rows.x) &&
           maker_for(rows, classes) == &make<DotForm>;
  }

  ThinSums(const Rows& rows, const ShiftedSums& totals)
      : rows_(rows),
        totals_(totals),
        lines_(rows, totals),
        form_(maker_for(rows, lines_.classes())(rows, lines_)) {}

  /// Takes whole rounds of rows.
  void sum_run(Index first, Index last) {
    form_->clear();
    lines_.start_run();
    for (Index blocks = 1; first < last; ++blocks) {
      const Index count = std::min(form_->block_rows(), last - first);
      add_block(first, count);
      first += count;
      if (blocks % kRecentBlocks != 0 && first < last) continue;
      form_->settle();
      lines_.fold_recent();
    }
  }

  void fold_triangle(Share folder) const {
    if (folder.rank == 0) form_->fold_into(totals_.products);
  }

  void fold_the_rest() const { lines_.fold_into(totals_.sums, totals_.weights); }

  /// In place of those two.
  void fold_into(double* weights, double* sums, double* products) const {
    lines_.fold_into(sums, weights);
    form_->fold_into(products);
  }

 private:
  using FormMaker = std::unique_ptr<ThinForm> (*)(const Rows&, ClassLines&);

  static constexpr Index kRecentBlocks = 16;  // Between folds of the lines, to keep rounding small.
  static constexpr Index kLabelLeadRows = ThinForm::kMostBlockRows;

  static bool suits(const Rows& rows, const ShiftedSums& totals) {
    const Index classes = totals.classes.count;
    return totals.products != nullptr && totals.product == DType::float64 && !rows.weighted() &&
           rows.x.cols > 0 && classes <= kFewClasses &&
           (rows.y.cols == 0 || (classes == 1 && !is_wide_integer(rows.y.type))) &&
           maker_for(rows, classes) != nullptr;
  }

  template <class Form>
  static std::unique_ptr<ThinForm> make(const Rows& rows, ClassLines& lines) {
    return std::make_unique<Form>(rows, lines);
  }

  static FormMaker maker_for(const Rows& rows, [[maybe_unused]] Index classes) {
#if TALLFIT_AVX512
    if (PairForm::suits(rows, classes)) return &make<PairForm>;
    if (RingForm::suits(rows, classes)) return &make<RingForm>;
    if (RingPanelForm::suits(rows)) return &make<RingPanelForm>;
#endif
    return DotForm::suits(rows) ? &make<DotForm> : nullptr;
  }

  HWY_NOINLINE void add_block(Index first, Index count) {
    // On the heap, they could share a cache line with what another thread reads.
    HWY_ALIGN std::array<int, ThinForm::kMostBlockRows> places;
    places[0] = 0;
    const bool uniform = lines_.classes() == 1 ||
                         find_places<sizeof(ClassLine)>(rows_.labels, totals_.classes, first,
                                                        nullptr, std::span(places).first(count));
    const MatrixView& labels = rows_.labels;
    const Index label_bytes = lines_.classes() > 1 ? labels.row_stride() * size_of(labels.type) : 0;
    const auto* const later_labels =
        static_cast<const std::byte*>(labels.data) + (first + kLabelLeadRows) * label_bytes;
    form_->add({first, count, {places.data(), uniform, later_labels, label_bytes}});
  }

  Rows rows_;
  ShiftedSums totals_;
  ClassLines lines_;
  std::unique_ptr<ThinForm> form_;
};

/// One of a thread's several slices. It keeps only its sums, which cost less to set up than a form.
class ThinSlice {
 public:
  ThinSlice(std::span<ThinSums> threads, const ShiftedSums& totals, Index width)
      : threads_(threads),
        totals_(totals),
        width_(width),
        weights_(totals.classes.count),
        sums_(totals.classes.count * width),
        products_(width * width) {}

  void sum_run(Index first, Index last) const {
    ThinSums& thread = threads_[omp_get_thread_num()];
    thread.sum_run(first, last);
    for (const Workspace* memory : {&weights_, &sums_, &products_}) memory->clear();
    thread.fold_into(weights_.data(), sums_.data(), products_.data());
  }

  void fold_triangle(Share folder) const {
    for (Index i = folder.rank; i < width_; i += folder.size) {
      const Index diagonal = i * width_ + i;
      add_values(totals_.products + diagonal, products_.data() + diagonal, width_ - i);
    }
  }

  void fold_the_rest() const {
    add_values(totals_.weights, weights_.data(), totals_.classes.count);
    add_values(totals_.sums, sums_.data(), totals_.classes.count * width_);
  }

 private:
  std::span<ThinSums> threads_;
  ShiftedSums totals_;
  Index width_;
  Workspace weights_;
  Workspace sums_;
  Workspace products_;
};

}  // namespace tallfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
