// From depth to the mask of the nearest row, 32 pixels to a word. Twin: cpu_mask.py.

KERNEL count_levels(const u8* __restrict__ depth, int size, int* counts) {
    __shared__ int own[256];
    FOR_EACH_IN_BLOCK(level, 256) own[level] = 0;
    __syncthreads();
    FOR_EACH(i, size) atomicAdd(&own[depth[i]], 1);
    __syncthreads();
    FOR_EACH_IN_BLOCK(level, 256) if (own[level]) atomicAdd(&counts[level], own[level]);
}

KERNEL count_returns(const u8* __restrict__ depth, const u16* __restrict__ sensor, int width, int height,
                     int sample_px, int level, int bin_units, int* counts) {
    int columns = steps(width, sample_px);
    FOR_EACH(i, columns * steps(height, sample_px)) {
        int x = i % columns * sample_px, y = i / columns * sample_px, range = sensor[y * width + x];
        bool near = depth[y / 2 * steps(width, 2) + x / 2] < level;
        if (range) atomicAdd(&counts[256 * near + min(range / bin_units, 255)], 1);
    }
}

// Enlarges, cuts and fuses, eight pixels to a thread. A limit of 0 leaves the sensor out.
KERNEL cut_depth(const u8* __restrict__ depth, const u16* __restrict__ sensor, int width, int height,
                 int level, int sensor_limit, u8* __restrict__ bits) {
    int row_bytes = 4 * words_in(width);
    FOR_EACH(i, row_bytes * height) {
        int first = i % row_bytes * 8, y = i / row_bytes, packed = 0;
#pragma unroll
        for (int b = 0; b < 8; b++) {
            int x = min(first + b, width - 1), range = sensor_limit ? sensor[y * width + x] : 0;
            bool generated_near = enlarged(depth, width, height, x, y) < level;
            packed |= (first + b < width && (range ? range < sensor_limit : generated_near)) << b;
        }
        bits[i] = packed;
    }
}

HELPER u32 inside(int word, int y, int width, int height) {
    int pixels = width - 32 * word;
    return word < 0 || pixels <= 0 || y < 0 || y >= height ? 0 : pixels >= 32 ? ~0u : (1u << pixels) - 1;
}

// A run is a stretch of set bits within one word. It is a node of the islands' forest, named by its first bit.
HELPER u32 run_starts(u32 word) { return word & ~(word << 1); }
HELPER u32 first_run(u32 word) { return word & ~(word + (word & -word)); }
HELPER int node_of(int index, u32 word, int bit) { return RUNS_PER_WORD * index + __popc(run_starts(word) << (31 - bit)) - 1; }

// Erode, dilate, erode in shared memory. Dilating is eroding the complement, and what lies outside the picture
// is 1, so that it changes nothing. Each block also plants its runs, each as an island of its own.
KERNEL sweep_squares(const u32* __restrict__ source, int width, int height, int first_radius, int second_radius,
                     int third_radius, u32* __restrict__ bits, int* __restrict__ parents, int* __restrict__ areas) {
    const int span = SWEEP_WORDS + 2;
    __shared__ u32 planes[2][(SWEEP_ROWS + 2 * 32) * span];
    int words = words_in(width), across = steps(words, SWEEP_WORDS);
    int reach = first_radius + second_radius + third_radius, rows = SWEEP_ROWS + 2 * reach;
    int left = blockIdx.x % across * SWEEP_WORDS - 1, top = blockIdx.x / across * SWEEP_ROWS - reach;
    FOR_EACH_IN_BLOCK(i, rows * span) {
        int word = left + i % span, y = top + i / span;
        u32 valid = inside(word, y, width, height);
        planes[0][i] = valid ? source[y * words + word] | ~valid : ~0u;
    }
    for (int pass = 0; pass < 3; pass++) {
        __syncthreads();
        int radius = pass == 0 ? first_radius : pass == 1 ? second_radius : third_radius;
        FOR_EACH_IN_BLOCK(i, rows * span) {
            int column = i % span, row = i / span;
            u32 before = ~0u, own = ~0u, after = ~0u;
            for (int r = max(row - radius, 0); r <= min(row + radius, rows - 1); r++) {
                const u32* line = planes[pass & 1] + r * span;
                before &= line[max(column - 1, 0)], own &= line[column], after &= line[min(column + 1, span - 1)];
            }
            u32 eroded = own;
            for (int s = 1; s <= radius; s++) eroded &= (own << s | before >> (32 - s)) & (own >> s | after << (32 - s));
            planes[~pass & 1][i] = ~(eroded & inside(left + column, top + row, width, height));
        }
    }
    __syncthreads();
    FOR_EACH_IN_BLOCK(i, SWEEP_ROWS * SWEEP_WORDS) {
        int column = i % SWEEP_WORDS + 1, row = i / SWEEP_WORDS + reach, index = (top + row) * words + left + column;
        if (left + column >= words || top + row >= height) continue;
        u32 word = ~planes[1][row * span + column];
        bits[index] = word;
        for (int node = RUNS_PER_WORD * index; node < RUNS_PER_WORD * index + __popc(run_starts(word)); node++) parents[node] = node, areas[node] = 0;
    }
}

// A parent always has a smaller name than its child, so threads may shorten paths while others join trees.
HELPER int root_of(volatile int* parents, int node) {
    for (int parent = parents[node], grandparent; parent != node; node = parent, parent = grandparent) {
        grandparent = parents[parent];
        if (grandparent != parent) parents[node] = grandparent;
    }
    return node;
}

HELPER void join(int* parents, int a, int b) {
    for (a = root_of(parents, a), b = root_of(parents, b); a != b;) {
        int child = max(a, b), seen = atomicCAS(&parents[child], child, b = min(a, b));
        if (seen == child) return;
        a = root_of(parents, seen), b = root_of(parents, b);
    }
}

// Joins each run with those that touch it on the left and above, corners included.
KERNEL join_runs(const u32* __restrict__ bits, int words, int height, int* parents) {
    FOR_EACH(i, words * height) {
        u32 word = bits[i];
        if (!word) continue;
        bool has_left = i % words > 0, has_right = i % words < words - 1, has_above = i >= words;
        u32 left = has_left ? bits[i - 1] : 0, above = has_above ? bits[i - words] : 0;
        u32 above_left = has_above && has_left ? bits[i - words - 1] : 0;
        u32 above_right = has_above && has_right ? bits[i - words + 1] : 0;
        int node = RUNS_PER_WORD * i;
        for (u32 run; (run = first_run(word)); word ^= run, node++) {
            u32 touched = above & (run | run << 1 | run >> 1);
            for (u32 starts = run_starts(touched); starts; starts &= starts - 1)
                join(parents, node, node_of(i - words, above, __ffs(starts) - 1));
            // A neighbour that is already linked through the row above needs no link of its own.
            if (run & left >> 31 && !(above & above_left >> 31)) join(parents, node, node_of(i - 1, left, 31));
            if (run & above_left >> 31 & ~above) join(parents, node, node_of(i - words - 1, above_left, 31));
            if ((run & ~above) >> 31 & above_right) join(parents, node, RUNS_PER_WORD * (i - words + 1));
        }
    }
}

KERNEL measure_islands(const u32* __restrict__ bits, int size, int speck_px, int* parents, int* areas) {
    FOR_EACH(i, size) {
        int node = RUNS_PER_WORD * i;
        for (u32 word = bits[i], run; (run = first_run(word)); word ^= run, node++) {
            int root = root_of(parents, node);
            // Once an island is large enough, counting on would only make its thousands of runs queue.
            if (((volatile int*)areas)[root] < speck_px) atomicAdd(&areas[root], __popc(run));
        }
    }
}

KERNEL drop_specks(u32* bits, int size, int speck_px, int* parents, const int* __restrict__ areas) {
    FOR_EACH(i, size) {
        int node = RUNS_PER_WORD * i;
        u32 kept = 0;
        for (u32 word = bits[i], run; (run = first_run(word)); word ^= run, node++)
            if (areas[root_of(parents, node)] >= speck_px) kept |= run;
        bits[i] = kept;
    }
}
