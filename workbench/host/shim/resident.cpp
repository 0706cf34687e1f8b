// On the CPU device, a host function's program stays loaded, and forks a process for each call ahead of time.
// So every call starts from the same statics, and none waits for the loader.
#include "functions.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace gpukernel;

namespace {

Word argument_bytes;

void fork_for_each_call() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (pid_t child; (child = fork()) != 0;) {
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0) _exit(125);
        // A signal may have cut an exchange short, and then the socket is of no further use.
        if (WIFSIGNALED(status)) _exit(128 + WTERMSIG(status));
        call("ended", WEXITSTATUS(status));
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL); // which a fork clears
    argument_bytes = call("ready");
}

// Before any of the source's constructors.
__attribute__((section(".preinit_array"), used)) void (*const before_constructors)() = fork_for_each_call;

} // namespace

// The linker puts this in the place of `main`, which the source may have too.
extern "C" int __wrap_main() {
    ends_with_its_call = true;
    call_function(argument_bytes);
    return 0;
}
