id: qcrx_receiver
label: qcrx Receiver
category: '[qcrx]'
flags: [python]

parameters:
-   id: format
    label: Input Type
    dtype: enum
    options: [cf32, ci16, ci8, cu8]
    option_labels: [Complex Float32, Complex Int16, Complex Int8, Complex Uint8]
    option_attributes:
        port: [fc32, sc16, sc8, sc8]
    hide: part
-   id: waveform
    label: Waveform
    dtype: enum
    options: [dvbs2, framed, wifi]
    option_labels: [DVB-S2 and S2X, Framed, Wi-Fi]
-   id: sample_rate
    label: Sample Rate
    dtype: real
    default: samp_rate
-   id: symbol_rate
    label: Symbol Rate (0 finds it)
    dtype: real
    default: '0'
-   id: frequency_offset
    label: Frequency Offset
    dtype: real
    default: '0'
-   id: backend
    label: Back End
    dtype: enum
    options: [auto, cuda, cpu]
    option_labels: [A GPU if there is one, GPU, CPU]
    hide: part
-   id: length_tag
    label: Length Tag Key
    dtype: string
    default: ''
    hide: part
-   id: options
    label: Other Options
    dtype: raw
    default: dict()
    hide: part

inputs:
-   domain: stream
    dtype: ${ format.port }

outputs:
-   domain: stream
    dtype: byte
    optional: true
-   domain: message
    id: packets
    optional: true
-   domain: message
    id: status
    optional: true

asserts:
- ${ sample_rate > 0 }
- ${ symbol_rate >= 0 }

templates:
    imports: import qcrx.gnuradio
    make: |-
        qcrx.gnuradio.Receiver(**{
            'format': '${format}',
            'waveform': '${waveform}',
            'sample_rate': ${sample_rate},
            'symbol_rate': ${symbol_rate} or None,
            'frequency_offset': ${frequency_offset} or None,
            'backend': '${backend}',
            'length_tag': ${length_tag},
            **${options}})

documentation: |-
    Turns I/Q samples into packets. For DVB-S2 and Wi-Fi it needs only the sample rate.

    out: the packets end to end, such as a transport stream or Wi-Fi's pcap file. With a length tag key, each is tagged with its length.
    packets: each packet as a PDU, with its sample, carrier, stream, flagged and payload_offset, where an MPDU starts.
    status: lock, mode, Es/N0 and the counts as a dictionary, every second and at the end.

    Other Options takes those of `qcrx rx --help`, with _ for -, as in dict(payload="gse", threads=4).

file_format: 1
