"""The number by which a .tosa file knows each operator, and the table of its attributes."""

OPCODES = {
    "UNKNOWN": 0, "ARGMAX": 1, "AVG_POOL2D": 2, "CONV2D": 3, "CONV3D": 4, "DEPTHWISE_CONV2D": 5, "FFT2D": 6,
    "MATMUL": 7, "MAX_POOL2D": 8, "RFFT2D": 9, "TRANSPOSE_CONV2D": 10, "CLAMP": 11, "ERF": 12, "SIGMOID": 13,
    "TANH": 14, "ADD": 15, "ARITHMETIC_RIGHT_SHIFT": 16, "BITWISE_AND": 17, "BITWISE_OR": 18, "BITWISE_XOR": 19,
    "INTDIV": 20, "LOGICAL_AND": 21, "LOGICAL_LEFT_SHIFT": 22, "LOGICAL_RIGHT_SHIFT": 23, "LOGICAL_OR": 24,
    "LOGICAL_XOR": 25, "MAXIMUM": 26, "MINIMUM": 27, "MUL": 28, "POW": 29, "SUB": 30, "TABLE": 31, "ABS": 32,
    "BITWISE_NOT": 33, "CEIL": 34, "CLZ": 35, "COS": 36, "EXP": 37, "FLOOR": 38, "LOG": 39, "LOGICAL_NOT": 40,
    "NEGATE": 41, "RECIPROCAL": 42, "RSQRT": 43, "SIN": 44, "SELECT": 45, "EQUAL": 46, "GREATER": 47,
    "GREATER_EQUAL": 48, "REDUCE_ALL": 49, "REDUCE_ANY": 50, "REDUCE_MAX": 51, "REDUCE_MIN": 52, "REDUCE_PRODUCT": 53,
    "REDUCE_SUM": 54, "CONCAT": 55, "PAD": 56, "RESHAPE": 57, "REVERSE": 58, "SLICE": 59, "TILE": 60, "TRANSPOSE": 61,
    "GATHER": 62, "SCATTER": 63, "RESIZE": 64, "CAST": 65, "RESCALE": 66, "CONST": 67, "IDENTITY": 68, "CUSTOM": 69,
    "COND_IF": 70, "WHILE_LOOP": 71, "VARIABLE": 72, "VARIABLE_WRITE": 73, "VARIABLE_READ": 74, "CONST_SHAPE": 75,
    # What drafts of TOSA 1.1 add, so that a message can call it by its name.
    "MATMUL_T_BLOCK_SCALED": 76, "CAST_FROM_BLOCK_SCALED": 77, "CAST_TO_BLOCK_SCALED": 78, "DIM": 79,
    "CONCAT_SHAPE": 80, "ADD_SHAPE": 81, "SUB_SHAPE": 82, "MUL_SHAPE": 83, "SLICE_SHAPE": 84, "EXP2_SHAPE": 85,
    "LOG2_CEIL_SHAPE": 86, "LOG2_FLOOR_SHAPE": 87, "MAX_SHAPE": 88, "MIN_SHAPE": 89, "MOD_SHAPE": 90,
    "DIV_CEIL_SHAPE": 91, "DIV_FLOOR_SHAPE": 92, "ASSERT_EQUAL_SHAPE": 93, "CONV2D_BLOCK_SCALED": 94,
    "MAX_POOL2D_ADAPTIVE": 95, "AVG_POOL2D_ADAPTIVE": 96, "RESHAPE_BLOCK_SCALED": 97, "ROW_GATHER_BLOCK_SCALED": 98,
    "ROW_GATHER": 99, "MATMUL_T": 100, "ARGMIN": 101,
}  # fmt: skip

_IRREGULAR = {
    "ARGMAX": "ArgMax",
    "ARGMIN": "ArgMin",
    "MATMUL": "MatMul",
    "INTDIV": "IntDiv",
    "FFT2D": "FFT2d",
    "RFFT2D": "RFFT2d",
}


def attribute_table_name(op: str) -> str:
    return "".join(_IRREGULAR.get(word, word.capitalize()) for word in op.split("_")) + "Attribute"
