// Tests run their graphs as the conformance suite does.
#pragma once

#include "core/conformance/runner.hpp"

namespace sx::test {
using namespace conformance;
}
