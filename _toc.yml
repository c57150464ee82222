format: jb-book
root: book/index
parts:
  - caption: Learn
    chapters:
      - file: book/tour
      - file: book/tensors
      - file: book/numbers
      - file: book/quantization
      - file: book/verdicts
      - file: book/graphs
      - file: book/profiles
      - file: book/accuracy
  - caption: Guides
    chapters:
      - glob: notebooks/guides/*
  - caption: Operators
    chapters:
      - file: book/operators/index
      - file: book/operators/tensor
        sections:
          - glob: notebooks/tensor/*
      - file: book/operators/activation
        sections:
          - glob: notebooks/activation/*
      - file: book/operators/elementwise_binary
        sections:
          - glob: notebooks/elementwise_binary/*
      - file: book/operators/elementwise_unary
        sections:
          - glob: notebooks/elementwise_unary/*
      - file: book/operators/elementwise_ternary
        sections:
          - glob: notebooks/elementwise_ternary/*
      - file: book/operators/comparison
        sections:
          - glob: notebooks/comparison/*
      - file: book/operators/reduction
        sections:
          - glob: notebooks/reduction/*
      - file: book/operators/data_layout
        sections:
          - glob: notebooks/data_layout/*
      - file: book/operators/scatter_gather
        sections:
          - glob: notebooks/scatter_gather/*
      - file: book/operators/image
        sections:
          - glob: notebooks/image/*
      - file: book/operators/type_conversion
        sections:
          - glob: notebooks/type_conversion/*
      - file: book/operators/data_node
        sections:
          - glob: notebooks/data_node/*
      - file: book/operators/custom
        sections:
          - glob: notebooks/custom/*
      - file: book/operators/control_flow
        sections:
          - glob: notebooks/control_flow/*
      - file: book/operators/variable
        sections:
          - glob: notebooks/variable/*
      - file: book/operators/shape
        sections:
          - glob: notebooks/shape/*
  - caption: Look up
    chapters:
      - file: book/rules
      - file: book/primitives
      - file: book/differences
        sections:
          - file: book/differences/pseudocode
          - file: book/differences/open-questions
          - file: book/differences/arm-model
          - file: book/differences/arm-verifier
      - file: book/speed
  - caption: Reference
    chapters:
      - file: book/reference/python
      - file: book/reference/command-line
      - file: book/reference/file-formats
      - file: book/reference/drop-in
      - file: book/reference/test-vectors
      - file: book/reference/debugging
      - file: book/reference/mlir
      - file: book/reference/tflite
