"""Small MLIR texts."""

from tosa_spec import load

PADDED = """\
// Adds a constant, and pads with 7.5.
!row = tensor<1x4xf32>
#weights = dense<[[1.5, -2.0,  // the first two > the rest
                   0.25, 3.0]]> : !row
#map = affine_map<(d0) -> (d0)>
module @outer attributes {x.y = {a = [#map, unit], b = affine_set<(i) : (i >= 0)>, c = @a::@b}, x.s = "}"} {
  module {
    func.func private @declared(memref<4xf64>) -> i64
    func.func @main(%x: !row {x.id = 3 : i64} loc("x")) -> tensor<1x6xf32> attributes {x.f = (i8) -> i8} {
      %w = "tosa.const"() <{values = #weights}> : () -> !row
      %0 = tosa.add %x, %w {layer = "first", x.unit} : (!row, !row) -> !row loc(#call)
      %1 = tosa.const_shape {values = dense<[0, 0, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
      %2 = tosa.const values(dense<7.5> : tensor<1xf32>) : () -> tensor<1xf32>
      %3 = tosa.pad %0, %1, %2 : (!row, !tosa.shape<4>, tensor<1xf32>) -> tensor<1x6xf32> loc("na\\C3\\AFve")
      return %3 : tensor<1x6xf32>
    } loc(unknown)
  }
}
#place = loc("model.py":7:3 to :9)
#call = loc(callsite("dense"(#place) at fused[#place, unknown]))
"""

# Counts x up to n in steps of a captured constant, and then takes a branch that captures x.
CONTROL_FLOW = """\
!i = tensor<1xi32>
func.func @main(%x: !i, %n: !i) -> (!i, !i) {
  %step = "tosa.const"() <{values = dense<3> : !i}> : () -> !i
  %0 = tosa.while_loop (%a = %x) : (!i) -> !i {
    %more = tosa.greater %n, %a : (!i, !i) -> tensor<1xi1>
    tosa.yield %more : tensor<1xi1>
  } do {
  ^bb0(%a: !i):
    %next = tosa.add %a, %step : (!i, !i) -> !i
    tosa.yield %next : !i
  }
  %exact = tosa.equal %0, %n : (!i, !i) -> tensor<1xi1>
  %1 = tosa.cond_if %exact : tensor<1xi1> -> !i {
    tosa.yield %x : !i
  } else {
    %2 = tosa.cond_if %exact -> (!i) {
      tosa.yield %step : !i
    } else {
      %past = tosa.sub %0, %n : (!i, !i) -> !i
      tosa.yield %past : !i
    }
    tosa.yield %2 : !i
  }
  return %0, %1 : !i, !i
}
"""

DYNAMIC = """\
func.func @main(%x: tensor<?x2x3xi32>) -> tensor<?x6xi32> {
  %s = tosa.const_shape {values = dense<[-1, 6]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.reshape %x, %s : (tensor<?x2x3xi32>, !tosa.shape<2>) -> tensor<?x6xi32>
  %1 = tosa.add %0, %0 : (tensor<?x6xi32>, tensor<?x6xi32>) -> tensor<?x6xi32>
  return %1 : tensor<?x6xi32>
}
"""


def function(body, inputs="", output=None):
    """A function that returns %r, if an output type is given. Its body begins on line 2."""
    ending = f"return %r : {output}" if output else "return"
    return f"func.func @main({inputs}) -> ({output or ''}) {{\n{body}\n{ending}\n}}\n"


def constant(literal, type):
    return function(f'%r = "tosa.const"() <{{values = {literal} : {type}}}> : () -> {type}', output=type)


def read(text, **options):
    return load(text.encode(), **options)


def outputs(graph, *inputs):
    result = graph.run(inputs)
    assert result.findings == []
    return [output.values.tolist() for output in result.outputs.values()]
