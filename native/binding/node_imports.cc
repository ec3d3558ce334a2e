// A Windows library names the program that it imports from, and Node-API's functions may be in
// node.exe, in Electron or in Bun. So the pointers that an import library would hold are filled
// here, from whichever program loads the addon.
#ifdef _WIN32

#include <windows.h>

#define NBNN_IMPORT(name) FARPROC __imp_##name = GetProcAddress(GetModuleHandleW(nullptr), #name);

extern "C" {
#include "node_imports.inc"
}

#endif
