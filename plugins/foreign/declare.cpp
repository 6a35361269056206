#include "plugins/foreign/declare.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <deque>
#include <filesystem>
#include <sexpgpu/numeric.hpp>

namespace sx::foreign {
namespace {

constexpr std::array<std::string_view, 7> kind_names{":in",   ":out",   ":in-out", ":int",
                                                     ":long", ":float", ":double"};

std::deque<Declaration> declarations;

// dlsym also searches the libraries that this one needs, the C library among them.
void* own_function(const std::string& path, const std::string& symbol) {
  // $ORIGIN is the folder of the path as given, which for a link is not the library's own.
  void* library = dlopen(std::filesystem::canonical(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw std::runtime_error(fmt::format("cannot load {}: {}", path, dlerror()));
  void* address = dlsym(library, symbol.c_str());
  void* opened = nullptr;
  void* owner = nullptr;
  void* entry = nullptr;
  Dl_info info{};
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&opened));
  if (address == nullptr || dladdr1(address, &info, &owner, RTLD_DL_LINKMAP) == 0 ||
      owner != opened) {
    throw std::runtime_error(
        fmt::format("{} does not define `{}`; in C++, declare it extern \"C\"", path, symbol));
  }
  dladdr1(address, &info, &entry, RTLD_DL_SYMENT);
  if (entry != nullptr &&
      ELF64_ST_TYPE(static_cast<const Elf64_Sym*>(entry)->st_info) == STT_OBJECT)
    throw std::runtime_error(fmt::format("`{}` in {} is data, not a function", symbol, path));
  return address;
}

// Of all that a call's node does not show. It fits a double, and leaves out where the library lies.
int64_t digest_of(const std::string& function, const std::vector<Argument>& arguments) {
  int64_t digest = 0;
  for (const char letter : function) digest = random_bits(digest, letter);
  for (const Argument& it : arguments) {
    for (const int64_t part : {int64_t(it.kind), it.integer, std::bit_cast<int64_t>(it.real)})
      digest = random_bits(digest, part);
  }
  return digest >> 10;
}

// Gathers a call's arguments, and its node's operands and results.
struct CallBuilder {
  void add(const Value& written) {
    const std::vector<Value> parts =
        call("list?", written).is_true() ? written.items() : std::vector<Value>();
    const auto* name = std::ranges::find(kind_names, parts.empty() ? "" : shown(parts[0]));
    Argument argument{Kind(name - kind_names.begin())};
    const bool is_tensor = argument.kind <= Kind::in_out;
    if (name == kind_names.end() || parts.size() != (is_tensor ? 3U : 2U)) {
      reject(
          "must be [:in dtype x], [:out dtype shape], [:in-out dtype x], or :int, :long, :float "
          "or :double with a value, not " +
          shown(written));
    }
    if (is_tensor) {
      add_tensor(argument, parts[1], parts[2]);
    } else {
      add_scalar(argument, parts[1]);
    }
    arguments.push_back(argument);
  }

  void add_tensor(Argument& argument, const Value& dtype, const Value& given) {
    const Value x =
        argument.kind == Kind::out ? call("zeros", given, call.named(":dtype"), dtype) : given;
    if (!call("tensor?", x).is_true() || !call("equal", call("dtype", x), dtype).is_true())
      reject(fmt::format("must be a tensor of {}, not {}", shown(dtype), shown(x)));
    if (argument.kind != Kind::out) argument.operand = operands.emplace_back(x).type();
    if (argument.kind != Kind::in) argument.result = results.emplace_back(x).type();
  }

  void add_scalar(Argument& argument, const Value& x) {
    const bool is_real = argument.kind >= Kind::c_float;
    if (call("tensor?", x).is_true()) {
      if (x.type().rank != 0 || (!is_real && is_float(x.type().dtype)))
        reject(fmt::format("must be {} scalar, not {}", is_real ? "a" : "an integer", shown(x)));
      const sx_dtype widest = is_float(x.type().dtype) ? SX_F32 : SX_I64;
      argument.operand = operands.emplace_back(call("cast", x, widest)).type();
    } else if (is_real) {
      argument.real = x.real();
    } else {
      argument.integer = x.integer();
      if (argument.kind == Kind::c_int && !std::in_range<int>(argument.integer))
        reject(fmt::format("is {}, which does not fit an int", argument.integer));
    }
  }

  std::string shown(const Value& value) const { return call("string", value).text(); }

  [[noreturn]] void reject(const std::string& why) const {
    throw std::runtime_error(
        fmt::format("argument {} of {} {}", arguments.size() + 1, symbol, why));
  }

  Evaluator call;
  std::string symbol;
  std::vector<Argument> arguments;
  std::vector<Value> operands, results;
};

}  // namespace

Value record_call(Evaluator call, Value library, Value symbol, Value arguments, Value returns) {
  CallBuilder built{call, symbol.text()};
  for (const Value& argument : arguments.items()) built.add(argument);
  if (built.results.empty())
    throw std::runtime_error(built.symbol + " has no result; one argument must be :out or :in-out");
  const std::string returned = built.shown(returns);
  if (returned != ":void" && returned != ":status")
    throw std::runtime_error(":returns must be :void or :status, not " + returned);

  const std::string path = call("%foreign-library", library).text();
  const Declaration declaration{fmt::format("{} in {}", built.symbol, path),
                                own_function(path, built.symbol), returned == ":status",
                                built.arguments};
  const auto number = std::ranges::find(declarations, declaration) - declarations.begin();
  if (number == std::ssize(declarations)) declarations.push_back(declaration);
  const Value like = built.results.size() == 1 ? built.results[0] : call.value(built.results);
  return call("call-kernel", "call", built.operands, like, number,
              digest_of(library.text() + " " + built.symbol, built.arguments));
}

const Declaration* declaration_numbered(double number) {
  return number >= 0 && number < double(declarations.size()) ? &declarations[size_t(number)]
                                                             : nullptr;
}

}  // namespace sx::foreign
