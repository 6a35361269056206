/* As much of a driver as cuDNN needs to finish a plan: it loads the kernels that it compiled. */

enum { SUCCESS = 0, STUB_LIBRARY = 34 };

static char token;

int cuLibraryLoadData(void** library) {
  *library = &token;
  return SUCCESS;
}

int cuLibraryGetKernel(void** kernel) {
  *kernel = &token;
  return SUCCESS;
}

int cuLibraryUnload(void) { return SUCCESS; }

/* It looks these up too, and they answer as the toolkit's stub does. */
#define STUB(name) \
  int name(void) { return STUB_LIBRARY; }

STUB(cuCtxGetCurrent)
STUB(cuCtxGetLimit)
STUB(cuCtxPopCurrent)
STUB(cuCtxPushCurrent)
STUB(cuDeviceGet)
STUB(cuDeviceGetCount)
STUB(cuDriverGetVersion)
STUB(cuGetErrorName)
STUB(cuGetErrorString)
STUB(cuKernelGetAttribute)
STUB(cuKernelSetAttribute)
STUB(cuLaunchCooperativeKernel)
STUB(cuLaunchKernel)
STUB(cuLaunchKernelEx)
STUB(cuLibraryLoadFromFile)
STUB(cuLinkAddData)
STUB(cuLinkComplete)
STUB(cuLinkCreate)
STUB(cuLinkDestroy)
STUB(cuOccupancyMaxPotentialClusterSize)
STUB(cuStreamGetCtx)
