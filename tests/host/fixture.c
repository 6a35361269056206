/* A plugin in plain C. The build defines which way it is to misbehave, if any. */
#include <sexpgpu/abi.h>

static const sx_module module = {sizeof module, "good", "(defvar answer 42)"};
static const sx_module* const modules[] = {&module};
static sx_plugin plugin = {sizeof plugin, SX_ABI_MAJOR, SX_ABI_MINOR, 1, modules};

#ifdef NO_ENTRY
#define sexpgpu_plugin misspelt_entry
#endif

const sx_plugin* sexpgpu_plugin(const sx_host* host, const sx_error* error) {
  (void)host;
  (void)error;
#if defined(NEWER)
  plugin.abi_minor = SX_ABI_MINOR + 1;
#elif defined(OLDER)
  plugin.size = offsetof(sx_plugin, backend_count);
  plugin.sink_count = 99; /* past its size, so not the host's to read */
#elif defined(FAILING)
  error->report(error->context, "no licence", NULL);
  return NULL;
#endif
  return &plugin;
}
