"""The sizes at which the engine changes its method. No result depends on them, and the tests shrink them all."""

# Elementwise functions
BLOCK_BYTES = 1 << 18  # of the widest intermediate value, so that a few of them fit the processor's cache
ROW = 1 << 10  # numpy repeats a per-channel parameter quickly only along rows about this long

# Dot products
FLOAT32_WHOLE = 1 << 24  # every integer up to this is a float32
FLOAT64_WHOLE = 1 << 53
SEGMENT = 256  # so many products of centred int8 values always stay below FLOAT32_WHOLE
MEASURED_ROWS = 256  # with fewer on the left, a pass over the weights costs more than the cuts that it would save
WEIGHTS_AT_ONCE = 1 << 22  # the most that are converted together
TILE_BYTES = 1 << 19  # of the windows or the sums of one tile
MATRIX_BYTES = 1 << 21  # the same, where BLAS does the blocking for the cache itself
LARGEST_TILE_BYTES = 1 << 25
MATRIX_ROWS = 256  # BLAS repacks the weights for each tile, which fewer rows than this do not repay
UNCOPIED_TAPS = 256  # count as one element of a tile, which keeps down its time and its repeated filters
TILES_KEPT = 1 << 12  # from run to run
FOOTPRINT_SUMS = 1 << 22  # the most that are held in float64 at once, to add footprints to
BIAS_ROWS = 1 << 14  # more sums than this repay repeating the bias along a row
SPARSE = 4  # windows that meet less than one in so many of the elements that they span are copied out
DEFINED_TERMS = 1 << 20  # handed to the definition at a time

# Reductions and pools
FOLD_BLOCK = 1 << 17  # elements
STRIP = 1 << 21  # elements of an image that are pooled at a time
DOUBLING = 64  # windows that read each element more often than this are combined by doubling
LONG_FOLD = 256  # terms
SHORT_FOLD = 16
SLICE = 256  # elements in each term of a short fold, from which on it is combined a slice at a time

# Transforms
FOURIER_TERMS = 1 << 16  # that are not finite, summed at a time

# Transposes
LARGE_COPY = 1 << 16  # elements
FAR_BYTES = 512  # between neighbours, from which on each needs a cache line of its own
COLUMNS = 32  # that are copied together
