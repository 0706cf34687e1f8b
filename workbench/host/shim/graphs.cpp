// The calls that build a graph from NVIDIA's structures, and that launch one. cudart/calls/graphs.py is the other end.
#include "errors.h"

using namespace gpukernel;

namespace {

// A node is what `enqueue` does on a stream that is being captured.
template <class Enqueue, class... Place>
cudaError_t with_node(const char* request, Enqueue enqueue, Place... place) {
    cudaStream_t hidden = reinterpret_cast<cudaStream_t>(call("open_hidden_stream"));
    if (cudaError_t error = enqueue(hidden)) {
        cudaGraph_t unwanted;
        cudaStreamEndCapture(hidden, &unwanted);
        return error;
    }
    return checked(request, hidden, place...);
}

auto work_of(const cudaKernelNodeParams* p) {
    return [=](cudaStream_t on) {
        return cudaLaunchKernel(p->func, p->gridDim, p->blockDim, p->kernelParams, p->sharedMemBytes, on);
    };
}
auto work_of(const cudaMemcpy3DParms* p) {
    return [=](cudaStream_t on) { return cudaMemcpy3DAsync(p, on); };
}
auto work_of(const cudaMemsetParams* p) {
    size_t pitch = p->height > 1 ? p->pitch : p->width * p->elementSize;
    return [=](cudaStream_t on) {
        return checked("fill_elements", p->dst, pitch, p->value, p->elementSize, p->width, p->height, on);
    };
}
auto work_of(const cudaHostNodeParams* p) {
    return [=](cudaStream_t on) { return cudaLaunchHostFunc(on, p->fn, p->userData); };
}

} // namespace

extern "C" {

#define NEW_NODE cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies, size_t count
#define NODE_TYPE(Name, Parameters)                                                                                    \
    cudaError_t cudaGraphAdd##Name##Node(NEW_NODE, const Parameters* p) {                                              \
        return with_node("add_node", work_of(p), node, graph, dependencies, count);                                    \
    }                                                                                                                  \
    cudaError_t cudaGraph##Name##NodeSetParams(cudaGraphNode_t node, const Parameters* p) {                            \
        return with_node("change_node", work_of(p), 0, node);                                                          \
    }                                                                                                                  \
    cudaError_t cudaGraphExec##Name##NodeSetParams(cudaGraphExec_t ready, cudaGraphNode_t node, const Parameters* p) { \
        return with_node("change_node", work_of(p), ready, node);                                                      \
    }
NODE_TYPE(Kernel, cudaKernelNodeParams)
NODE_TYPE(Memcpy, cudaMemcpy3DParms)
NODE_TYPE(Memset, cudaMemsetParams)
NODE_TYPE(Host, cudaHostNodeParams)

cudaError_t cudaGraphAddMemcpyNode1D(NEW_NODE, void* to, const void* from, size_t size, cudaMemcpyKind kind) {
    auto copy = [=](cudaStream_t on) { return cudaMemcpyAsync(to, from, size, kind, on); };
    return with_node("add_node", copy, node, graph, dependencies, count);
}

cudaError_t cudaGraphAddChildGraphNode(NEW_NODE, cudaGraph_t child) {
    auto launch = [=](cudaStream_t on) { return checked("capture_child", on, child); };
    return with_node("add_node", launch, node, graph, dependencies, count);
}

cudaError_t cudaGraphAddEmptyNode(NEW_NODE) {
    return with_node("add_node", [](cudaStream_t) { return cudaSuccess; }, node, graph, dependencies, count);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t ready, cudaGraph_t graph, cudaGraphExecUpdateResultInfo* info) {
    bool is_updated = call("update_graph", ready, graph) == 0;
    *info = {is_updated ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateErrorTopologyChanged};
    return is_updated ? cudaSuccess : cudaError_t(last_error = cudaErrorGraphExecUpdateFailure);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
    cudaHostNodeParams due = {};
    cudaError_t error = checked("launch_graph", ready, stream, &due);
    for (; !error && due.fn; error = checked("resume_graph", &due))
        due.fn(due.userData);
    return error;
}
}
