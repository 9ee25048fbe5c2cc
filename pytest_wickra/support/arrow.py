"""Bytes as a file that Arrow's threads may read."""

import pyarrow as pa


def arrow_file(data: bytes | memoryview) -> pa.BufferReader:
    """A copy in Arrow's own memory.

    Its threads let go of their input after the call has returned. To let go of Python's bytes they
    need the interpreter, and if that is already shutting down, the process aborts.
    """
    copy = pa.allocate_buffer(len(data))
    pa.FixedSizeBufferWriter(copy).write(data)
    return pa.BufferReader(copy)
