/* For the tests only: Wine 8 lacks bcryptprimitives.dll, from which Rust's standard library imports this. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) { return RtlGenRandom(bytes, (ULONG)count); }
