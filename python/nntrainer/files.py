"""Where the whole process's models find files, and put temporary ones."""

import contextlib
from collections.abc import Iterator

from nntrainer._native import encode, library
from nntrainer._samples import Path


def set_scratch_folder(folder: Path | None) -> None:
    """Name the folder for temporary files, such as decoded samples. None is $TMPDIR or /tmp."""
    library.nntrainer_set_scratch_folder(encode(folder or ""))


@contextlib.contextmanager
def attached(path: Path, source: bytes | int, offset: int = 0, length: int = -1) -> Iterator[Path]:
    """Make a path, which need not exist, stand for bytes or for a stretch of an open descriptor.

    Close the models that read it before the block ends. A length of -1 is all the rest.
    """
    if isinstance(source, int):
        library.nntrainer_attach_file(encode(path), source, offset, length)
    else:
        part = bytes(source[offset : None if length < 0 else offset + length])
        library.nntrainer_attach_bytes(encode(path), part, len(part))
    try:
        yield path
    finally:
        library.nntrainer_detach_file(encode(path))
