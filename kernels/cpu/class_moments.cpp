// A scatter for each class: list a chunk's rows by class, and run the moments pass on each list.
// Every row is still multiplied once, so the cost does not grow with K × m.
#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/cpu/known_label.hpp"
#include "kernels/cpu/passes.hpp"

namespace tallfit::cpu {

void add_class_moments(const Rows& rows, const ShiftedSums& totals, int threads) {
  constexpr Index kListedRows = Index{1} << 20;
  const Index width = rows.width();
  const ClassRange range = totals.per_class.value();
  const Index classes = range.count;
  std::vector<Index> order(std::min(kListedRows, rows.count()));
  std::vector<Index> starts(classes + 1);

  for (Index first = 0; first < rows.count(); first += kListedRows) {
    const Rows chunk = rows.range(first, std::min(kListedRows, rows.count() - first));

    // A counting sort. Filling each list from its end leaves `starts` at the lists' beginnings.
    // Rows that do not count come last.
    const auto place_of = [&](Index row) {
      return chunk.weight(row) > 0 ? range.place_of(known_place(totals.classes, chunk.label(row)))
                                   : range.count;
    };
    std::ranges::fill(starts, 0);
    for (Index row = 0; row < chunk.count(); ++row) ++starts[place_of(row)];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (Index row = chunk.count() - 1; row >= 0; --row) order[--starts[place_of(row)]] = row;

    for (Index k = 0; k < classes; ++k) {
      const std::span<const Index> members(order.data() + starts[k], order.data() + starts[k + 1]);
      if (members.empty()) continue;
      const ShiftedSums of_class{.classes = {},
                                 .pilots = totals.pilots + k * width,
                                 .weights = totals.weights + k,
                                 .sums = totals.sums + k * width,
                                 .products = totals.products + k * width * width};
      add_moments(chunk, members, of_class, threads);
    }
  }
}

}  // namespace tallfit::cpu
