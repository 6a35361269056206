/* A plugin in plain C. The build defines which way it is to misbehave, if any. */
#include <sexpgpu/abi.h>
#include <stdlib.h>

static sx_module module = {sizeof module, NAME, "(defvar answer 42)"};
static const sx_module* const modules[] = {&module};
static sx_plugin plugin = {sizeof plugin, SX_ABI_MAJOR, SX_ABI_MINOR, 1, modules};

#ifdef NO_ENTRY
#define sexpgpu_plugin misspelt_entry
#endif

#ifdef CRASHING
__attribute__((constructor)) static void start(void) { abort(); }
#endif

#ifdef OLDER
static sx_status open_device(const sx_device_options* options, sx_device** device,
                             const sx_error* error) {
  (void)options;
  (void)error;
  *device = NULL;
  return SX_OK;
}

/* It only opens. Every other member is a pointer that must not be followed. */
static void offer_shorter_device(void) {
  static sx_backend backend;
  static const sx_backend* const backends[] = {&backend};
  for (size_t i = 0; i < sizeof backend; ++i) ((unsigned char*)&backend)[i] = 1;
  backend.size = offsetof(sx_backend, capacity);
  backend.name = NAME;
  backend.open = open_device;
  plugin.backend_count = 1;
  plugin.backends = backends;
}
#endif

const sx_plugin* sexpgpu_plugin(const sx_host* host, const sx_error* error) {
  (void)host;
  (void)error;
#if defined(NEWER)
  plugin.abi_minor = SX_ABI_MINOR + 1;
#elif defined(MAJOR)
  plugin.abi_major = SX_ABI_MAJOR + 1;
#elif defined(OLDER)
  offer_shorter_device();
  plugin.size = offsetof(sx_plugin, encoding_count);
  module.size = offsetof(sx_module, function_count);
  plugin.sink_count = module.function_count = 99; /* past their sizes, so not the host's to read */
#elif defined(FAILING)
  error->report(error->context, "no licence", NULL);
  return NULL;
#elif defined(EXITING)
  exit(0);
#elif defined(GREEDY)
  module.name = "sexpgpu/nn";
#elif defined(HOLLOW)
  static const sx_sink sink = {sizeof sink, "hollow"};
  static const sx_sink* const sinks[] = {&sink};
  plugin.sink_count = 1;
  plugin.sinks = sinks;
#endif
  return &plugin;
}
