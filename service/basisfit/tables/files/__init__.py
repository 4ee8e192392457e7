"""Tables from files: delimited text, xlsx, Parquet and Arrow IPC."""

from basisfit.budget import Limits
from basisfit.errors import UnreadableFile
from basisfit.tables.table import Table
from basisfit_schemas.dataset import FileOptions, Grid

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected workbook. Save it as xlsx, without a password",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"%PDF-": "a PDF document. Export the table as CSV or xlsx",
    b"\x89HDF": "an HDF5 file. Export the table as CSV or Parquet",
}


def read_file(content: bytes, options: FileOptions | None, grid: Grid | None, limits: Limits) -> Table:
    """The format is told by the first bytes, never by a name."""
    options = options or FileOptions()
    for signature, description in _OTHER_FORMATS.items():
        if content.startswith(signature):
            raise UnreadableFile(f"The file is {description}.")
    if content.startswith(b"PAR1\x15") or (content.startswith(b"PAR1") and content.endswith(b"PAR1")):
        from basisfit.tables.files.columnar import read_parquet as read
    elif content.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        from basisfit.tables.files.columnar import read_arrow as read
    elif content.startswith(b"PK\x03\x04"):
        from basisfit.tables.files.workbook import read_workbook as read
    else:
        from basisfit.tables.files.delimited import read_delimited as read
    return read(content, options, grid, limits)
