"""Makes an output appear whole or not at all, and keeps it from replacing what it should not."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from basisfit.errors import InvalidRequest, quoted
from basisfit.streaming.output import FILE_NAME


@contextmanager
def staged(output: Path, source: Path, overwrite: bool) -> Iterator[Path]:
    """A folder to write to, which becomes `output` only if all goes well."""
    name, output, source = quoted(output, 200), output.resolve(), source.resolve()
    if output.is_relative_to(source) or source.is_relative_to(output):
        raise InvalidRequest(f"The output {name} overlaps the data. Give --output a place of its own.")
    if not output.parent.is_dir():
        raise InvalidRequest(f"The folder that would hold the output {name} does not exist. Create it first.")
    _check_replaceable(output, name, overwrite)
    with TemporaryDirectory(prefix=".basisfit-", dir=output.parent, ignore_cleanup_errors=True) as temporary:
        (folder := Path(temporary, "new")).mkdir()  # with the usual permissions, which a temporary one lacks
        yield folder
        _check_replaceable(output, name, overwrite)  # a long fit leaves time for something to appear there
        if output.exists():
            output.rename(Path(temporary, "old"))
        folder.rename(output)


def _check_replaceable(output: Path, name: str, overwrite: bool) -> None:
    if not output.exists():
        return
    if not overwrite:
        raise InvalidRequest(f"The output {name} already exists. Give --output another name, or add --overwrite.")
    if not (output.is_file() or (output.is_dir() and all(FILE_NAME.fullmatch(own.name) for own in output.iterdir()))):
        raise InvalidRequest(
            f"--overwrite replaces only a file or an earlier output, and {name} is neither. Give --output another name."
        )
