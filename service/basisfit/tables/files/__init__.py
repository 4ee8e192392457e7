"""Tables from files: delimited text, xlsx, Parquet and Arrow IPC."""

from basisfit.budget import Budget, Limits
from basisfit.errors import UnreadableFile
from basisfit.tables.table import Table
from basisfit_schemas.dataset import FileOptions, Grid

_NO_OPTIONS = FileOptions()
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected workbook. Save it as xlsx, without a password",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"%PDF-": "a PDF document. Export the table as CSV or xlsx",
    b"\x89HDF": "an HDF5 file. Export the table as CSV or Parquet",
}


def read_file(
    content: bytes, options: FileOptions | None, grid: Grid | None, limits: Limits, budget: Budget | None = None
) -> Table:
    """The format is told by the first bytes, never by a name. `budget` can stop the slow ones."""
    options, head = options or _NO_OPTIONS, content[:8]
    for signature, description in _OTHER_FORMATS.items():
        if head.startswith(signature):
            raise UnreadableFile(f"The file is {description}.")
    if head.startswith(b"PAR1\x15") or (head.startswith(b"PAR1") and content[-4:] == b"PAR1"):
        from basisfit.tables.files.columnar import read_parquet

        return read_parquet(content, options, grid, limits)
    if head.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        from basisfit.tables.files.columnar import read_arrow

        return read_arrow(content, options, grid, limits)
    if head.startswith(b"PK\x03\x04"):
        from basisfit.tables.files.workbook import read_workbook

        return read_workbook(content, options, grid, limits, budget or Budget())
    from basisfit.tables.files.delimited import read_delimited

    return read_delimited(content, options, grid, limits, budget or Budget())
