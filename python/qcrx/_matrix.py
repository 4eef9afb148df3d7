"""A caller's matrix as the bytes of a matrix file, so that the library reads it by the rules of any other."""

import io
from typing import Any

import numpy as np

from ._arrays import Array, take


def _matrix_market(shape: tuple[int, int], rows: Array, columns: Array) -> bytes:
    if len(rows) == 0:
        raise ValueError(f"the matrix, of shape {shape}, has no ones")
    header = f"%%MatrixMarket matrix coordinate pattern general\n{shape[0]} {shape[1]} {len(rows)}\n"
    entries = np.column_stack([rows, columns]).ravel() + 1
    return (header + "%d %d\n" * len(rows) % tuple(entries.tolist())).encode()


def _from_sparse(matrix: Any) -> bytes:
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    wrong = np.flatnonzero(entries.data != 1)
    if len(wrong):
        row, column, value = entries.row[wrong[0]], entries.col[wrong[0]], entries.data[wrong[0]]
        raise ValueError(f"matrix[{row}, {column}] is {value}, but a sparse matrix is H itself, of 0s and 1s")
    return _matrix_market(entries.shape, entries.row, entries.col)


def _from_dense(matrix: Array, may_be_shifts: bool) -> bytes:
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"the matrix has dtype {matrix.dtype}, but must be integers, bools or floats")
    if not may_be_shifts:
        rows, columns = np.nonzero(matrix)
        if np.all(matrix[rows, columns] == 1):
            return _matrix_market(matrix.shape, rows, columns)  # Far smaller than the grid.
    file = io.BytesIO()
    np.save(file, matrix)
    return file.getvalue()


def as_matrix_file(matrix: Any, may_be_shifts: bool) -> bytes:
    is_sparse = hasattr(matrix, "tocoo")
    if not (is_sparse or hasattr(matrix, "shape") or isinstance(matrix, list | tuple)):
        raise TypeError(f"a code is made from a name, a path or a matrix, not {type(matrix).__name__}")
    if not is_sparse:
        kind, matrix = take(matrix, "the matrix")
        if kind.device is not None:
            raise ValueError(f"the matrix is on GPU {kind.device}, but must be on the host")
    if len(matrix.shape) != 2:
        raise ValueError(f"the matrix has shape {matrix.shape}, but must have 2 axes")
    return _from_sparse(matrix) if is_sparse else _from_dense(matrix, may_be_shifts)
