// The reader and the evaluator, with the graphs that they build and the errors that they show.
#include "core/ir/simplify.hpp"
#include "core/lang/diagnostic.hpp"
#include "core/lang/interpreter.hpp"
#include "core/lang/limits.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace sx::fuzz {
namespace {

using namespace lang;

const fs::path root = SEXPGPU_SOURCE_FOLDER;

// Loading the prelude takes far longer than most inputs, so they share an interpreter for a while,
// as the entries at a prompt do.
constexpr int inputs_per_interpreter = 2000;
constexpr size_t work_per_input = 30'000;

// The tensors and layers that the PyTorch cases use, and so their mutants.
std::string preamble() {
  const std::string cases = read_file(root / "tests/lang/pytorch/cases.sx");
  return cases.substr(0, cases.find("(defvar inputs")) +
         R"((require "sexpgpu/optim") (defvar x (iota [2 3])))";
}

// Each unknown name would have the modules read again for a hint, so once loaded they are hidden.
host::Plugins& unlisted_modules() {
  static const fs::path link = write_scratch("other", "(defvar y 1)").replace_filename("sexpgpu");
  static host::Plugins found({}, link.parent_path());
  if (found.files().empty()) {
    fs::create_symlink(plugins().folders().back() / "sexpgpu", link);
    for (const char* name : {"sexpgpu/nn", "sexpgpu/optim"}) found.load(name);
    fs::remove(link);
  }
  return found;
}

struct Prompt {
  Interpreter interpreter{unlisted_modules()};
  const Module& shared = interpreter.modules.load({"preamble.sx", "", "", preamble()});
  Module& module = interpreter.modules.open_interactive();

  Prompt() {
    module.imports = shared.imports;
    module.imports.insert(shared.definitions.begin(), shared.definitions.end());
  }

  void enter(std::string_view program) {
    static const std::string folder = unlisted_modules().folders().back();
    module = {.imports = std::move(module.imports), .is_interactive = true};
    interpreter.heap.forgive();
    interpreter.heap.spend(limits::work - work_per_input);
    interpreter.modules.evaluate(module, {"input.sx", "", folder, std::string(program)});
    show(module.last_value, 1000);
    if (const auto* tensor = module.last_value.get_if<Tensor>()) {
      const ir::Builder& builder = interpreter.trace.builder;
      ir::simplify(*builder.extract(builder.inputs_of({tensor->id}), {tensor->id}));
    }
  }
};

// Adds each list in `text` that opens with the last letter of `mark`.
void add_lists(std::string_view text, std::string_view mark, std::vector<std::string>& lists) {
  for (size_t at = text.find(mark); at != text.npos; at = text.find(mark, at)) {
    const size_t start = at += mark.size() - 1;
    for (int depth = 0; at < text.size() && (at == start || depth > 0); ++at)
      depth += int(text[at] == '(') - int(text[at] == ')');
    lists.emplace_back(text.substr(start, at - start));
  }
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> lists{R"((require "./other" y))"};
  add_lists(read_file(root / "tests/lang/pytorch/cases.sx"), "['(", lists);
  for (const char* folder : {"examples", "tests/lang", "tests/experiment"}) {
    for (const fs::path& file : fs::directory_iterator(root / folder)) {
      if (!is_regular_file(file)) continue;
      add_lists(read_file(file), file.extension() == ".cpp" ? "\"(" : "\n(", lists);
    }
  }
  const Prompt prompt;
  for (const Module* module : {&prompt.interpreter.modules.prelude(), &prompt.shared}) {
    for (const auto* names : {&module->definitions, &module->imports}) {
      for (const auto& [name, definition] : *names) lists.push_back('(' + *name + " a 1)");
    }
  }
  return lists;
}

void parse(std::string_view input) {
  static std::optional<Prompt> prompt;
  static int count = 0;
  if (may_lead_outside(input)) return;
  if (count++ % inputs_per_interpreter == 0) prompt.emplace();
  try {
    prompt->enter(input);
  } catch (const Error& error) {
    render(error, false);
  }
}

}  // namespace sx::fuzz
