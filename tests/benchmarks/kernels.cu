// The kernels of cpu_device.py, which also rewrites them into OpenCL. They keep to what both languages have.

__global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

__global__ void stencil(int n, const float* in, float* out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
        int i = y * n + x;
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
    }
}

__global__ void transpose(int n, const float* in, float* out) {
    __shared__ float tile[16][17];
    tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * 16 + threadIdx.y) * n + blockIdx.x * 16 + threadIdx.x];
    __syncthreads();
    out[(blockIdx.x * 16 + threadIdx.y) * n + blockIdx.y * 16 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void matmul(int n, const float* a, const float* b, float* c) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__global__ void tiled_matmul(int n, const float* a, const float* b, float* c) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

__global__ void blocked_matmul(int n, const float* a, const float* b, float* c) {
    __shared__ float left[64][8], right[8][64];
    int x = threadIdx.x, y = threadIdx.y, t = y * 16 + x, top = blockIdx.y * 64, side = blockIdx.x * 64;
    float sums[4][4] = {{0}}, column[4], row[4];
    for (int start = 0; start < n; start += 8) {
        for (int i = t; i < 512; i += 256) {
            left[i / 8][i % 8] = a[(top + i / 8) * n + start + i % 8];
            right[i / 64][i % 64] = b[(start + i / 64) * n + side + i % 64];
        }
        __syncthreads();
        for (int k = 0; k < 8; ++k) {
            for (int i = 0; i < 4; ++i) column[i] = left[y * 4 + i][k], row[i] = right[k][x * 4 + i];
            for (int i = 0; i < 4; ++i)
                for (int j = 0; j < 4; ++j) sums[i][j] += column[i] * row[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j) c[(top + y * 4 + i) * n + side + x * 4 + j] = sums[i][j];
}

__global__ void reduction(const float* in, float* out) {
    __shared__ float partial[256];
    int t = threadIdx.x;
    partial[t] = in[blockIdx.x * blockDim.x + t];
    __syncthreads();
    for (int half_size = blockDim.x / 2; half_size > 0; half_size /= 2) {
        if (t < half_size) partial[t] += partial[t + half_size];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = partial[0];
}

__global__ void scan(const int* in, int* out) {
    __shared__ int sums[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = in[i];
    __syncthreads();
    for (int distance = 1; distance < blockDim.x; distance *= 2) {
        int earlier = t >= distance ? sums[t - distance] : 0;
        __syncthreads();
        sums[t] += earlier;
        __syncthreads();
    }
    out[i] = sums[t];
}

__global__ void histogram(int n, const int* values, int* bins) {
    __shared__ int counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        atomicAdd(&counts[values[i]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

__global__ void gather(const int* indices, const float* table, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = table[indices[i]];
}

__global__ void transcendental(const float* in, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = in[i];
    out[i] = expf(-x) * sinf(6 * x) + logf(1 + x) * sqrtf(x);
}

__global__ void mandelbrot(int n, int* steps) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y, step = 0;
    float a = 3.f * column / n - 2, b = 3.f * row / n - 1.5f, x = 0, y = 0;
    for (; step < 200 && x * x + y * y < 4; ++step) {
        float next = x * x - y * y + a;
        y = 2 * x * y + b, x = next;
    }
    steps[row * n + column] = step;
}

__global__ void nbody(int n, const float4* bodies, float4* pulls) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 own = bodies[i], pull = {0, 0, 0, 0};
    for (int j = 0; j < n; ++j) {
        float4 other = bodies[j];
        float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
        float inverse = rsqrtf(x * x + y * y + z * z + 0.01f), scale = other.w * inverse * inverse * inverse;
        pull.x += x * scale, pull.y += y * scale, pull.z += z * scale;
    }
    pulls[i] = pull;
}

__global__ void sparse(const int* starts, const int* columns, const float* values, const float* x, float* y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; ++j) sum += values[j] * x[columns[j]];
    y[row] = sum;
}

__global__ void blur(int n, const unsigned char* in, unsigned char* out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, sum = 0, count = 0;
    for (int row = y - 1; row <= y + 1; ++row)
        for (int column = x - 1; column <= x + 1; ++column)
            if (row >= 0 && row < n && column >= 0 && column < n) sum += in[row * n + column], ++count;
    out[y * n + x] = sum / count;
}

__global__ void softmax(int n, const float* in, float* out) {
    __shared__ float partial[128];
    int t = threadIdx.x, first = blockIdx.x * n;
    float sum = 0;
    for (int i = t; i < n; i += blockDim.x) sum += expf(in[first + i]);
    partial[t] = sum;
    for (int step = 64; step > 0; step /= 2) {
        __syncthreads();
        if (t < step) partial[t] += partial[t + step];
    }
    __syncthreads();
    for (int i = t; i < n; i += blockDim.x) out[first + i] = expf(in[first + i]) / partial[0];
}

__global__ void convolution(int n, int radius, const float* weights, const float* in, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = -radius; j <= radius; ++j)
        if (i + j >= 0 && i + j < n) sum += weights[j + radius] * in[i + j];
    out[i] = sum;
}

__global__ void matvec(int n, const float* matrix, const float* x, float* y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += matrix[row * n + k] * x[k];
    y[row] = sum;
}

__global__ void bitonic(const int* in, int* out) {
    __shared__ int keys[256];
    int t = threadIdx.x;
    keys[t] = in[blockIdx.x * 256 + t];
    for (int size = 2; size <= 256; size *= 2)
        for (int distance = size / 2; distance > 0; distance /= 2) {
            __syncthreads();
            int other = t ^ distance;
            if (other > t) {
                int a = keys[t], b = keys[other];
                if ((a > b) == ((t & size) == 0)) keys[t] = b, keys[other] = a;
            }
        }
    __syncthreads();
    out[blockIdx.x * 256 + t] = keys[t];
}

__global__ void search(int n, const int* sorted, const int* wanted, int* places) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, key = wanted[i], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    places[i] = low;
}

__global__ void monte_carlo(int draws, int* hits) {
    unsigned int i = blockIdx.x * blockDim.x + threadIdx.x, state = i * 2654435761u + 1, inside = 0;
    for (int draw = 0; draw < draws; ++draw) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        unsigned int x = state & 0x7fff, y = state >> 17;
        inside += x * x + y * y < 1u << 30;
    }
    hits[i] = inside;
}

__global__ void grayscale(int n, const unsigned char* rgb, unsigned char* gray) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * n + x;
    if (x < n && y < n) gray[i] = (54 * rgb[3 * i] + 183 * rgb[3 * i + 1] + 19 * rgb[3 * i + 2]) >> 8;
}

__global__ void life(int n, const int* in, int* out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, around = 0;
    for (int down = -1; down <= 1; ++down)
        for (int right = -1; right <= 1; ++right) around += in[(y + down + n) % n * n + (x + right + n) % n];
    out[y * n + x] = around == 3 || (around == 4 && in[y * n + x]);
}

__global__ void nearest(int count, const float* centres, const float* points, int* labels) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, best = 0;
    float least = 1e30f;
    for (int c = 0; c < count; ++c) {
        float distance = 0;
        for (int axis = 0; axis < 4; ++axis) {
            float step = points[4 * i + axis] - centres[4 * c + axis];
            distance += step * step;
        }
        if (distance < least) least = distance, best = c;
    }
    labels[i] = best;
}

__global__ void horner(int n, int degree, const double* terms, const double* x, double* y) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        double sum = 0;
        for (int k = 0; k <= degree; ++k) sum = sum * x[i] + terms[k];
        y[i] = sum;
    }
}
