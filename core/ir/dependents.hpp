// The part of a computation that some of its values affect.
#pragma once

#include "core/ir/builder.hpp"

namespace sx::ir {

// The nodes that `outputs` need and that depend on one of `sources`, in order, without the sources.
Ids dependents(const Builder& builder, const Ids& outputs, const Ids& sources);

// `outputs`, computed with each of `to` in place of the one of `from`.
Ids substitute(Builder& builder, const Ids& outputs, const Ids& from, const Ids& to);

}  // namespace sx::ir
