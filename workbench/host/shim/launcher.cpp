// The start of a program that `gpukernel nvcc` has built. With no GPU to run on, it hands itself to the workbench.
// PYTHON_IN_HEX is an `x` and the path of the interpreter that built it, and HAS_GPU_CODE says whether NVIDIA's nvcc
// has linked this file.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QUOTED(word) #word
#define SPELLED(macro) QUOTED(macro)

namespace {

bool finds_a_gpu() {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) return false;
    auto initialize = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
    auto count_devices = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
    int count = 0;
    return initialize && count_devices && initialize(0) == 0 && count_devices(&count) == 0 && count > 0;
}

[[gnu::constructor(101)]] void choose_a_device(int count, char** arguments) {
    if (HAS_GPU_CODE && finds_a_gpu()) return;
    char own_path[4096] = {};
    if (readlink("/proc/self/exe", own_path, sizeof own_path - 1) < 0)
        strncpy(own_path, *arguments, sizeof own_path - 1);
    char python[sizeof SPELLED(PYTHON_IN_HEX)] = {};
    for (int i = 0;
         sscanf(SPELLED(PYTHON_IN_HEX) + 1 + 2 * i, "%2hhx", reinterpret_cast<unsigned char*>(python + i)) == 1;)
        ++i;
    const char* start[] = {python, "-P", "-m", "workbench.cli.built", own_path};
    auto command = static_cast<char**>(calloc(1, sizeof start + (count + 1) * sizeof *arguments));
    memcpy(mempcpy(command, start, sizeof start), arguments, count * sizeof *arguments);
    execv(python, command);
    fprintf(stderr, "%s: with no GPU this program needs the workbench that built it, and %s is gone\n", own_path,
            python);
    _exit(127);
}

} // namespace

#if !HAS_GPU_CODE
int main() {}
#endif
