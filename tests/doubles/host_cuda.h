// Lets g++ run the kernels' source: each block runs in turn, as one thread.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <tuple>

using std::max;
using std::min;
#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__ static

static struct { int x; } gridDim, blockIdx, blockDim = {1}, threadIdx = {0};
static void __syncthreads() {}
static int __popc(unsigned bits) { return __builtin_popcount(bits); }
static int __ffs(unsigned bits) { return __builtin_ffs(bits); }
static int atomicAdd(int* place, int more) { return (*place += more) - more; }
static int atomicCAS(int* place, int expected, int fresh) { return __sync_val_compare_and_swap(place, expected, fresh); }

// The arguments arrive packed by Python's struct module, as they do from pycuda.
template <class T> T take(const char* packed, size_t& at) {
    T value;
    at = (at + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
    memcpy(&value, packed + at - sizeof(T), sizeof(T));
    return value;
}

template <class... Args> size_t run_blocks(void (*kernel)(Args...), int blocks, const char* packed) {
    size_t at = 0;
    std::tuple<Args...> args{take<Args>(packed, at)...};
    for (gridDim.x = blocks, blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) std::apply(kernel, args);
    return at;
}
