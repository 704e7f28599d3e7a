// What every kernel shares. __init__.py puts the constants of the Python side, and this, before the .cu files.
// Every loop strides by the size of the launch, so a kernel is right with any number of threads, even one.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

#define KERNEL extern "C" __global__ void
#define HELPER static __device__ __forceinline__
#define FOR_EACH(i, count) \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += gridDim.x * blockDim.x)
#define FOR_EACH_IN_BLOCK(i, count) for (int i = threadIdx.x; i < (count); i += blockDim.x)

HELPER int steps(int length, int step) { return (length + step - 1) / step; }

// A mask is packed: bit b of word w of a row is pixel 32 w + b, and the bits past the row's end are 0.
HELPER int words_in(int width) { return steps(width, 32); }

// The half-size depth at a pixel of the frame, rounded as OpenCV's INTER_LINEAR_EXACT rounds it.
HELPER int enlarged(const u8* __restrict__ depth, int width, int height, int x, int y) {
    int columns = steps(width, 2), rows = steps(height, 2);
    int own_x = x >> 1, next_x = min(max(own_x + 2 * (x & 1) - 1, 0), columns - 1);
    const u8* own = depth + (y >> 1) * columns;
    const u8* next = depth + min(max((y >> 1) + 2 * (y & 1) - 1, 0), rows - 1) * columns;
    return (9 * own[own_x] + 3 * (own[next_x] + next[own_x]) + next[next_x] + 8) >> 4;
}
