id: qcrx_decoder
label: qcrx LDPC Decoder
category: '[qcrx]'
flags: [python]

parameters:
-   id: code
    label: Code
    dtype: string
    default: dvbs2-64800-1/2
-   id: code_options
    label: Code Options
    dtype: raw
    default: dict()
    hide: part
-   id: positive_bit
    label: Positive Means
    dtype: enum
    options: ['1', '0']
    option_labels: [1 (GNU Radio), 0 (log P0/P1)]
-   id: llr_scale
    label: LLR Scale
    dtype: real
    default: '1.0'
-   id: iterations
    label: Max Iterations
    dtype: int
    default: '50'
-   id: packed
    label: Output
    dtype: enum
    options: ['False', 'True']
    option_labels: [Unpacked bits, Packed bytes]
-   id: tags
    label: Tag Results
    dtype: bool
    default: 'True'
    hide: part
-   id: length_tag
    label: Length Tag Key
    dtype: string
    default: ''
    hide: part
-   id: backend
    label: Back End
    dtype: enum
    options: [auto, cuda, cpu]
    option_labels: [A GPU if there is one, GPU, CPU]
    hide: part
-   id: options
    label: Other Options
    dtype: raw
    default: dict()
    hide: part

inputs:
-   domain: stream
    dtype: float

outputs:
-   domain: stream
    dtype: byte

asserts:
- ${ llr_scale > 0 }
- ${ iterations > 0 }

templates:
    imports: import qcrx.gnuradio
    make: |-
        qcrx.gnuradio.Decoder(qcrx.Code(${code}, **${code_options}), **{
            'positive_bit': ${positive_bit},
            'llr_scale': ${llr_scale},
            'iterations': ${iterations},
            'packed': ${packed},
            'tags': ${tags},
            'length_tag': ${length_tag},
            'backend': '${backend}',
            **${options}})

documentation: |-
    Decodes frames of soft bits, from the first item on, into their message bits.

    Code: a name from `qcrx code list`, or a matrix file such as an alist.
    Code Options: as in dict(message="last"), which GNU Radio's own LDPC Encoder Definition needs.
    LLR Scale: a soft bit times this is an LLR. For BPSK of amplitude 1 it is 2 / sigma^2.
    Tag Results: each message gets the tags ldpc_ok and ldpc_iterations.
    Other Options: as in dict(algorithm="min-sum", deadline=50).

file_format: 1
