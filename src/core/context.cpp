#include "tallfit/context.hpp"

#include "src/core/backends.hpp"

namespace tallfit {

Context::Context(const ContextOptions& options) : backends_(std::make_unique<Backends>(options)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

void Context::synchronize() { backends_->synchronize(); }

}  // namespace tallfit
