"""PyTorch extensions, on the workbench's own tensors."""

import pytest

import workbench as wb

pytestmark = pytest.mark.nvcc_only


def build(source, *flags):
    return wb.build(source, target="sm_80", device="cpu", flags=flags)


def test_torch_function_returns_a_new_tensor_and_a_failed_check_is_a_runtime_error():
    torch = pytest.importorskip("torch")
    module = build(r"""
    #include <torch/extension.h>
    #include <c10/cuda/CUDAException.h>

    #define CHECK_CUDA(t) TORCH_CHECK(t.device().is_cuda(), #t " is not on the GPU")
    #define CHECK_DENSE(t) TORCH_CHECK(t.is_contiguous(), #t " has gaps")
    #define CHECK_INPUT(t) CHECK_CUDA(t); CHECK_DENSE(t)

    __global__ void brightest_kernel(const unsigned char* image, unsigned char* out, int pixels) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < pixels) out[i] = max(image[i], max(image[pixels + i], image[2 * pixels + i]));
    }

    torch::Tensor brightest(torch::Tensor image) {
        CHECK_INPUT(image);
        TORCH_CHECK(image.size(0) == 3, "three channels are needed, not ", image.size(0));
        int height = image.size(1), width = image.size(2);
        auto out = torch::empty({height, width}, image.options());
        brightest_kernel<<<(height * width + 63) / 64, 64>>>(
            image.data_ptr<unsigned char>(), out.data_ptr<unsigned char>(), height * width);
        C10_CUDA_KERNEL_LAUNCH_CHECK();
        return out;
    }
    """)
    image = (torch.arange(3 * 9 * 11) * 37 % 251).to(torch.uint8).reshape(3, 9, 11)
    with pytest.raises(RuntimeError, match="image has gaps"):
        module.brightest(image.transpose(1, 2))
    with pytest.raises(RuntimeError, match="three channels are needed, not 2"):
        module.brightest(image[:2])
    torch.testing.assert_close(module.brightest(image), image.amax(0), rtol=0, atol=0)


def test_torch_extension_dispatches_on_the_dtype_and_launches_on_the_current_stream():
    torch = pytest.importorskip("torch")
    module = build(r"""
    #include <torch/extension.h>
    #include <ATen/cuda/CUDAContext.h>

    template <typename scalar_t>
    __global__ void leaky_kernel(const scalar_t* x, scalar_t* y, scalar_t slope, int64_t n) {
        int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] = x[i] > 0 ? x[i] : slope * x[i];
    }

    torch::Tensor leaky(const torch::Tensor& x, double slope) {
        auto y = torch::empty_like(x);
        cudaStream_t stream = at::cuda::getCurrentCUDAStream();
        AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "leaky", ([&] {
            leaky_kernel<scalar_t><<<(x.numel() + 31) / 32, 32, 0, stream>>>(
                x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), slope, x.numel());
        }));
        return y;
    }

    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("leaky", &leaky, "A leaky rectifier"); }
    """)
    for dtype in (torch.float32, torch.float64):
        x = torch.linspace(-3, 3, 70, dtype=dtype).reshape(7, 10)
        torch.testing.assert_close(module.leaky(x, 0.25), torch.where(x > 0, x, x / 4), rtol=0, atol=0)
    with pytest.raises(RuntimeError, match="leaky"):
        module.leaky(torch.arange(4), 0.25)


def test_load_inline_takes_a_declaration_and_a_cuda_source_without_includes():
    torch = pytest.importorskip("torch")
    source = r"""
    __global__ void product_kernel(const float* a, const float* b, float* c, int rows, int inner, int columns) {
        int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
        if (row >= rows || column >= columns) return;
        for (int k = 0; k < inner; k++) c[row * columns + column] += a[row * inner + k] * b[k * columns + column];
    }

    torch::Tensor product(torch::Tensor a, torch::Tensor b) {
        TORCH_CHECK(a.is_cuda() && b.is_cuda());
        auto c = torch::zeros({a.size(0), b.size(1)}, a.options());
        dim3 block(8, 8), grid((b.size(1) + 7) / 8, (a.size(0) + 7) / 8);
        product_kernel<<<grid, block>>>(
            a.data_ptr<float>(), b.data_ptr<float>(), c.data_ptr<float>(), a.size(0), a.size(1), b.size(1));
        return c;
    }
    """
    extension = wb.load_inline(
        name="products",
        cpp_sources="torch::Tensor product(torch::Tensor a, torch::Tensor b);",
        cuda_sources=source,
        functions=["product"],
        with_cuda=True,
        extra_cuda_cflags=["-O2"],
        verbose=False,
    )
    a, b = torch.arange(50.0).reshape(10, 5), torch.arange(45.0).reshape(5, 9)
    torch.testing.assert_close(extension.product(a, b), a @ b, rtol=0, atol=0)


VIEWS = r"""
#include <torch/extension.h>
__global__ void fill(torch::PackedTensorAccessor32<float, 2> x) { x[threadIdx.y][threadIdx.x] = threadIdx.x; }

std::vector<torch::Tensor> views(torch::Tensor x) {
    return {x.t(), x.t().contiguous(), x.slice(1, 1, 4, 2), x.select(0, -1).unsqueeze(1),
            x.reshape({-1, 2}).to(torch::kInt64)};
}
torch::Tensor columns(torch::Tensor like, int64_t rows) {
    auto result = torch::empty_like(like);
    fill<<<1, dim3(like.size(1), rows)>>>(result.packed_accessor32<float, 2>());
    return result;
}
void columns_into(torch::Tensor unused, torch::Tensor x) {
    fill<<<1, dim3(x.size(1), x.size(0))>>>(x.packed_accessor32<float, 2>());
}
double peek(torch::Tensor x) { return x[1][1].item<double>(); }
"""


@pytest.fixture(scope="module")
def module():
    pytest.importorskip("torch")
    return build(VIEWS)


def test_views_and_copies_are_those_of_torch(module):
    import torch

    x = torch.arange(12.0).reshape(3, 4)
    wanted = [x.t(), x.t().contiguous(), x[:, 1:4:2], x[-1].unsqueeze(1), x.reshape(-1, 2).long()]
    for got, want in zip(module.views(x), wanted, strict=True):
        torch.testing.assert_close(got, want, rtol=0, atol=0, check_stride=True)
    assert module.views(x)[0].data_ptr() == x.data_ptr()
    assert module.peek(x.t()) == 5


def test_a_returned_tensor_does_not_take_the_next_calls_argument_with_it(module):
    import torch

    x = torch.zeros(3, 4).t()
    assert module.columns(x, 4).stride() == x.stride()
    module.columns_into(torch.zeros(1), x)
    assert x.tolist() == [[0, 1, 2]] * 4


def test_rows_that_nothing_wrote_are_found_and_traced(module):
    import torch

    with pytest.raises(wb.VerificationError, match=r"No thread wrote `return\[2, 0:4\]`: the last row") as raised:
        wb.verify(
            module.columns,
            torch.zeros(3, 4),
            2,
            expected={"return": torch.arange(4.0).expand(3, 4) + torch.tensor([[0], [0], [1]])},
        )
    assert [each.group for each in raised.value.report.diagnostics] == ["unwritten-copy"]


def test_what_the_tensors_lack_is_one_sentence():
    source = "#include <torch/extension.h>\ntorch::Tensor f(torch::Tensor a) { return torch::matmul(a, a); }"
    (error,) = wb.check(source).diagnostics
    assert (error.line, "lack" in error.message, "matmul" in error.message) == (2, True, True)
