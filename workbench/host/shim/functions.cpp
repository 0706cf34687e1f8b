// Calls a host function for Python. include/cuda/gpukernel/functions.h has the half that knows the function's types.
#include "functions.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

namespace gpukernel {

struct TensorView;
enum class Filling;

namespace {

// A function, or with no `enter` a variable on the device.
struct Offer {
    const char* key;
    void (*enter)(void*);
    const void* object;
    Offer* next;
};

Offer *offers, **last_offer = &offers;

struct Bytes {
    char* data;
    size_t size, capacity;

    char* extend(size_t more) {
        if ((size += more) > capacity) data = static_cast<char*>(realloc(data, capacity = 2 * size));
        return data + size - more;
    }
};

Bytes arguments, results;
size_t taken, first_variable;
Word start, duration;
cudaError_t error;
bool is_stopped;

Word now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ul + time.tv_nsec;
}

Word take_word() {
    Word word;
    memcpy(&word, arguments.data + (taken += sizeof word) - sizeof word, sizeof word);
    return word;
}

// The stream names an offer by a key, and by how many earlier ones have the same.
const Offer& take_offer(bool is_function) {
    Word earlier = take_word(), length = take_word();
    const char* key = arguments.data + (taken += length) - length;
    for (const Offer* each = offers; each; each = each->next)
        if (bool(each->enter) == is_function && strcmp(each->key, key) == 0 && !earlier--) return *each;
    abort();
}

// Copies the values of the module's variables from the stream to the device, or from the device to the results.
void exchange_variables(bool to_device) {
    taken = first_variable;
    for (Word count = take_word(); count; --count) {
        const void* variable = take_offer(false).object;
        Word size = take_word();
        if (to_device)
            cudaMemcpyToSymbol(variable, arguments.data + taken, size);
        else
            cudaMemcpyFromSymbol(results.extend(size), variable, size);
        taken += size;
    }
}

} // namespace

bool ends_with_its_call;

void take_bytes(void* into, size_t size) { memcpy(into, arguments.data + (taken += size) - size, size); }
void give_bytes(const void* from, size_t size) { memcpy(results.extend(size), from, size); }

void offer_entry(const char* key, void (*enter)(void*), void* function) {
    *last_offer = static_cast<Offer*>(malloc(sizeof(Offer)));
    **last_offer = {key, enter, function, nullptr};
    last_offer = &(*last_offer)->next;
}

void offer_variable(const char* name, const void* variable) { offer_entry(name, nullptr, const_cast<void*>(variable)); }

void start_call() {
    first_variable = taken;
    exchange_variables(true);
    start = now();
}

void stop_call() {
    error = cudaDeviceSynchronize();
    duration = now() - start;
    is_stopped = true;
}

void end_call(const char* exception) {
    if (!is_stopped) stop_call();
    if (report_launches) report_launches();
    fflush(nullptr);
    if (!exception && !error) exchange_variables(false);
    if (exception)
        call("raised", exception, strlen(exception), error);
    else
        call("returned", results.data, results.size, error, duration);
    if (ends_with_its_call) _exit(0); // or the next call would hear its destructors free their tensors
}

void call_function(size_t argument_bytes) {
    arguments.size = results.size = taken = 0;
    is_stopped = false;
    call("arguments", arguments.extend(argument_bytes));
    const Offer& function = take_offer(true);
    function.enter(const_cast<void*>(function.object));
}

void note_throw() { call("throwing"); }
void* allocate_tensor(size_t bytes) { return reinterpret_cast<void*>(call("allocate_tensor", bytes)); }
void free_tensor(void* data) { call("free_tensor", data); }
void copy_tensor(const TensorView& to, const TensorView& from) { call("copy_tensor", &to, &from); }
void fill_tensor(const TensorView& to, Filling how, const void* scalars) { call("fill_tensor", &to, how, scalars); }

} // namespace gpukernel
