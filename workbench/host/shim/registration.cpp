// What clang's host code calls to tell the runtime of its kernels and variables.
// The "GPU binary" that it embeds holds only the number of the source.
#include "channel.h"

#include <stdio.h>
#include <stdlib.h>

namespace {

// A source's names go in one request, as lines of text.
FILE* lines;
char* text;
size_t length;

void add(const char* kind, const void* address, const char* symbol) {
    if (!lines) lines = open_memstream(&text, &length);
    fprintf(lines, "%s %lu %s\n", kind, gpukernel::Word(address), symbol);
}

void send(const void* source) {
    if (!lines) return;
    fclose(lines);
    lines = nullptr;
    gpukernel::call("register", source, text, length);
    free(text);
}

// With `-rdc` clang makes no calls, and puts these into a section. All such sources are one binary, number 0.
struct OffloadEntry {
    uint64_t reserved;
    uint16_t version, kind;
    uint32_t flags;
    const void* address;
    const char* symbol;
    uint64_t size, data;
    const void* more;
};

} // namespace

extern "C" {

[[gnu::weak]] extern const OffloadEntry __start_llvm_offload_entries[], __stop_llvm_offload_entries[];

[[gnu::constructor(101)]] static void register_relocatable() {
    for (const OffloadEntry* each = __start_llvm_offload_entries; each != __stop_llvm_offload_entries; ++each)
        add(each->size ? "variable" : "kernel", each->address, each->symbol);
    send(nullptr);
}

void* __cudaRegisterFatBinary(const char* const* wrapper) {
    return reinterpret_cast<void*>(*reinterpret_cast<const size_t*>(wrapper[1]));
}
void __cudaRegisterFatBinaryEnd(void* source) { send(source); }
void __cudaUnregisterFatBinary(void*) {}
void __cudaRegisterSurface() {}
void __cudaRegisterTexture() {}
void __cudaRegisterFunction(void*, void* stub, char*, const char* symbol) { add("kernel", stub, symbol); }
void __cudaRegisterVar(void*, void* shadow, char*, const char* symbol) { add("variable", shadow, symbol); }
}
