#include "plugins/foreign/kernel.hpp"

#include <fmt/core.h>

#include <cstring>

namespace sx::foreign {
namespace {

ffi_type* type_of(Kind kind) {
  switch (kind) {
    case Kind::c_int: return &ffi_type_sint;
    case Kind::c_long: return &ffi_type_sint64;
    case Kind::c_float: return &ffi_type_float;
    case Kind::c_double: return &ffi_type_double;
    default: return &ffi_type_pointer;
  }
}

// Whether the layouts have the types that the arguments declare. If so, makes them row-major.
bool lay_out(std::span<sx_layout> layouts, const Declaration& declaration,
             std::optional<Type> Argument::* side) {
  std::vector<Type> types;
  for (const Argument& argument : declaration.arguments) {
    if (argument.*side) types.push_back(*(argument.*side));
  }
  if (!std::ranges::equal(layouts, types, {}, [](const sx_layout& it) { return Type(it.type); }))
    return false;
  std::ranges::transform(types, layouts.begin(), row_major);
  return true;
}

}  // namespace

std::unique_ptr<Kernel> Kernel::claim(const sx_offer& offer, sx_terms& terms) {
  const std::vector<double> settings = settings_of(node_of(offer));
  const Declaration* declaration =
      settings.size() == 2 ? declaration_numbered(settings[0]) : nullptr;
  if (declaration == nullptr || !lay_out(operands(offer), *declaration, &Argument::operand) ||
      !lay_out(results(offer), *declaration, &Argument::result)) {
    return nullptr;
  }
  terms.summary = declaration->title.c_str();
  return std::make_unique<Kernel>(*declaration);
}

Kernel::Kernel(const Declaration& declaration)
    : declaration_(declaration), slots_(declaration.arguments.size()) {
  for (const Argument& argument : declaration.arguments) types_.push_back(type_of(argument.kind));
  for (Slot& slot : slots_) addresses_.push_back(&slot);
  ffi_type* returned = declaration.returns_status ? &ffi_type_sint : &ffi_type_void;
  if (ffi_prep_cif(&interface_, FFI_DEFAULT_ABI, unsigned(types_.size()), returned,
                   types_.data()) != FFI_OK)
    throw std::runtime_error("libffi cannot call " + declaration.title);
}

Kernel::Slot Kernel::scalar(const Argument& argument, const void* operand) const {
  if (argument.kind >= Kind::c_float) {
    double real = argument.real;
    if (argument.operand) {
      real = argument.operand->dtype == SX_F32 ? double(*static_cast<const float*>(operand))
                                               : double(*static_cast<const int64_t*>(operand));
    }
    return argument.kind == Kind::c_float ? Slot{.c_float = float(real)} : Slot{.c_double = real};
  }
  const int64_t integer =
      operand != nullptr ? *static_cast<const int64_t*>(operand) : argument.integer;
  if (argument.kind == Kind::c_long) return {.c_long = integer};
  if (std::in_range<int>(integer)) return {.c_int = int(integer)};
  throw std::runtime_error(
      fmt::format("{} does not fit the int that {} takes", integer, declaration_.title));
}

void Kernel::run(const sx_call& call) {
  void* const* operands = call.operands;
  void* const* results = call.results;
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Argument& argument = declaration_.arguments[i];
    void* operand = argument.operand ? *operands++ : nullptr;
    void* result = argument.result ? *results++ : nullptr;
    // So that a function that adds to its result, or leaves parts out, gives the same every time.
    if (argument.kind == Kind::out) std::memset(result, 0, argument.result->bytes());
    if (argument.kind == Kind::in_out) std::memcpy(result, operand, argument.result->bytes());
    slots_[i] = argument.kind > Kind::in_out
                    ? scalar(argument, operand)
                    : Slot{.pointer = result != nullptr ? result : operand};
  }
  ffi_sarg status = 0;
  ffi_call(&interface_, FFI_FN(declaration_.function), &status, addresses_.data());
  if (declaration_.returns_status && status != 0)
    throw std::runtime_error(fmt::format("{} returned {}", declaration_.title, status));
}

}  // namespace sx::foreign
